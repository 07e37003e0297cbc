"""Column expressions whose results do not depend on how the rows are partitioned."""

from pyspark.sql import Column
from pyspark.sql import functions as F

UNIT = 10**8  # fractions are summed as whole numbers of 1 / UNIT, so that their order cannot change a sum

_TIME_DIGITS = 17  # in microseconds


def key(name: str) -> Column:
    """A 64-bit hash that stands in for an id, since it shuffles and sorts far faster than the string."""
    return F.xxhash64(name)


def exact_sum(values: Column) -> Column:
    """A sum of small fractions that is the same in any order."""
    return F.coalesce(F.sum(F.rint(values * UNIT).cast("bigint")), F.lit(0)) / UNIT


def timed(time: str, text: Column) -> Column:
    """One text that sorts by a time from 1970 on, and then by `text`. It is null where `text` is.

    A group's earliest or latest row is the minimum or maximum of this. On a struct, the embedded engine takes ten times
    the time and memory for that.
    """
    return F.concat(F.lpad(F.coalesce(F.unix_micros(time), F.lit(0)).cast("string"), _TIME_DIGITS, "0"), text)


def untimed(text: Column) -> Column:
    return F.substr(text, F.lit(_TIME_DIGITS + 1))
