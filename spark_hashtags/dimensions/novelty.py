"""Variety and novelty: each user's distinct hashtags a week, and how soon they took up those of their followees."""

import math

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import UNIT, key
from spark_hashtags.common.weeks import DAY, week_at
from spark_hashtags.dimensions.exposure import NEVER, first_exposure
from spark_hashtags.dimensions.facts import FACTS, Fact, as_facts, fact_rows, fixed
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.scratch import checkpoint

BLOCK_ROWS = 2_000_000
_OVERSIZED_SHARE = 0.5  # of a block, in one hashtag's uses or one user's followees


def novelty_facts(posts: DataFrame, graph: DataFrame, edge_count: int, use_count: int, first_week: int) -> DataFrame:
    """A hashtag or a follower that would overfill a block is left to the engine's joins, which spill to disk."""
    tagged = posts.select(key("user_id").alias("user"), F.explode("hashtags").alias("hashtag"), "created_at")
    week = F.greatest(week_at(F.col("created_at")), F.lit(first_week - 1))  # earlier weeks need no telling apart
    uses = tagged.groupBy("user", key("hashtag").alias("hashtag"), week.alias("week")).agg(
        F.min(F.unix_seconds("created_at")).alias("time")
    )
    edges = graph.select(
        F.col("follower_id").alias("user"), F.col("followee_id").alias("other"), F.unix_seconds("since").alias("since")
    )
    viral = _oversized(tagged.select(key("hashtag").alias("hashtag")), "hashtag", use_count)
    avid = _oversized(edges, "user", edge_count)
    wanted = F.col("week") >= first_week
    if not (viral or avid):
        return _in_blocks(uses.withColumn("wanted", wanted), edges, edge_count, use_count)
    uses, is_viral, is_avid = checkpoint(uses), _among("hashtag", viral), _among("user", avid)
    usual = uses.where(~is_viral).withColumn("wanted", wanted & ~is_avid)
    by_join = _by_join(uses.withColumn("wanted", wanted & (is_viral | is_avid)), edges)
    return _in_blocks(usual, edges.where(~is_avid), edge_count, use_count).unionByName(by_join)


def _oversized(rows: DataFrame, column: str, total: int) -> list[int]:
    if total <= (limit := _OVERSIZED_SHARE * BLOCK_ROWS):
        return []
    return [row[0] for row in rows.groupBy(column).count().where(F.col("count") > limit).collect()]


def _among(column: str, keys: list[int]) -> Column:
    return F.col(column).isin(keys) if keys else F.lit(False)


def _by_join(uses: DataFrame, edges: DataFrame) -> DataFrame:
    """The facts of the `wanted` uses. It shuffles the product of edges and hashtags, and is the blocks' reference."""
    firsts = uses.groupBy(F.col("user").alias("other"), "hashtag").agg(F.min("time").alias("first"))
    wanted = uses.where("wanted").join(firsts.withColumnRenamed("other", "user"), ["user", "hashtag"])
    followed = wanted.where("time = first").drop("first").join(edges, "user").where("since <= time")
    exposures = followed.join(firsts, ["other", "hashtag"]).where("first < time")
    exposures = exposures.groupBy("user", "hashtag", "week", "time").agg(F.min("first").alias("exposure"))
    novelty = F.rint(1 / (1 + (F.col("time") - F.col("exposure")) / DAY) * UNIT)
    variety = uses.where("wanted").groupBy("user", "week").agg(F.count("*").alias("hashtags"))
    sums = exposures.groupBy("user", "week").agg(F.count("*").alias("exposed"), F.sum(novelty).alias("novelty"))
    return fact_rows(variety, {Fact.HASHTAGS: "hashtags"}).unionByName(
        fact_rows(sums, {Fact.EXPOSED: "exposed", Fact.NOVELTY: "novelty"})
    )


def _in_blocks(uses: DataFrame, edges: DataFrame, edge_count: int, use_count: int) -> DataFrame:
    """The facts of the `wanted` uses. Block (i, j) has follower bucket i's edges and hashtag bucket j's uses."""
    followers = max(1, math.ceil(edge_count / BLOCK_ROWS))
    hashtags = max(math.ceil(parallelism(uses.sparkSession) / followers), math.ceil(use_count / BLOCK_ROWS))

    def block(own: str, buckets: int, copies: int) -> tuple[Column, Column]:
        return F.pmod(own, F.lit(buckets)).cast("int"), F.explode(F.sequence(F.lit(0), F.lit(copies - 1)))

    j, i = block("hashtag", hashtags, followers)
    uses = uses.select("*", i.alias("i"), j.alias("j"))
    i, j = block("user", followers, hashtags)
    edges = edges.select("*", i.alias("i"), j.alias("j"))

    def weigh(place: tuple[int, int], uses: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
        uses = uses.sort_values("week", ignore_index=True)
        first = ~uses.duplicated(["user", "hashtag"]).to_numpy()
        own = ((uses["user"] % followers == place[0]) & uses["wanted"]).to_numpy(bool)
        exposure = np.full(len(uses), NEVER)
        exposure[first & own] = first_exposure(uses[first], edges, own[first])
        exposed = exposure != NEVER
        days = (uses["time"].to_numpy() - np.where(exposed, exposure, uses["time"])) / DAY
        terms = uses[["user", "week"]].assign(hashtags=1, exposed=exposed * 1, novelty=fixed(exposed / (1 + days)))
        sums = terms[own].groupby(["user", "week"], as_index=False, sort=False).sum()
        return as_facts(sums, {Fact.HASHTAGS: "hashtags", Fact.EXPOSED: "exposed", Fact.NOVELTY: "novelty"})

    blocks = [rows.repartition(4 * followers * hashtags, "i", "j").groupBy("i", "j") for rows in (uses, edges)]
    return blocks[0].cogroup(blocks[1]).applyInPandas(weigh, FACTS)
