"""Variety and novelty: each user's distinct hashtags a week, and how soon they took up those of their followees."""

import math
from collections.abc import Callable, Iterator
from operator import itemgetter

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import UNIT, key
from spark_hashtags.common.weeks import DAY
from spark_hashtags.dimensions.exposure import NEVER, first_exposure
from spark_hashtags.dimensions.facts import FACTS, Fact, as_facts, fact_rows, fixed
from spark_hashtags.runtime.blocks import Blocks, scatter
from spark_hashtags.runtime.pool import python_parallelism
from spark_hashtags.runtime.scratch import checkpoint

BLOCK_ROWS = 3_000_000
_OVERSIZED_SHARE = 0.5  # of a block, in one hashtag's uses or one user's followees


def novelty_facts(
    weekly_uses: DataFrame, graph: DataFrame, edge_count: int, use_count: int, first_week: int
) -> list[DataFrame]:
    """A hashtag or a follower that would overfill a block is left to the engine's joins, which spill to disk."""
    uses = weekly_uses.select(
        key("user_id").alias("user"), key("hashtag").alias("hashtag"), "week", F.unix_seconds("first_at").alias("time")
    )
    edges = graph.select(
        F.col("follower_id").alias("user"), F.col("followee_id").alias("other"), F.unix_seconds("since").alias("since")
    )
    viral = _oversized(uses, "hashtag", use_count)
    avid = _oversized(edges, "user", edge_count)
    wanted = F.col("week") >= first_week
    if not (viral or avid):
        return [_in_blocks(uses.withColumn("wanted", wanted), edges, edge_count, use_count)]
    uses, is_viral, is_avid = checkpoint(uses), _among("hashtag", viral), _among("user", avid)
    usual = uses.where(~is_viral).withColumn("wanted", wanted & ~is_avid)
    by_join = _by_join(uses.withColumn("wanted", wanted & (is_viral | is_avid)), edges)
    return [_in_blocks(usual, edges.where(~is_avid), edge_count, use_count), by_join]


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
    hashtags = max(math.ceil(python_parallelism(uses.sparkSession) / followers), math.ceil(use_count / BLOCK_ROWS))
    blocks = np.arange(followers * hashtags).reshape(followers, hashtags)

    def copied(
        rows: DataFrame, column: str, places: np.ndarray, prepare: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> Blocks[pd.DataFrame]:
        """Bucket b of the column goes to each of the blocks in row b of `places`."""
        buckets = scatter(rows, len(places), lambda part: part[column].to_numpy() % len(places))
        frames = buckets.map(lambda table: prepare(table.to_pandas()))
        sent = frames.map(lambda frame, b: [(int(block), frame) for block in places[b]], frames.numbers())
        received = sent.shuffle(places.size).map(itemgetter(0))
        buckets.release()
        return received

    def weigh(number: int, uses: pd.DataFrame, edges: pd.DataFrame) -> Iterator[pa.RecordBatch]:
        first = uses["first"].to_numpy(bool)
        own = ((uses["user"] % followers == number // hashtags) & uses["wanted"]).to_numpy(bool)
        exposure = np.full(own.sum(), NEVER)
        exposure[first[own]] = first_exposure(uses[first], edges, own[first])
        uses, exposed = uses[own], exposure != NEVER
        days = (uses["time"].to_numpy() - np.where(exposed, exposure, uses["time"])) / DAY
        terms = uses[["user", "week"]].assign(hashtags=1, exposed=exposed * 1, novelty=fixed(exposed / (1 + days)))
        sums = terms.groupby(["user", "week"], as_index=False, sort=False).sum()
        return as_facts(sums, {Fact.HASHTAGS: "hashtags", Fact.EXPOSED: "exposed", Fact.NOVELTY: "novelty"})

    of_hashtags = copied(uses, "hashtag", blocks.T, _with_first_marked)
    of_followers = copied(edges, "user", blocks, lambda frame: frame)
    return of_hashtags.numbers().map(weigh, of_hashtags, of_followers).to_frame(iter, FACTS)


def _with_first_marked(uses: pd.DataFrame) -> pd.DataFrame:
    """Add `first`, which marks each user's earliest week with each hashtag."""
    uses = uses.sort_values("week", ignore_index=True)
    return uses.assign(first=~uses.duplicated(["user", "hashtag"]))
