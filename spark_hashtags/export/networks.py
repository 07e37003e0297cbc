"""Each network that can be exported, as rows of nodes and edges. `built` is the cutoff of `networks`, if it has run."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before
from spark_hashtags.data.graph import handles, links
from spark_hashtags.networks.coordination import LEVEL
from spark_hashtags.networks.tables import COMMUNITIES, COORDINATION, HASHTAG_EDGES, TOPICS, USER_EDGES
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

_INTERACTIONS = {"repost": "reposts", "reply": "replies", "quote": "quotes", "mention": "mentions"}


class Stored:
    """The warehouse's tables, with the posts before a cutoff."""

    def __init__(self, warehouse: Warehouse, as_of: datetime) -> None:
        self._warehouse = warehouse
        self.whole = warehouse.read
        self.posts = before(warehouse.read(POSTS), as_of)

    def at(self, table: Table, cutoff: datetime | None) -> DataFrame:
        return self.whole(table).where(F.col("as_of") == F.lit(cutoff)) if cutoff else self._warehouse.empty(table)


class ExportedGraph(NamedTuple):
    edges: DataFrame  # source, target, weight, and any other attributes
    nodes: DataFrame  # id, label, and any other attributes; a map `attributes` gives one for each key
    directed: bool = False


def _hashtags(stored: Stored, built: datetime | None) -> ExportedGraph:
    edges = (
        stored.at(HASHTAG_EDGES, built).select("hashtag", "other_hashtag", "users").toDF("source", "target", "weight")
    )
    label = F.concat(F.lit("#"), "hashtag").alias("label")
    return ExportedGraph(
        edges, stored.at(TOPICS, built).select(F.col("hashtag").alias("id"), label, "users", "topic", "topic_name")
    )


def _accounts(stored: Stored, built: datetime | None) -> DataFrame:
    counts = stored.posts.groupBy("user_id").agg(F.count("*").alias("posts"))
    rows = stored.whole(USERS).join(counts, "user_id", "left").join(stored.at(COMMUNITIES, built), "user_id", "left")
    return rows.select(
        F.col("user_id").alias("id"), F.col("user_name").alias("label"), "posts", "community", "attributes"
    )


def _users(stored: Stored, built: datetime | None) -> ExportedGraph:
    edges = stored.at(USER_EDGES, built).select("user_id", "other_id", "similarity").toDF("source", "target", "weight")
    return ExportedGraph(edges, _accounts(stored, built))


def _interactions(stored: Stored, built: datetime | None) -> ExportedGraph:
    posts, accounts = stored.posts, _accounts(stored, built)
    rows = links(posts, handles(posts, stored.whole(USERS)))
    edges = rows.groupBy(F.col("user_id").alias("source"), F.col("other_id").alias("target")).agg(
        F.count("*").alias("weight"),
        *(F.count_if(F.col("kind") == kind).alias(name) for kind, name in _INTERACTIONS.items()),
    )
    # An account that others address need not have posted.
    named = posts.select(F.explode("interactions").alias("to")).groupBy(F.col("to.user_id").alias("id"))
    outsiders = named.agg(F.max("to.user_name").alias("label")).join(accounts, "id", "anti")
    return ExportedGraph(edges, accounts.unionByName(outsiders, allowMissingColumns=True), directed=True)


def _coordination(stored: Stored, built: datetime | None) -> ExportedGraph:
    findings = stored.at(COORDINATION, built).where(F.col("q_value") <= LEVEL)
    edges = findings.groupBy(F.col("user_id").alias("source"), F.col("other_id").alias("target")).agg(
        F.sum("events").alias("weight"),
        F.round(F.sum("expected"), 6).alias("expected"),
        F.min("q_value").alias("q_value"),
        F.array_join(F.array_sort(F.collect_list("kind")), " ").alias("kinds"),
    )
    ends = findings.select(F.explode(F.array("user_id", "other_id")).alias("id"), "account_group")
    groups = ends.groupBy("id").agg(F.min("account_group").alias("account_group"))
    return ExportedGraph(edges, _accounts(stored, built).join(groups, "id"))


NETWORKS: dict[str, Callable[[Stored, datetime | None], ExportedGraph]] = {
    "hashtags": _hashtags,
    "users": _users,
    "interactions": _interactions,
    "coordination": _coordination,
}
