"""Weeks run from Monday 00:00 UTC. They are numbered from 1970 by arithmetic, so no session's time zone matters."""

import math
from datetime import UTC, date, datetime, timedelta

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

DAY = 86_400
WEEK = 7 * DAY
MAX_WEEKS = 2_000  # that a setting may ask for
_THURSDAY = 3  # 1970-01-01 was this many days into week 0


def week_of(moment: datetime) -> int:
    return week_of_day(math.floor(moment.timestamp() / DAY))


def week_of_day(day: int) -> int:
    return (day + _THURSDAY) // 7


def first_day(week: int) -> int:
    return 7 * week - _THURSDAY


def start_of(week: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=first_day(week))


def monday(week: int) -> date:
    return start_of(week).date()


def window_start(as_of: datetime, weeks: int) -> datetime:
    """The Monday that begins the last `weeks` whole weeks before the cutoff."""
    return start_of(week_of(as_of) - weeks)


def week_at(time: Column) -> Column:
    """The number of a timestamp's week."""
    return F.floor((F.unix_seconds(time) + _THURSDAY * DAY) / WEEK).cast("int")


def week_number(mondays: Column) -> Column:
    return ((F.unix_date(mondays) + _THURSDAY) / 7).cast("int")


def week_date(numbers: Column) -> Column:
    return F.date_from_unix_date(7 * numbers - _THURSDAY)


def before(rows: DataFrame, as_of: datetime) -> DataFrame:
    return rows.where(F.col("created_at") < F.lit(as_of))
