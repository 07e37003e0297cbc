"""The stage `trends`: what is trending, how it spread, and whether that was influence."""

from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before
from spark_hashtags.data.attributes import attribute_names
from spark_hashtags.data.graph import HANDLES_HINT
from spark_hashtags.networks import stage as networks
from spark_hashtags.networks.groups import distinctive_hashtags
from spark_hashtags.networks.tables import COMMUNITIES
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.console import Summary
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.trends import drivers, spread
from spark_hashtags.trends.influence import LEVEL, MIN_ADOPTERS, WAVE_WEEKS, dated_edges, influence_tests
from spark_hashtags.trends.settings import TrendSettings
from spark_hashtags.trends.tables import (
    GROUP_HASHTAGS,
    GROUP_TRENDING,
    HASHTAG_CONCENTRATION,
    HASHTAG_DRIVERS,
    INFLUENCE_TESTS,
    SPREAD,
    SPREAD_WEEKS,
    TRENDING,
)
from spark_hashtags.trends.trending import trending, user_weeks, weekly_uses
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 2  # raise it when the same posts would give other results
_SHOWN = 10
_SEASONAL = {True: "yes", False: "no", None: "unknown"}


def _build(task: Task) -> Result:
    warehouse, console, settings = task.run.warehouse, task.run.console, task.options[TrendSettings]
    posts, users, follows = before(warehouse.read(POSTS), task.as_of), warehouse.read(USERS), warehouse.read(FOLLOWS)
    communities = task.stored(COMMUNITIES) if spread.uses_found_communities(users, settings.group_by) else None
    groups = spread.user_groups(users, communities, settings.group_by) if settings.group_by else None
    with console.step("Counting each week's hashtags and first uses"):
        partial = [week.number for week in task.census().calendar().weeks if week.partial]
        uses, activity = checkpoint(weekly_uses(posts)), checkpoint(user_weeks(posts))
        everyone = checkpoint(spread.people(activity, groups))
        pairs = checkpoint(spread.hashtag_users(uses))
        firsts = checkpoint(spread.first_uses(pairs, everyone))
    with console.step("Testing for influence"):
        tests = influence_tests(firsts, activity, dated_edges(posts, users, follows, settings.follows_date))
    notes = [_describe_tests([row["q_value"] for row in tests if row["edges"]], len(tests))]
    if not settings.follows_date and not follows.isEmpty():
        notes.append("The follow list has no date, so the test leaves it out. If you know it, give --follows-date.")
    if communities is not None:
        notes.append(
            "The communities were found from these hashtags, so even random posts would seem to set them apart."
        )
    if groups is None:
        names = dict.fromkeys([*attribute_names(users), spread.COMMUNITY])
        notes.append(f"Everyone is in one group. To tell them apart, give --group-by one of: {', '.join(names)}.")
    with console.step("Finding who drives each hashtag"):
        posters = checkpoint(drivers.leaders(pairs, "poster"))
        reposted = drivers.leaders(checkpoint(drivers.reposted_authors(posts, users)), "reposted")
    rows = {
        SPREAD: firsts,
        TRENDING: trending(uses, activity, partial),
        SPREAD_WEEKS: spread.spread_weeks(uses, everyone),
        INFLUENCE_TESTS: warehouse.rows(INFLUENCE_TESTS, tests),
        HASHTAG_DRIVERS: posters.unionByName(reposted),
        HASHTAG_CONCENTRATION: drivers.concentration(pairs, posters),
        GROUP_HASHTAGS: warehouse.empty(GROUP_HASHTAGS),
        GROUP_TRENDING: warehouse.empty(GROUP_TRENDING),
    }
    if groups is not None:
        members = everyone.select("user_id", "user_group")
        grouped = members.where("user_group IS NOT NULL")
        rows[GROUP_HASHTAGS] = distinctive_hashtags(pairs, members, "user_group")
        rows[GROUP_TRENDING] = trending(
            uses.join(grouped, "user_id"), activity.join(grouped, "user_id"), partial, "user_group"
        )
    return Result(rows, lambda: [*_latest_week(task), *_groups(task), *notes])


def _groups(task: Task) -> Summary:
    leading = task.stored(GROUP_HASHTAGS).where("rank <= 5 AND low > 0")
    found: dict[tuple[str, str], list[str]] = {}
    for row in leading.orderBy(F.desc("group_users"), "user_group", "rank").limit(5 * _SHOWN).collect():
        found.setdefault((row.user_group, f"{row.group_users:,}"), []).append(f"#{row.hashtag}")
    rows = [[*group, " ".join(hashtags)] for group, hashtags in found.items()]
    return [[["group", "users", "set apart by"], *rows[:_SHOWN]], ""] if rows else []


def _describe_tests(q_values: list[float], waves: int) -> str:
    if not waves:
        return f"No hashtag gained {MIN_ADOPTERS} users in {WAVE_WEEKS} weeks, so none was tested for influence."
    if not q_values:
        return f"No hashtag was tested for influence, as no adopters had ties to each other beforehand. {HANDLES_HINT}"
    return (
        f"Of {len(q_values):,} hashtags tested for influence, {sum(q <= LEVEL for q in q_values):,} spread along "
        f"earlier ties more than chance explains (false discovery rate {LEVEL:.0%})."
    )


def _latest_week(task: Task) -> Summary:
    top = task.stored(TRENDING).orderBy(F.desc("week"), "rank").limit(_SHOWN).collect()
    if not top:
        return ["Nothing trends: no hashtag has two users in one week."]

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:,.1f}"

    rows = [
        [f"#{row.hashtag}", f"{row.users:,}", figure(row.expected_users), figure(row.score), _SEASONAL[row.seasonal]]
        for row in top
        if row.week == top[0].week
    ]
    title = f"\nThe week of {top[0].week}{' (partial)' * top[0].partial}:\n"
    return [title, [["hashtag", "users", "expected", "score", "seasonal"], *rows], ""]


STAGE = Stage(
    "trends",
    inputs=(POSTS, FOLLOWS, USERS),
    settings=(TrendSettings,),
    outputs=(
        SPREAD,
        TRENDING,
        SPREAD_WEEKS,
        INFLUENCE_TESTS,
        HASHTAG_DRIVERS,
        HASHTAG_CONCENTRATION,
        GROUP_HASHTAGS,
        GROUP_TRENDING,
    ),
    earlier=lambda options: (networks.STAGE,) if spread.means_community(options[TrendSettings].group_by) else (),
    build=_build,
    method=lambda _: METHOD,
    remembers=True,
)
