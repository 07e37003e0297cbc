"""What others' posts and the graph say of a user in a week, as narrow rows of whole numbers."""

from collections.abc import Iterator, Mapping
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import UNIT

FACTS = "user bigint, week int, fact tinyint, value bigint"


class Fact(IntEnum):
    """The kinds of fact. The values of one user, week and kind add up. Fractions are multiples of 1 / UNIT."""

    FOLLOWEES = 0  # the accounts that the user follows from this week on
    FOLLOWERS = 1
    MUTUALS = 2
    HASHTAGS = 3  # distinct hashtags
    EXPOSED = 4  # first uses that came after an exposure
    NOVELTY = 5  # the sum of their novelties
    INFLUENCE = 6
    PASSIVITY = 7


def fixed(values: np.ndarray) -> np.ndarray:
    return np.rint(values * UNIT).astype(np.int64)


def as_facts(rows: pd.DataFrame, columns: Mapping[Fact, str]) -> Iterator[pa.RecordBatch]:
    """A fact for each value that is not 0, from rows that have `user` and `week`."""
    user, week = rows["user"].to_numpy(np.int64), rows["week"].to_numpy(np.int32)
    for fact, name in columns.items():
        value = rows[name].to_numpy(np.int64)
        at = np.flatnonzero(value)
        yield pa.record_batch(
            {"user": user[at], "week": week[at], "fact": np.full(len(at), fact, np.int8), "value": value[at]}
        )


def fact_rows(rows: DataFrame, columns: Mapping[Fact, str]) -> DataFrame:
    """The same, of a Spark frame."""
    pairs = (
        F.struct(F.lit(int(fact)).cast("tinyint").alias("fact"), F.col(name).cast("long").alias("value"))
        for fact, name in columns.items()
    )
    return rows.select("user", F.col("week").cast("int").alias("week"), F.inline(F.array(*pairs))).where("value != 0")
