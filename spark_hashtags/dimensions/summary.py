"""What a reader must know before trusting the profiles."""

from collections.abc import Iterator

from spark_hashtags.common.weeks import monday
from spark_hashtags.data.graph import HANDLES_HINT
from spark_hashtags.dimensions.profiles import Coverage, Profiles
from spark_hashtags.dimensions.social import MIN_REPOST_SHARE
from spark_hashtags.warehouse.census import Census

LOW_COVERAGE = 0.06  # the open lists hold 12 to 20% of the words of English posts
_NAMED = 5


def summarise_profiles(profiles: Profiles, census: Census) -> Iterator[str]:
    calendar, social = profiles.users.calendar, profiles.social
    posts = census.total("posts", calendar.first)
    yield (
        f"Profiled {profiles.users.subjects:,} users and {profiles.hashtags.subjects:,} hashtags from {posts:,} posts, "
        f"in {len(calendar.weeks)} week{'s' * (len(calendar.weeks) > 1)} from {monday(calendar.first)}."
    )
    if partial := [f"{monday(week.number)} ({week.reason})" for week in calendar.weeks if week.partial]:
        more = f", and {len(partial) - _NAMED} more" if len(partial) > _NAMED else ""
        yield f"Partial weeks: {', '.join(partial[:_NAMED])}{more}. See week_coverage."

    yield from _coverage(profiles.coverage())

    if social.edges:
        yield f"Graph: {social.listed_edges:,} edges from follows, {social.inferred_edges:,} from interactions."
    else:
        null = [name for name in ("popularity", "gregariousness") if name not in profiles.users.dimensions()]
        yield f"Null: {', '.join([*null, 'reciprocity'])} and novelty, as there are no follows and no interactions."
    if social.leads_away:
        null = [name for name in ("popularity", "reciprocity") if name not in profiles.users.dimensions()]
        yield f"Null: {', '.join(null)} and novelty, as no edge leads to a known author. {HANDLES_HINT}"
    if social.listed_edges:
        yield "The follow list has no dates: if it was taken after the cutoff, it holds later edges."
    if not social.has_reposts:
        reposts = census.total("reposts", calendar.first)
        yield (
            f"Null: influence and passivity, as {reposts:,} posts ({reposts / posts:.2%}) are reposts or quotes; "
            f"they need {MIN_REPOST_SHARE:.0%}."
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
