"""The stage `networks`: topics, communities and coordination. A part that has too little data is left empty."""

from datetime import timedelta

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.notes import Note, note
from spark_hashtags.common.weeks import before
from spark_hashtags.data.graph import handles, links
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.networks import communities, coordination, tables, topics
from spark_hashtags.networks.coactions import MOST_PARTNERS
from spark_hashtags.networks.findings import Cluster, CoordinationScope, NetworkFindings
from spark_hashtags.networks.groups import distinctive_hashtags
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

METHOD = 3  # raise it when the same posts would give other results
_SHOWN = 8
_MORE = "Ingest more posts, choose a later --until, or widen --weeks or the subset."
OUTPUTS = (
    tables.COMMUNITIES,
    tables.COMMUNITY_HASHTAGS,
    tables.USER_EDGES,
    tables.TOPICS,
    tables.TOPIC_WEEKS,
    tables.HASHTAG_EDGES,
    tables.COORDINATION,
    tables.COORDINATION_POSTS,
    tables.COORDINATION_TESTS,
)


class _Networks:
    """Each part gives its tables' rows, or raises TooLittleDataError."""

    def __init__(self, task: Task) -> None:
        self._task, self._settings = task, task.options[NetworkSettings]
        self.notes: list[Note] = []
        self._posts = before(task.run.warehouse.read(POSTS), task.as_of)
        if self._settings.weeks:
            start = task.as_of - timedelta(weeks=self._settings.weeks)
            self._posts = self._posts.where(F.col("created_at") >= F.lit(start))
        uses = self._posts.select(F.explode("hashtags").alias("hashtag"), "user_id")
        self._hashtag_users = checkpoint(uses.groupBy("hashtag", "user_id").agg(F.count("*").alias("uses")))

    def topics(self) -> dict[Table, DataFrame]:
        found, spark = topics.find_topics(self._posts, self._hashtag_users, self._settings.seed), self._task.run.spark
        if found.edges.empty:
            raise TooLittleDataError(
                f"Topics need two hashtags that {topics.FEWEST_USERS} users have put in one post. {_MORE}"
            )
        hashtags, edges = (spark.createDataFrame(pa.Table.from_pandas(rows, preserve_index=False)) for rows in found)
        weeks = topics.topic_weeks(self._posts, hashtags)
        return {tables.TOPICS: hashtags, tables.TOPIC_WEEKS: weeks, tables.HASHTAG_EDGES: edges}

    def communities(self) -> dict[Table, DataFrame]:
        posts, users = self._posts, self._task.run.warehouse.read(USERS)
        interactions = links(posts, handles(posts, users) if self._task.census().total("unresolved") else None)
        traits = communities.user_traits(self._hashtag_users, interactions, posts.select("user_id").distinct())
        try:
            members, edges = communities.find_communities(traits, self._settings.seed)
        except TooLittleDataError as error:
            raise TooLittleDataError(f"{error} {_MORE}") from None
        hashtags = distinctive_hashtags(self._hashtag_users, members.select("user_id", "community"), "community")
        return {tables.COMMUNITIES: members, tables.COMMUNITY_HASHTAGS: hashtags, tables.USER_EDGES: edges}

    def coordination(self) -> dict[Table, DataFrame]:
        count = self._task.census().total("posts")
        found = coordination.find_coordination(self._posts, count, self._settings.within_seconds)
        if found.crowded:
            self.notes.append(note("crowded", posts=found.crowded, partners=MOST_PARTNERS))
        if found.pairs > coordination.MOST_PAIRS:
            self.notes.append(note("many_pairs", pairs=found.pairs))
        return {
            tables.COORDINATION: found.rows,
            tables.COORDINATION_POSTS: found.posts,
            tables.COORDINATION_TESTS: found.tests,
        }


def _build(task: Task) -> Result:
    warehouse, console = task.run.warehouse, task.run.console
    with console.step("Counting each user's hashtags"):
        networks = _Networks(task)
    rows = {table: warehouse.empty(table) for table in OUTPUTS}
    for find in (networks.topics, networks.communities, networks.coordination):
        try:
            with console.step(f"Finding {find.__name__}"):
                rows |= find()
        except TooLittleDataError as error:
            networks.notes.append(note("too_little_data", table=find.__name__, cause=str(error)))
    return Result(rows, lambda: _findings(task, networks.notes))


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
