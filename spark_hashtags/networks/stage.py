"""The stage `networks`: topics, communities and coordination. A part that has too little data is left empty."""

from collections.abc import Callable
from datetime import timedelta

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before
from spark_hashtags.data.graph import handles, links
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.networks import communities, coordination, tables, topics
from spark_hashtags.networks.coactions import MOST_PARTNERS
from spark_hashtags.networks.groups import distinctive_hashtags
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.console import Summary
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

METHOD = 2  # raise it when the same posts would give other results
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
)


class _Networks:
    """Each part gives its tables' rows, or raises TooLittleDataError."""

    def __init__(self, task: Task) -> None:
        self._task, self._settings = task, task.options[NetworkSettings]
        self.warnings: list[str] = []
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
            self.warnings.append(
                f"{found.crowded:,} posts were in such a crowd that each was paired with only the next {MOST_PARTNERS}."
            )
        if found.pairs > coordination.MOST_PAIRS:
            self.warnings.append(f"Of {found.pairs:,} pairs, only those that met more than once are stored.")
        return {tables.COORDINATION: found.rows}


def _build(task: Task) -> Result:
    warehouse, console = task.run.warehouse, task.run.console
    with console.step("Counting each user's hashtags"):
        networks = _Networks(task)
    parts: dict[str, tuple[Callable[[], dict[Table, DataFrame]], Callable[[Task], Summary]]] = {
        "topics": (networks.topics, _describe_topics),
        "communities": (networks.communities, _describe_communities),
        "coordination": (networks.coordination, _describe_coordination),
    }
    rows, described = {table: warehouse.empty(table) for table in OUTPUTS}, []
    for name, (find, describe) in parts.items():
        try:
            with console.step(f"Finding {name}"):
                rows |= find()
            described.append(describe)
        except TooLittleDataError as error:
            networks.warnings.append(f"the table {name} is empty. {error}")
    warnings = [f"Warning: {warning}" for warning in networks.warnings]
    return Result(rows, lambda: [*(line for describe in described for line in describe(task)), *warnings])


def _describe_topics(task: Task) -> Summary:
    found = task.stored(tables.TOPICS).groupBy("topic", "topic_name").count().orderBy("topic").collect()
    rows = [[str(row.topic), f"{row[2]:,}", row.topic_name] for row in found[:_SHOWN]]
    return [f"\nTopics: {len(found):,}. The largest:\n", [["topic", "hashtags", "led by"], *rows]]


def _describe_communities(task: Task) -> Summary:
    sizes = task.stored(tables.COMMUNITIES).groupBy("community").count().orderBy("community").collect()
    leading = (
        task.stored(tables.COMMUNITY_HASHTAGS)
        .where(f"rank <= 3 AND low > 0 AND community <= {_SHOWN}")
        .orderBy("rank")
        .collect()
    )
    rows = [
        [str(number), f"{size:,}", " ".join(f"#{row.hashtag}" for row in leading if row.community == number)]
        for number, size in sizes[:_SHOWN]
    ]
    return [f"\nCommunities: {len(sizes):,}. The largest:\n", [["community", "users", "set apart by"], *rows]]


def _describe_coordination(task: Task) -> Summary:
    findings = task.stored(tables.COORDINATION).where(F.col("q_value") <= coordination.LEVEL)
    accounts = findings.select("account_group", F.explode(F.array("user_id", "other_id")).alias("user_id")).distinct()
    sizes = [row[1] for row in accounts.groupBy("account_group").count().collect()]
    within = f"within {task.options[NetworkSettings].within_seconds:,} s of each other"
    if not sizes:
        return [f"\nNo two accounts act {within} more often than chance explains. Try a longer --within."]
    return [
        f"\n{sum(sizes):,} accounts act {within} more often than chance explains. Groups: {len(sizes):,}, "
        f"the largest of {max(sizes):,} accounts. That is evidence of acting together, not of intent."
    ]


STAGE = Stage(
    "networks",
    inputs=(POSTS, USERS),
    settings=(NetworkSettings,),
    outputs=OUTPUTS,
    build=_build,
    method=lambda _: METHOD,
    remembers=True,
)
