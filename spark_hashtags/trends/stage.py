"""The stage `trends`: what is trending, how it spread, and whether that was influence."""

from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before
from spark_hashtags.data.attributes import attribute_names
from spark_hashtags.networks import stage as networks
from spark_hashtags.networks.groups import distinctive_hashtags
from spark_hashtags.networks.tables import COMMUNITIES
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.trends import drivers, spread
from spark_hashtags.trends.findings import Group, Trend, TrendFindings
from spark_hashtags.trends.influence import ENOUGH_POWER, LEVEL, dated_edges, influence_tests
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

METHOD = 3  # raise it when the same posts would give other results
_SHOWN = 10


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

    def findings() -> TrendFindings:
        q_values = [row["q_value"] for row in tests if row["edges"]]
        return TrendFindings(
            leaders=_leaders(task),
            groups=_groups(task),
            waves=len(tests),
            tested=len(q_values),
            influenced=sum(q <= LEVEL for q in q_values),
            cleared=sum(row["power"] >= ENOUGH_POWER and row["p_value"] > LEVEL for row in tests if row["edges"]),
            undated_follows=not settings.follows_date and not follows.isEmpty(),
            groups_are_found=communities is not None,
            group_columns=[] if settings.group_by else list(dict.fromkeys([*attribute_names(users), spread.COMMUNITY])),
        )

    return Result(rows, findings)


def _groups(task: Task) -> list[Group]:
    leading = task.stored(GROUP_HASHTAGS).where("rank <= 5 AND low > 0")
    found: dict[str, Group] = {}
    for row in leading.orderBy(F.desc("group_users"), "user_group", "rank").limit(5 * _SHOWN).collect():
        group = found.setdefault(row.user_group, Group(name=row.user_group, users=row.group_users, hashtags=[]))
        group.hashtags.append(row.hashtag)
    return list(found.values())[:_SHOWN]


def _leaders(task: Task) -> list[Trend]:
    top = task.stored(TRENDING).orderBy(F.desc("week"), "rank").limit(_SHOWN).collect()
    return [Trend(**row.asDict()) for row in top if row.week == top[0].week]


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
    help="find what is trending, who started it and how it spread",
    findings=TrendFindings,
    remembers=True,
)
