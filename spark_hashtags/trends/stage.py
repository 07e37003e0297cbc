"""The stage `trends`: what is trending, how it spread, and whether that was influence."""

from pyspark.sql import functions as F

from spark_hashtags.data.attributes import attribute_names
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.rollups import rollup
from spark_hashtags.networks import stage as networks
from spark_hashtags.networks.tables import COMMUNITIES
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.trends import spread
from spark_hashtags.trends.findings import Group, Trend, TrendFindings
from spark_hashtags.trends.influence import ENOUGH_POWER, LEVEL
from spark_hashtags.trends.library import trend_rows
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
    USER_GROUPS,
)
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS
from spark_hashtags.warehouse.tables.rollups import HOURLY_USES

METHOD = 4  # raise it when the same posts would give other results
_SHOWN = 10


def _build(task: Task) -> Result:
    data, settings = Dataset.of_task(task), task.options[TrendSettings]
    users, follows = data.read(USERS), data.read(FOLLOWS)
    communities = task.stored(COMMUNITIES) if spread.uses_found_communities(users, settings.group_by) else None
    rows, tests = trend_rows(data, settings, communities)
    rollup(data, HOURLY_USES)  # for those who query a hashtag's hours in SQL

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
        USER_GROUPS,
    ),
    earlier=lambda options: (networks.STAGE,) if spread.means_community(options[TrendSettings].group_by) else (),
    build=_build,
    method=lambda _: METHOD,
    help="find what is trending, who started it and how it spread",
    findings=TrendFindings,
    remembers=True,
)
