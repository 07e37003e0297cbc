"""Posts to text scores, and scores to the raw weekly parts. A week's parts depend on that week's posts alone."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import UNIT, exact_sum, key
from spark_hashtags.common.weeks import week_at, week_date, week_number
from spark_hashtags.dimensions.by_language import ALL_COUNTS, MultilingualScorer
from spark_hashtags.dimensions.consecutive import SUMS, hashtag_sums
from spark_hashtags.dimensions.lexicon import Lexicons
from spark_hashtags.runtime.pool import in_pool
from spark_hashtags.runtime.python_rows import map_batches
from spark_hashtags.runtime.scratch import checkpoint

_SCORES = {"valence": "double", "dominance_sum": "double"} | dict.fromkeys(ALL_COUNTS, "int")


class Parts(NamedTuple):
    """Rows as in the tables `post_scores`, `user_week_parts` and `hashtag_week_parts`."""

    scores: DataFrame
    users: DataFrame
    hashtags: DataFrame


def weekly_parts(posts: DataFrame, lexicons: Lexicons, known: DataFrame | None = None) -> Parts:
    """`known` are rows of `post_scores` that need not be computed again. The sums are computed at each use."""
    if known is None:
        scores = checkpoint(score_posts(posts, lexicons))
    else:
        scored = (F.col(name).cast(kind).alias(name) for name, kind in _SCORES.items())
        known = checkpoint(known.select("post_id", *scored).join(posts, "post_id", "semi"))
        reused = (
            _to_score(posts).withColumn("text", F.when(F.size("hashtags") > 0, F.col("text"))).join(known, "post_id")
        )
        scores = checkpoint(score_posts(posts.join(known, "post_id", "anti"), lexicons).unionByName(reused))
    return Parts(scores, _user_parts(scores), _hashtag_parts(scores))


def _to_score(posts: DataFrame) -> DataFrame:
    week = week_date(week_at(F.col("created_at"))).alias("week")
    return posts.select(
        week, "post_id", "user_id", "created_at", "hashtags", "followers", "followees", "text", "language"
    )


def score_posts(posts: DataFrame, lexicons: Lexicons) -> DataFrame:
    """Each post with its scores. Only a post with hashtags keeps its text."""
    rows = _to_score(posts)

    def score(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer = MultilingualScorer(lexicons)
        for batch in batches:
            scores = scorer.score(batch["text"], batch["language"])
            tagged = pc.greater(pc.list_value_length(batch["hashtags"]), 0)
            columns = dict(zip(batch.column_names, batch.columns, strict=True))
            columns["text"] = pc.if_else(tagged, batch["text"], None)
            yield pa.record_batch(columns | scores)

    added = [f"{name} {kind}" for name, kind in _SCORES.items()]
    kept = [f"{name} {kind}" for name, kind in rows.dtypes]
    return map_batches(rows, in_pool(rows.sparkSession, score), ", ".join(kept + added))


def _user_parts(scores: DataFrame) -> DataFrame:
    return scores.groupBy("week", "user_id").agg(
        F.count("*").alias("posts"),
        F.min("created_at").alias("first_post_at"),
        F.max("created_at").alias("last_post_at"),
        F.count("valence").alias("scored_posts"),
        exact_sum(F.col("valence")).alias("valence_sum"),
        exact_sum(F.col("dominance_sum")).alias("dominance_sum"),
        *(F.sum(name).alias(name) for name in ALL_COUNTS),
        *(F.max(name).alias(name) for name in ("followers", "followees")),
    )


def _hashtag_parts(scores: DataFrame) -> DataFrame:
    uses = scores.select(
        F.explode("hashtags").alias("hashtag"),
        week_number(F.col("week")).alias("week"),
        key("user_id").alias("user"),
        *("valence", "words", "text", "created_at", "post_id"),
    )
    # The window's sort spills to disk, and Python sees one batch at a time. The hash only makes comparisons cheap.
    in_order = Window.partitionBy("group", "hashtag", "week").orderBy("created_at", "post_id")
    stream = uses.withColumn("group", F.xxhash64("hashtag", "week")).withColumn(
        "position", F.row_number().over(in_order)
    )
    schema = ", ".join(["hashtag string", "week int", *(f"{name} bigint" for name in SUMS)])
    partial = stream.drop("group", "created_at", "post_id").mapInArrow(hashtag_sums, schema)
    totals = [(F.sum(name) / UNIT if name.endswith("_sum") else F.sum(name)).alias(name) for name in SUMS]
    return partial.groupBy(week_date(F.col("week")).alias("week"), "hashtag").agg(*totals)
