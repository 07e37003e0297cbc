"""The stage `networks`: topics, communities and coordination. A part that has too little data is left empty."""

from pyspark.sql import functions as F

from spark_hashtags.common.notes import Note
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.networks import coordination, tables
from spark_hashtags.networks.findings import Cluster, CoordinationScope, NetworkFindings
from spark_hashtags.networks.library import OUTPUTS, network_rows
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

METHOD = 4  # raise it when the same posts would give other results
_SHOWN = 8


def _build(task: Task) -> Result:
    rows, notes = network_rows(Dataset.of_task(task), task.options[NetworkSettings])
    return Result(rows, lambda: _findings(task, notes))


def _findings(task: Task, notes: list[Note]) -> NetworkFindings:
    found = task.stored(tables.TOPICS).groupBy("topic", "topic_name").count().orderBy("topic").collect()
    sizes = task.stored(tables.COMMUNITIES).groupBy("community").count().orderBy("community").collect()
    distinctive = task.stored(tables.COMMUNITY_HASHTAGS).where(f"rank <= 3 AND low > 0 AND community <= {_SHOWN}")
    leading = distinctive.orderBy("rank").collect()
    pairs = task.stored(tables.COORDINATION).where(F.col("q_value") <= coordination.LEVEL)
    accounts = pairs.select("account_group", F.explode(F.array("user_id", "other_id")).alias("user_id")).distinct()

    def set_apart_by(community: int) -> str:
        return " ".join(f"#{row.hashtag}" for row in leading if row.community == community)

    return NetworkFindings(
        topics=len(found),
        largest_topics=[Cluster(number=number, size=size, hashtags=name) for number, name, size in found[:_SHOWN]],
        communities=len(sizes),
        largest_communities=[Cluster(number=n, size=size, hashtags=set_apart_by(n)) for n, size in sizes[:_SHOWN]],
        within_seconds=task.options[NetworkSettings].within_seconds,
        account_groups=sorted(row[1] for row in accounts.groupBy("account_group").count().collect()),
        scope=CoordinationScope.of(task.stored(tables.COORDINATION_TESTS).toArrow().to_pylist()),
        notes=tuple(notes),
    )


STAGE = Stage(
    "networks",
    inputs=(POSTS, USERS),
    settings=(NetworkSettings,),
    outputs=OUTPUTS,
    build=_build,
    method=lambda _: METHOD,
    help="find topics, communities, and accounts that act together",
    findings=NetworkFindings,
    if_empty="The archive is too small to cluster. The warnings above say what each part needs.",
    remembers=True,
)
