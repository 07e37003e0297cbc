"""The k-core of users and hashtags, by repeated peeling."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.runtime.blocks import scatter
from spark_hashtags.runtime.scratch import checkpoint

ONE_TASK_PAIRS = 20_000_000  # as two keys each; the task needs about 90 bytes a pair
_SIDES = ("user_id", "hashtag")


class Kept(NamedTuple):
    """How many of something lie in the core."""

    kept: int
    total: int


def peel(user: np.ndarray, hashtag: np.ndarray, k: int) -> np.ndarray:
    """The positions of the distinct (user, hashtag) pairs that are in the core. Both are codes from 0."""
    alive = np.arange(len(user))
    while True:
        strong = (np.bincount(user)[user] >= k) & (np.bincount(hashtag)[hashtag] >= k)
        if strong.all():
            return alive
        alive, user, hashtag = alive[strong], user[strong], hashtag[strong]


def k_core(pairs: DataFrame, k: int, one_task_pairs: int = ONE_TASK_PAIRS) -> DataFrame:
    """The rows of `ratings` that are in the core.

    Spark peels while the pairs are many. Once they fit one task, all remaining rounds run there, at no job each.
    """
    pairs = checkpoint(pairs)
    size = pairs.count()
    while size > one_task_pairs:
        for side in _SIDES:
            degree = F.count("*").over(Window.partitionBy(side))
            pairs = pairs.withColumn("degree", degree).where(F.col("degree") >= k).drop("degree")
        pairs = checkpoint(pairs)
        size, previous = pairs.count(), size
        if size == previous:
            return pairs

    def members(rows: pa.Table) -> list[pa.RecordBatch]:
        """The keys of the core's users and hashtags. Every pair of the two is in it."""
        coded = [pd.factorize(rows[side].to_numpy()) for side in _SIDES]
        alive = peel(coded[0][0].astype(np.int32), coded[1][0].astype(np.int32), k)
        kept = (keys[np.bincount(codes[alive], minlength=len(keys)) > 0] for codes, keys in coded)
        return [pa.record_batch({"side": np.full(len(keys), n), "member": keys}) for n, keys in enumerate(kept)]

    in_one_task = scatter(
        pairs.select(*(key(side).alias(side) for side in _SIDES)), 1, lambda rows: np.zeros(len(rows), int)
    )
    core = checkpoint(in_one_task.to_frame(members, "side long, member long"))
    for number, side in enumerate(_SIDES):
        pairs = pairs.join(core.where(F.col("side") == number), key(side) == F.col("member"), "semi")
    return checkpoint(pairs)


def shares_kept(core: DataFrame, train: DataFrame, test: DataFrame) -> dict[str, Kept]:
    """Of the adoptions' users, hashtags and uses, and of later (user, hashtag) pairs, those within the core."""
    counts = [*(F.count_distinct(side) for side in _SIDES)]
    kept = core.agg(*counts, F.coalesce(F.sum("uses"), F.lit(0))).collect()[0]
    total = train.agg(*counts, F.count("*")).collect()[0]
    later = test.select(*_SIDES).distinct()
    for side in _SIDES:
        later = later.join(core.select(side, F.lit(True).alias(f"has_{side}")).distinct(), side, "left")
    inside = later.agg(F.count_if(F.col("has_user_id") & F.col("has_hashtag")), F.count("*")).collect()[0]
    shares = dict(zip(("users", "hashtags", "uses"), map(Kept, kept, total), strict=True))
    return shares | {"later adoptions": Kept(*inside)}
