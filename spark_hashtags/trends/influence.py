"""Influence, or only similar people? Each hashtag's largest wave of adoptions, tested on the edges from before it.

An edge made during or after a wave may be its result: people mention those with whom they have just shared a cause.
"""

import zlib
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from scipy.stats import false_discovery_control

from spark_hashtags.common.weeks import week_at
from spark_hashtags.data.graph import links
from spark_hashtags.data.window import hashed
from spark_hashtags.runtime.blocks import scatter
from spark_hashtags.runtime.pool import python_parallelism
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.trends.shuffle import Outcome, shuffle_test, strata
from spark_hashtags.trends.trending import HISTORY_WEEKS

Row = dict[str, Any]
LEVEL = 0.05
ENOUGH_POWER = 0.8  # with less, finding nothing says nothing
SHUFFLES = 999
WAVE_WEEKS = 4
MIN_ADOPTERS = 10
MAX_HASHTAGS = 1_000
_MAX_ADOPTERS = 5_000
_MAX_FOLLOWEES = 100  # of one adopter within one wave
_ADOPTERS_A_BLOCK = 100_000


def dated_edges(
    posts: DataFrame, holders: DataFrame | None, follows: DataFrame, follows_date: datetime | None
) -> DataFrame:
    """(user_id, other_id, since): first interactions, and the follow list if we know when it was taken."""
    edges = links(posts, holders).select("user_id", "other_id", "created_at")
    if follows_date:
        edges = edges.union(follows.select("follower_id", "followee_id", F.lit(follows_date)))
    return edges.groupBy("user_id", "other_id").agg(F.min(F.unix_seconds("created_at")).alias("since"))


def waves(spread: DataFrame) -> DataFrame:
    """(hashtag, first_week, start, user_id, user_group, time) for the adopters of the largest waves."""
    adopters = spread.withColumns({"week": week_at(F.col("adopted_at")), "time": F.unix_seconds("adopted_at")})
    ahead = Window.partitionBy("hashtag").orderBy("week").rangeBetween(0, WAVE_WEEKS - 1)
    spans = adopters.groupBy("hashtag", "week").agg(F.count("*").alias("new"), F.min("time").alias("start"))
    spans = spans.withColumn("size", F.sum("new").over(ahead)).where(F.col("size") >= MIN_ADOPTERS)
    largest = spans.groupBy("hashtag").agg(F.min(F.struct((-F.col("size")).alias("order"), "week", "start")).alias("w"))
    largest = largest.orderBy("w.order", "hashtag").limit(MAX_HASHTAGS)
    rows = adopters.join(
        F.broadcast(largest.select("hashtag", F.col("w.week").alias("first_week"), "w.start")), "hashtag"
    )
    rows = rows.where((F.col("week") - F.col("first_week")).between(0, WAVE_WEEKS - 1))
    place = F.row_number().over(Window.partitionBy("hashtag").orderBy("rank"))
    rows = rows.withColumn("place", place).where(F.col("place") <= _MAX_ADOPTERS)
    return rows.select("hashtag", "first_week", "start", "user_id", "user_group", "time")


def influence_tests(spread: DataFrame, activity: DataFrame, edges: DataFrame) -> list[Row]:
    """The rows of `influence_tests`, from `first_uses`, `weekly_activity` and `dated_edges`."""
    adopters = checkpoint(waves(spread))
    lately = adopters.join(activity, "user_id").where((F.col("first_week") - F.col("week")).between(1, HISTORY_WEEKS))
    lately = lately.groupBy("hashtag", "user_id").agg(F.sum("posts").alias("activity"))
    described = adopters.join(lately, ["hashtag", "user_id"], "left").fillna({"activity": 0})

    ties = adopters.join(edges, "user_id").where(F.col("since") < F.col("start"))
    ties = ties.join(adopters.select("hashtag", F.col("user_id").alias("other_id")), ["hashtag", "other_id"], "semi")
    draw = F.row_number().over(Window.partitionBy("hashtag", "user_id").orderBy(F.xxhash64("other_id", "user_id")))
    ties = ties.withColumn("draw", draw).where(F.col("draw") <= _MAX_FOLLOWEES)
    ties = ties.select("hashtag", F.col("user_id").alias("follower"), F.col("other_id").alias("followee"))

    size = adopters.count()
    count = max(min(python_parallelism(spread.sparkSession), size // 1_000), size // _ADOPTERS_A_BLOCK, 1)
    tables = [scatter(rows, count, lambda part: hashed(part["hashtag"]) % count) for rows in (described, ties)]

    def test(shuffles: int, only: Collection[str] = ()) -> dict[str, Row]:
        found = tables[0].map(partial(_test_waves, shuffles, only), tables[1]).stream()
        return {row["hashtag"]: row for block in found for row in block}

    rows = test(SHUFFLES)
    tested = _adjust(rows.values())
    # Among many hashtags, even beating every shuffle may not be enough. Those few get as many more as it takes.
    if open_cases := {r["hashtag"] for r in tested if r["p_value"] <= 1 / (1 + SHUFFLES) and r["q_value"] > LEVEL}:
        rows |= test(round(2 * len(tested) / LEVEL), open_cases)
        _adjust(rows.values())
    return list(rows.values())


def _adjust(rows: Iterable[Row]) -> list[Row]:
    """Give each row that was tested its q_value, and return those."""
    tested = [row for row in rows if row["edges"]]
    for row, adjusted in zip(tested, false_discovery_control([row["p_value"] for row in tested]), strict=True):
        row["q_value"] = float(adjusted)
    return tested


def _test_waves(shuffles: int, only: Collection[str], adopters: pa.Table, ties: pa.Table) -> list[Row]:
    """The rows are sorted first, so that their partitioning cannot change the draws."""
    ties_of = dict(list(ties.to_pandas().sort_values(["follower", "followee"]).groupby("hashtag")))
    waves = adopters.to_pandas().sort_values("user_id").groupby("hashtag")
    return [_test_wave(tag, wave, ties_of.get(tag), shuffles) for tag, wave in waves if not only or tag in only]


def _test_wave(hashtag: str, adopters: pd.DataFrame, ties: pd.DataFrame | None, shuffles: int) -> Row:
    start = datetime.fromtimestamp(adopters["start"].iloc[0], UTC)
    row = {"hashtag": hashtag, "wave_start": start, "adopters": len(adopters), "edges": 0}
    if ties is None:
        return row | dict.fromkeys(Outcome._fields)
    users = pd.Index(adopters["user_id"])
    outcome = shuffle_test(
        adopters["time"].to_numpy(np.int64),
        strata(adopters["user_group"], adopters["activity"]),
        users.get_indexer(ties["follower"]),
        users.get_indexer(ties["followee"]),
        shuffles,
        seed=zlib.crc32(hashtag.encode()),
    )
    return row | {"edges": len(ties)} | outcome._asdict()
