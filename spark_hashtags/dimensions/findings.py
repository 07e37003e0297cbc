"""What a reader must know before trusting the profiles."""

from collections.abc import Iterator, Sequence
from datetime import date

from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.common.weeks import monday
from spark_hashtags.data.graph import HANDLES_HINT
from spark_hashtags.dimensions.profiles import Coverage, Profiles
from spark_hashtags.dimensions.social import MIN_REPOST_SHARE
from spark_hashtags.warehouse.census import Census

LOW_COVERAGE = 0.06  # the open lists hold 12 to 20% of the words of English posts
_NAMED = 5


class ProfileFindings(Findings):
    users: int
    hashtags: int
    posts: int
    reposts: int  # and quotes
    weeks: int
    first_week: date
    partial_weeks: dict[date, str]  # each with its reason
    languages: list[Coverage]
    null_dimensions: list[str]  # of those that need a graph
    listed_edges: int
    inferred_edges: int
    leads_away: bool  # no edge leads to a known author
    has_reposts: bool
    word_lists: list[str]  # what was assumed of the user's own

    @classmethod
    def of(cls, profiles: Profiles, census: Census, word_lists: Sequence[str] = ()) -> "ProfileFindings":
        calendar, social = profiles.users.calendar, profiles.social
        known = profiles.users.dimensions()
        return cls(
            users=profiles.users.subjects,
            hashtags=profiles.hashtags.subjects,
            posts=census.total("posts", calendar.first),
            reposts=census.total("reposts", calendar.first),
            weeks=len(calendar.weeks),
            first_week=monday(calendar.first),
            partial_weeks={monday(week.number): week.reason or "" for week in calendar.weeks if week.partial},
            languages=profiles.coverage(),
            null_dimensions=[name for name in ("popularity", "gregariousness", "reciprocity") if name not in known],
            listed_edges=social.listed_edges,
            inferred_edges=social.inferred_edges,
            leads_away=bool(social.leads_away),
            has_reposts=bool(social.has_reposts),
            word_lists=list(word_lists),
        )

    def lines(self) -> Summary:
        return [*self._extent(), *_coverage(self.languages), *self._graph(), *self.word_lists]

    def _extent(self) -> Iterator[str]:
        yield (
            f"Profiled {self.users:,} users and {self.hashtags:,} hashtags from {self.posts:,} posts, "
            f"in {self.weeks} {'week' if self.weeks == 1 else 'weeks'} from {self.first_week}."
        )
        if partial := [f"{week} ({reason})" for week, reason in self.partial_weeks.items()]:
            more = f", and {len(partial) - _NAMED} more" if len(partial) > _NAMED else ""
            yield f"Partial weeks: {', '.join(partial[:_NAMED])}{more}. See week_coverage."

    def _graph(self) -> Iterator[str]:
        if self.listed_edges or self.inferred_edges:
            yield f"Graph: {self.listed_edges:,} edges from follows, {self.inferred_edges:,} from interactions."
        else:
            yield f"Null: {', '.join(self.null_dimensions)} and novelty, as there are no follows and no interactions."
        if self.leads_away:
            null = ", ".join(name for name in self.null_dimensions if name != "gregariousness")
            yield f"Null: {null} and novelty, as no edge leads to a known author. {HANDLES_HINT}"
        if self.listed_edges:
            yield "The follow list has no dates: if it was taken after the cutoff, it holds later edges."
        if not self.has_reposts:
            yield (
                f"Null: influence and passivity, as {self.reposts:,} posts ({self.reposts / self.posts:.2%}) are "
                f"reposts or quotes; they need {MIN_REPOST_SHARE:.0%}."
            )


def _coverage(languages: list[Coverage]) -> Iterator[str]:
    if not any(one.words for one in languages):
        yield "Warning: the posts have no words, so the dimensions of text say nothing."
        return
    for one in languages:
        if one.listed_words is not None and one.words:
            covered, named = one.listed_words / one.words, f"`{one.language}`" if one.language else "no known language"
            yield f"The word lists cover {covered:.1%} of {one.words:,} words in {named}."
            if covered < LOW_COVERAGE and (one.language or one is languages[0]):
                yield (
                    "Warning: that is little. For those posts, do not rely on sentiment, controversy, disturbance, "
                    "dominance or textual_sociability, or give other lists with --liwc and --norms."
                )
    if unscored := [one for one in languages if one.listed_words is None]:
        count, total = (sum(one.posts for one in some) for some in (unscored, languages))
        named = ", ".join(f"{one.language} {one.posts:,}" for one in unscored[:_NAMED]) + ", ..." * (
            len(unscored) > _NAMED
        )
        yield (
            f"{'Warning: ' * (count > total / 10)}{count:,} of {total:,} posts are in languages without word lists "
            f"({named}), so their scores are null. Give --norms LANGUAGE=FILE and --liwc LANGUAGE=FILE."
        )
