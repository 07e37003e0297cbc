"""Counts of a Dataset's posts by week and by hour. A job keeps them in tables, and counts only what has changed."""

from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import timed, untimed
from spark_hashtags.common.weeks import week_at, week_date, week_number
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.pipeline.weekly_store import rows_by_week
from spark_hashtags.runtime.engines import shuffled_first
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import POSTS
from spark_hashtags.warehouse.tables.rollups import HOURLY_USES, WEEKLY_ACTIVITY, WEEKLY_USES

METHOD = "rollups 1"  # raise it when the same posts would give other rows
_HOUR = 3_600


def _week() -> Column:
    return week_at(F.col("created_at")).alias("week")


def _flag(name: str) -> Column:
    return F.coalesce(name, F.lit(False))


def weekly_uses(posts: DataFrame) -> DataFrame:
    """The rows of that table, with weeks by number. The other rollups number theirs too."""
    uses = posts.select(
        _week(),
        F.explode("hashtags").alias("hashtag"),
        "user_id",
        F.lit(1).alias("posts"),
        _flag("is_repost").cast("int").alias("reposts"),
        F.col("created_at").alias("first_at"),
        F.col("post_id").alias("first_post_id"),
        _flag("is_repost").alias("first_is_repost"),
        _flag("is_bot").alias("is_bot"),
    )
    return summed_uses(uses, "week", "hashtag", "user_id")


def summed_uses(uses: DataFrame, *keys: str) -> DataFrame:
    """Add up rows like those of `weekly_uses` by these keys. Of two first posts of one instant, the lower id counts."""
    post = F.concat("first_post_id", F.when(F.col("first_is_repost"), " 1").otherwise(" 0"))
    sums = (
        shuffled_first(uses, *keys)
        .groupBy(*keys)
        .agg(
            *(F.sum(name).alias(name) for name in ("posts", "reposts")),
            F.min("first_at").alias("first_at"),
            F.min(timed("first_at", post)).alias("first"),
            F.bool_or("is_bot").alias("is_bot"),
        )
    )
    first = untimed(F.col("first"))
    parts = {"first_post_id": F.substr(first, F.lit(1), F.length(first) - 2), "first_is_repost": first.endswith("1")}
    return sums.withColumns(parts).drop("first")


def weekly_activity(posts: DataFrame) -> DataFrame:
    return (
        posts.select(_week(), "user_id", "created_at", _flag("is_bot").alias("is_bot"))
        .groupBy("week", "user_id")
        .agg(
            F.count("*").alias("posts"), F.min("created_at").alias("first_post_at"), F.bool_or("is_bot").alias("is_bot")
        )
    )


def hourly_uses(posts: DataFrame) -> DataFrame:
    hour = F.timestamp_seconds(F.floor(F.unix_seconds("created_at") / _HOUR) * _HOUR).alias("hour")
    uses = posts.select(_week(), hour, F.explode("hashtags").alias("hashtag"), "user_id")
    keys = ("week", "hour", "hashtag")
    # A distinct count would keep a set for each group, in memory.
    by_user = shuffled_first(uses, *keys).groupBy(*keys, "user_id").count()
    return by_user.groupBy(*keys).agg(F.sum("count").alias("posts"), F.count("*").alias("users"))


class Rollup(NamedTuple):
    compute: Callable[[DataFrame], DataFrame]
    rests_on: str  # the count of a day without which it has no row


ROLLUPS = {
    WEEKLY_USES: Rollup(weekly_uses, "uses"),
    WEEKLY_ACTIVITY: Rollup(weekly_activity, "posts"),
    HOURLY_USES: Rollup(hourly_uses, "uses"),
}


def rollup(data: Dataset, table: Table) -> DataFrame:
    """The table's rows for all posts before the cutoff, with weeks by number. They are cheap to read more than once."""
    posts, (count, rests_on) = data.read(POSTS), ROLLUPS[table]
    if not data.task or data.task.run.warehouse.read_only:
        return checkpoint(count(posts))

    def compute(changed: DataFrame) -> list[DataFrame]:
        return [count(changed).withColumn("week", week_date(F.col("week")))]

    (rows,) = rows_by_week(data.task.run, posts, data.census(), METHOD, {table: rests_on}, compute)
    names = [name for name in table.column_names if name not in ("week", "fingerprint", "run_id")]
    return rows.select(week_number(F.col("week")).alias("week"), *names)
