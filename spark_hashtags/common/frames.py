"""Steps on DataFrames that several stages share."""

from collections.abc import Iterable, Sequence
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def union(frames: Iterable[DataFrame]) -> DataFrame:
    """The rows of one or more frames that have the same columns, matched by name."""
    return reduce(lambda first, second: first.unionByName(second), frames)


def lookup(spark: SparkSession, **columns: Sequence[str]) -> DataFrame:
    """Columns of text from the driver, as a small table to join with."""
    table = pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})
    return F.broadcast(spark.createDataFrame(table, ", ".join(f"{name} string" for name in columns)))
