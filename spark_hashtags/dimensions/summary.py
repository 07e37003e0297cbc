"""What a reader must know before trusting the profiles."""

from collections.abc import Iterator

from spark_hashtags.common.weeks import monday
from spark_hashtags.dataset.census import Census
from spark_hashtags.dataset.graph import HANDLES_HINT
from spark_hashtags.dimensions.profiles import Profiles
from spark_hashtags.dimensions.social import MIN_REPOST_SHARE

LOW_COVERAGE = 0.06  # the open lists hold 12 to 20% of the words of English posts
_WEEKS_NAMED = 5


def summarise_profiles(profiles: Profiles, census: Census) -> Iterator[str]:
    calendar, social = profiles.users.calendar, profiles.social
    posts = census.total("posts", calendar.first)
    yield (
        f"Profiled {profiles.users.subjects:,} users and {profiles.hashtags.subjects:,} hashtags from {posts:,} posts, "
        f"in {len(calendar.weeks)} week{'s' * (len(calendar.weeks) > 1)} from {monday(calendar.first)}."
    )
    if partial := [f"{monday(week.number)} ({week.reason})" for week in calendar.weeks if week.partial]:
        more = f", and {len(partial) - _WEEKS_NAMED} more" if len(partial) > _WEEKS_NAMED else ""
        yield f"Partial weeks: {', '.join(partial[:_WEEKS_NAMED])}{more}. See week_coverage."

    if not profiles.words:
        yield "Warning: the posts have no words, so the dimensions of text say nothing."
    else:
        covered = profiles.listed_words / profiles.words
        yield f"The word lists cover {covered:.1%} of {profiles.words:,} words."
        if covered < LOW_COVERAGE:
            yield (
                "Warning: that is little, as when posts are not in the lists' language. Do not rely on sentiment, "
                "controversy, disturbance, dominance or textual_sociability, or use --liwc and --norms."
            )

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
