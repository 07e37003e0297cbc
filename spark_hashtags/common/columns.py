"""Column expressions whose results do not depend on how the rows are partitioned."""

from pyspark.sql import Column
from pyspark.sql import functions as F

UNIT = 10**8  # fractions are summed as whole numbers of 1 / UNIT, so that their order cannot change a sum


def key(name: str) -> Column:
    """A 64-bit hash that stands in for an id, since it shuffles and sorts far faster than the string."""
    return F.xxhash64(name)


def exact_sum(values: Column) -> Column:
    """A sum of small fractions that is the same in any order."""
    return F.coalesce(F.sum(F.rint(values * UNIT).cast("bigint")), F.lit(0)) / UNIT
