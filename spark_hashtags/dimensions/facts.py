"""What others' posts and the graph say of a user in a week, as narrow rows of whole numbers."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
import pandas as pd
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


def as_facts(rows: pd.DataFrame, columns: Mapping[Fact, str]) -> pd.DataFrame:
    """A fact for each value that is not 0, from rows that have `user` and `week`."""
    kinds = (
        pd.DataFrame({"user": rows["user"], "week": rows["week"], "fact": np.int8(fact), "value": rows[name]})
        for fact, name in columns.items()
    )
    return pd.concat(kind[kind["value"] != 0] for kind in kinds)


def fact_rows(rows: DataFrame, columns: Mapping[Fact, str]) -> DataFrame:
    """The same, of a Spark frame."""
    pairs = (
        F.struct(F.lit(int(fact)).cast("tinyint").alias("fact"), F.col(name).cast("long").alias("value"))
        for fact, name in columns.items()
    )
    return rows.select("user", F.col("week").cast("int").alias("week"), F.inline(F.array(*pairs))).where("value != 0")
