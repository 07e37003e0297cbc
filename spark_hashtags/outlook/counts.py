"""Count each hashtag's users by week and day. Every count is a whole number, so no order of rows changes it."""

from datetime import datetime

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import DAY
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.outlook.history import DAY_COLUMNS, HISTORY_WEEKS
from spark_hashtags.runtime.engines import shuffled_first


def weekly_counts(posts: DataFrame, end: datetime) -> DataFrame:
    """Return (hashtag, week, users, posts, authors, newcomers, stayers, day0 to day6) for the weeks before `end`.

    Authors wrote a post of their own, newcomers had never posted the hashtag, and stayers posted it the week before.
    """
    uses = binned_uses(posts, end, DAY, 7 * HISTORY_WEEKS).withColumns(
        {"week": F.floor(F.col("bin") / 7).cast("int") - HISTORY_WEEKS, "day": F.col("bin") % 7}
    )
    # One shuffle serves both the sums and the window. A week's days are the bits of one number.
    by_user = (
        shuffled_first(uses, "hashtag", "user_id")
        .groupBy("hashtag", "user_id", "week")
        .agg(
            F.count("*").alias("posts"),
            F.bool_or("original").alias("author"),
            F.bit_or(F.call_function("shiftleft", F.lit(1), F.col("day"))).alias("days"),
        )
    )
    previous = F.lag("week").over(Window.partitionBy("hashtag", "user_id").orderBy("week"))
    by_week = by_user.withColumn("gap", F.col("week") - previous).groupBy("hashtag", "week")
    return by_week.agg(
        F.count("*").alias("users"),
        F.sum("posts").alias("posts"),
        F.count_if("author").alias("authors"),
        F.count_if(F.col("gap").isNull()).alias("newcomers"),
        F.count_if(F.col("gap").eqNullSafe(1)).alias("stayers"),
        *(F.count_if(F.col("days").bitwiseAND(1 << day) > 0).alias(name) for day, name in enumerate(DAY_COLUMNS)),
    )
