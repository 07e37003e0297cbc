"""Posts to text scores, and scores to the raw weekly parts. A week's parts depend on that week's posts alone."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.dimensions.consecutive import SUMS, UNIT, hashtag_sums
from spark_hashtags.dimensions.lexicon import Lexicon
from spark_hashtags.dimensions.text import COUNTS, Scorer
from spark_hashtags.dimensions.weeks import week_at, week_date, week_number


class Parts(NamedTuple):
    """Rows as in the tables `post_scores`, `user_week_parts` and `hashtag_week_parts`."""

    scores: DataFrame
    users: DataFrame
    hashtags: DataFrame


def settle(rows: DataFrame) -> DataFrame:
    """Compute rows that are read more than once, and keep them on the executors' disks until unreferenced."""
    return rows.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)


def key(name: str) -> Column:
    """A 64-bit stand-in for an id, which shuffles and sorts far faster than the string."""
    return F.xxhash64(name)


def weekly_parts(posts: DataFrame, lexicon: Lexicon) -> Parts:
    scores = settle(score_posts(posts, lexicon))
    return Parts(scores, settle(_user_parts(scores)), settle(_hashtag_parts(scores)))


def score_posts(posts: DataFrame, lexicon: Lexicon) -> DataFrame:
    """Each post with its scores. Only a post with hashtags keeps its text."""
    week = week_date(week_at(F.col("created_at"))).alias("week")
    rows = posts.select(week, "post_id", "user_id", "created_at", "hashtags", "followers", "followees", "text")

    def score(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer = Scorer(lexicon)
        for batch in batches:
            scores = scorer.score(batch["text"])
            tagged = pc.greater(pc.list_value_length(batch["hashtags"]), 0)
            columns = dict(zip(batch.column_names, batch.columns, strict=True))
            columns["text"] = pc.if_else(tagged, batch["text"], None)
            columns |= {name: pa.array(scores[name], from_pandas=True) for name in ("valence", "dominance_sum")}
            yield pa.record_batch(columns | {name: pa.array(scores[name], pa.int32()) for name in COUNTS})

    added = ["valence double", "dominance_sum double", *(f"{name} int" for name in COUNTS)]
    kept = [f"{name} {kind}" for name, kind in rows.dtypes]
    return rows.mapInArrow(score, ", ".join(kept + added))


def exact_sum(values: Column) -> Column:
    """A sum of small fractions that is the same in any order."""
    return F.coalesce(F.sum(F.rint(values * UNIT).cast("bigint")), F.lit(0)) / UNIT


def _user_parts(scores: DataFrame) -> DataFrame:
    return scores.groupBy("week", "user_id").agg(
        F.count("*").alias("posts"),
        F.min("created_at").alias("first_post_at"),
        F.max("created_at").alias("last_post_at"),
        F.count("valence").alias("scored_posts"),
        exact_sum(F.col("valence")).alias("valence_sum"),
        exact_sum(F.col("dominance_sum")).alias("dominance_sum"),
        *(F.sum(name).alias(name) for name in COUNTS),
        *(F.max(name).alias(name) for name in ("followers", "followees")),
    )


def _hashtag_parts(scores: DataFrame) -> DataFrame:
    uses = scores.select(
        F.explode("hashtags").alias("hashtag"),
        week_number(F.col("week")).alias("week"),
        key("user_id").alias("user"),
        *("valence", "words", "text", "created_at", "post_id"),
    )
    # Spark's sort spills to disk, and Python sees one batch at a time. The hash leads only to make comparisons cheap.
    stream = uses.repartition("hashtag", "week").sortWithinPartitions(
        F.xxhash64("hashtag", "week"), "hashtag", "week", "created_at", "post_id"
    )
    schema = ", ".join(["hashtag string", "week int", *(f"{name} bigint" for name in SUMS)])
    partial = stream.drop("created_at", "post_id").mapInArrow(hashtag_sums, schema)
    totals = [(F.sum(name) / UNIT if name.endswith("_sum") else F.sum(name)).alias(name) for name in SUMS]
    return partial.groupBy(week_date(F.col("week")).alias("week"), "hashtag").agg(*totals)
