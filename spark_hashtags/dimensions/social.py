"""Gather the facts that others' posts and the graph give about each user."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.weeks import before, week_at
from spark_hashtags.data.graph import follow_graph, links, needed_handles
from spark_hashtags.dimensions.facts import Fact
from spark_hashtags.dimensions.influence import UNKNOWN_POST
from spark_hashtags.dimensions.influence_facts import influence_facts
from spark_hashtags.dimensions.novelty import novelty_facts
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.post_days import PASSED_ON

MIN_REPOST_SHARE = 0.01  # below it, influence would describe a handful of accidents


class Archive(NamedTuple):
    """The tables of these names. `uses` are the rows of `weekly_uses` before the cutoff, with weeks by number."""

    posts: DataFrame
    follows: DataFrame
    users: DataFrame
    uses: DataFrame


class Social(NamedTuple):
    facts: list[DataFrame]  # apart, since Spark passes the rows that Python has made along more quickly alone
    listed_edges: int
    inferred_edges: int
    has_reposts: bool
    leads_away: bool  # handles name the accounts followed, and none of them is known to be an author

    @property
    def edges(self) -> int:
        return self.listed_edges + self.inferred_edges


def social_facts(archive: Archive, user_parts: DataFrame, census: Census, first_week: int) -> Social:
    """`user_parts` hold everything before the cutoff; facts are made from `first_week` on."""
    posts, follows = before(archive.posts, census.as_of), archive.follows
    interactions = links(posts, needed_handles(posts, archive.users, census)).select(
        *(key(name).alias(name) for name in ("user_id", "other_id")),
        F.col("kind").isin(*PASSED_ON).alias("passed_on"),
        F.when(F.col("post_id").isNull(), F.lit(UNKNOWN_POST).cast("long")).otherwise(key("post_id")).alias("post"),
        "created_at",
    )
    interactions = checkpoint(interactions)
    graph = follow_graph(interactions, follows.select(*(key(n).alias(n) for n in ("follower_id", "followee_id"))))
    graph = checkpoint(graph)
    listed, inferred = graph.agg(F.count_if("listed"), F.count_if(~F.col("listed"))).collect()[0]

    facts = [
        _edge_facts(graph, first_week),
        *novelty_facts(archive.uses, graph, listed + inferred, census.total("uses"), first_week),
    ]
    has_reposts = census.total("reposts", first_week) >= MIN_REPOST_SHARE * census.total("posts", first_week)
    if has_reposts:
        facts += influence_facts(interactions, user_parts, census, first_week)
    to_authors = graph.join(user_parts.select(key("user_id").alias("followee_id")), "followee_id", "semi")
    leads_away = bool(census.total("unresolved") and listed + inferred) and to_authors.isEmpty()
    return Social(facts, listed, inferred, has_reposts, leads_away)


def _edge_facts(graph: DataFrame, first_week: int) -> DataFrame:
    """The edges are counted here, so that a celebrity's followers reach a task as one number a week."""
    follower, followee = F.col("follower_id"), F.col("followee_id")
    week = F.greatest(week_at(F.col("since")), F.lit(first_week - 1))
    pairs = graph.groupBy(F.least(follower, followee).alias("low"), F.greatest(follower, followee).alias("high")).agg(
        F.min(F.when(follower < followee, week)).alias("up"), F.min(F.when(follower > followee, week)).alias("down")
    )
    up, down = F.col("up"), F.col("down")  # the week since which the low key follows the high one, and the reverse
    mutual = F.when(up.isNotNull() & down.isNotNull(), F.greatest(up, down))
    ends = (
        F.struct(F.col(user).alias("user"), since.alias("week"), F.lit(int(fact)).cast("tinyint").alias("fact"))
        for user, out, back in (("low", up, down), ("high", down, up))
        for fact, since in ((Fact.FOLLOWEES, out), (Fact.FOLLOWERS, back), (Fact.MUTUALS, mutual))
    )
    rows = pairs.select(F.inline(F.array(*ends))).where(F.col("week").isNotNull())
    return rows.groupBy("user", "week", "fact").agg(F.count("*").alias("value"))
