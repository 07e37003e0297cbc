"""Which hashtags keep to a day of the year, by any of the calendars that `outlook` knows."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.anniversaries import RULES, lunar, lunisolar, with_easter
from spark_hashtags.common.weeks import first_day, week_of_day

_MOVABLE = (with_easter, lunar, lunisolar)
_YEARS, _SEASON_WEEKS, _PEAK_SHARE = 3, 13, 0.3


def anniversary_weeks(first: int, last: int) -> pa.Table:
    """(week, later, years, calendar): where each week's days fall in the next years. Calendar 0 has the fixed rules."""
    days, rows = np.arange(first_day(first), first_day(last + 1)), []
    for rule in RULES:
        later, calendar = days, _MOVABLE.index(rule) + 1 if rule in _MOVABLE else 0
        for years in range(1, _YEARS + 1):
            later = rule(later)
            rows.append(np.column_stack(np.broadcast_arrays(week_of_day(days), week_of_day(later), years, calendar)))  # type: ignore[arg-type]
    return pa.table(list(np.unique(np.vstack(rows), axis=0).T.astype(np.int32)), ["week", "later", "years", "calendar"])


def due_weeks(weekly: DataFrame, within: tuple[str, ...]) -> DataFrame:
    """(`within`, family, week, due_years, due_users), from rows (`within`, family, week, users) that may repeat.

    A family is due in a week if it peaked on those days in earlier years. A movable calendar has to be right twice,
    since between them they cover many weeks.
    """
    keys = [*within, "family"]
    weekly = weekly.groupBy(*keys, "week").agg(F.sum("users").alias("users"))
    first, last = weekly.agg(F.min("week"), F.max("week")).collect()[0]
    season = Window.partitionBy(*keys).orderBy("week").rangeBetween(-_SEASON_WEEKS, _SEASON_WEEKS)
    peaks = weekly.withColumn("season", F.sum("users").over(season))
    peaks = peaks.where(F.col("users") * 10 >= F.col("season") * round(10 * _PEAK_SHARE))
    later = weekly.sparkSession.createDataFrame(anniversary_weeks(first or 0, last or 0)).where(
        F.col("later") <= (last or 0)
    )
    hits = peaks.join(F.broadcast(later), "week").groupBy(*keys, "later", "calendar")
    found = hits.agg(F.count_distinct("years").alias("years"), F.max("users").alias("users"))
    found = found.where("years >= 2 OR (calendar = 0 AND users >= 2)")
    due = F.max(F.struct("years", "users")).alias("due")
    return (
        found.groupBy(*keys, F.col("later").alias("week"))
        .agg(due)
        .select(*keys, "week", F.col("due.years").alias("due_years"), F.col("due.users").alias("due_users"))
    )
