"""Steps on DataFrames that several stages share."""

from collections.abc import Iterable
from functools import reduce

from pyspark.sql import DataFrame


def union(frames: Iterable[DataFrame]) -> DataFrame:
    """The rows of one or more frames that have the same columns, matched by name."""
    return reduce(lambda first, second: first.unionByName(second), frames)
