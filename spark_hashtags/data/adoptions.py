"""Who used which hashtag when, and the split of that record at a cutoff."""

from datetime import datetime, timedelta
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before, window_start

TEST_WEEKS = 4


class TimeSplit(NamedTuple):
    """Adoptions on either side of a cutoff."""

    train: DataFrame
    test: DataFrame


def adoptions(posts: DataFrame) -> DataFrame:
    """(user_id, hashtag, created_at), a row for each hashtag of each post."""
    return posts.select("user_id", F.explode("hashtags").alias("hashtag"), "created_at")


def time_split(uses: DataFrame, as_of: datetime, weeks: int, test_weeks: int = TEST_WEEKS) -> TimeSplit:
    """The weeks that `dimensions` profiles, and the `test_weeks` times seven days from the cutoff on."""

    def between(start: datetime, end: datetime) -> DataFrame:
        return before(uses, end).where(F.col("created_at") >= F.lit(start))

    return TimeSplit(between(window_start(as_of, weeks), as_of), between(as_of, as_of + timedelta(weeks=test_weeks)))


def ratings(uses: DataFrame) -> DataFrame:
    """(user_id, hashtag, uses, rating), a row for each pair in these rows of `weekly_uses`."""
    pairs = uses.groupBy("user_id", "hashtag").agg(F.sum("posts").alias("uses"))
    return pairs.withColumn("rating", F.col("uses") / (F.col("uses") + 1))
