"""The DataFrames that suggestions rest on."""

from datetime import datetime, timedelta

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import DAY, before

INDEX_POSTS, INDEX_DAYS = 200_000, 1_120  # three years and a little
HABIT_DAYS, _HABITS = 730, 100
HABIT_FIELDS = ("weight", "hashtag", "uses", "days")
TEXT_CHARS = 1_000
_UNIT = 2**30  # weights are whole numbers, so that their sum does not depend on its order
DRAFTS = pa.schema(
    dict.fromkeys(("post_id", "user_id", "text"), pa.string())
    | {"created_at": pa.timestamp("us", "UTC"), "hashtags": pa.list_(pa.string())}
)


def _age(as_of: datetime) -> Column:
    return (as_of.timestamp() - F.unix_seconds("created_at")) / DAY


def _last_days(posts: DataFrame, as_of: datetime, days: int) -> DataFrame:
    # Sail's planner can fail an assertion on a filter by `_age`, which is arithmetic on doubles.
    return before(posts, as_of).where(F.col("created_at") > F.lit(as_of - timedelta(days=days)))


def indexed_posts(posts: DataFrame, as_of: datetime) -> DataFrame:
    """Sample the tagged posts. A post's chance of being kept is about inverse to its age."""
    tagged = _last_days(posts, as_of, INDEX_DAYS).where(F.size("hashtags") > 0)
    draw = (F.pmod(F.xxhash64("post_id"), F.lit(_UNIT)) + 1) * (_age(as_of) + 30)
    text = F.substring("text", 1, TEXT_CHARS).alias("text")
    return (
        tagged.select("post_id", "user_id", "created_at", text, "hashtags", "quotable")
        .orderBy(draw, "post_id")
        .limit(INDEX_POSTS)
    )


def with_habits(drafts: DataFrame, posts: DataFrame, as_of: datetime) -> DataFrame:
    """Add `habits`: a list of the author's rows of `habits`."""
    own = posts.join(drafts.select("user_id").distinct(), "user_id", "semi")
    lists = habits(own, as_of).groupBy("user_id").agg(F.collect_list(F.struct(*HABIT_FIELDS)).alias("habits"))
    return drafts.join(lists, "user_id", "left")


def habits(posts: DataFrame, as_of: datetime) -> DataFrame:
    """Each author's leading hashtags before the cutoff, with a weight, their uses and the days since the last."""
    own = _last_days(posts, as_of, HABIT_DAYS)
    uses = own.select("user_id", F.explode("hashtags").alias("hashtag"), _age(as_of).alias("age"))
    pairs = uses.groupBy("user_id", "hashtag").agg(
        (F.sum(F.floor(_UNIT / (F.col("age") + 1))) / _UNIT).alias("weight"),
        F.count("*").alias("uses"),
        F.min("age").alias("days"),
    )
    rank = F.row_number().over(Window.partitionBy("user_id").orderBy(F.desc("weight"), "hashtag"))
    return pairs.withColumn("rank", rank).where(F.col("rank") <= _HABITS).select("user_id", *HABIT_FIELDS)
