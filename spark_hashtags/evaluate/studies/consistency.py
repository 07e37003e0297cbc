"""The hCWMF paper's test of consistency: do users repeat their own hashtags more than they share another's?

`shuffled` deals the same uses out to the same users at random, which shows what the test says where nobody has habits.
"""

import warnings
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.stats import ttest_ind

from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.evaluate.intervals import mean_interval
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.runtime.scratch import checkpoint

_USES_A_BUCKET = 20_000
_LEVEL = 0.05


def _shuffled(uses: DataFrame, seed: int) -> DataFrame:
    """Permute the uses within small random buckets. Each user and each hashtag keeps its number of uses."""
    draws = [F.xxhash64("post_id", "hashtag", F.lit(seed), F.lit(draw)) for draw in range(3)]
    buckets = uses.groupBy(F.pmod(draws[0], F.lit(1 + uses.count() // _USES_A_BUCKET))).agg(
        F.array_sort(F.collect_list(F.struct(draws[1], "user_id"))).alias("users"),
        F.array_sort(F.collect_list(F.struct(draws[2], "hashtag"))).alias("tags"),
    )
    return buckets.select(F.inline(F.arrays_zip("users", "tags"))).select("users.user_id", "tags.hashtag")


def _counts(uses: DataFrame, partners: DataFrame) -> np.ndarray:
    """Count each user's hashtags used more than once, and those shared with the partner. Shape (users, 2)."""
    own = uses.groupBy("user_id", "hashtag").count()
    theirs = own.select(F.col("user_id").alias("partner"), "hashtag", F.lit(True).alias("shared"))
    both = own.join(partners, "user_id").join(theirs, ["partner", "hashtag"], "left")
    counts = both.groupBy("user_id").agg(F.count_if(F.col("count") > 1), F.count("shared"))
    return counts.toArrow().sort_by("user_id").drop_columns("user_id").to_pandas().to_numpy(float)


def _figures(model: str, counts: np.ndarray, seed: int) -> Iterator[Metric]:
    with warnings.catch_warnings(action="ignore"):  # counts that never vary give NaN, which is not stored
        test = ttest_ind(*counts.T, equal_var=False, alternative="greater")
    means = mean_interval(np.column_stack([counts, counts @ [1, -1]]), seed)
    figure = partial(Metric, model, cases=len(counts))
    yield Metric(model, "users", len(counts))
    for metric, interval in zip(("repeated", "shared", "difference"), means, strict=True):
        yield figure(metric, *interval)
    yield figure("t", float(test.statistic))
    yield figure("p", float(test.pvalue))


def run(archive: Archive) -> list[Metric]:
    seed = archive.options[HcwmfSettings].seed
    past = archive.posts.where(F.col("created_at") < F.lit(archive.as_of))
    uses = past.select("post_id", "user_id", F.explode("hashtags").alias("hashtag"))
    drawn = uses.select("user_id").distinct().orderBy(F.xxhash64("user_id", F.lit(seed)), "user_id")
    users = [row.user_id for row in drawn.limit(archive.options[EvaluateSettings].sample).collect()]
    if len(users) < 2:
        raise TooLittleDataError("The study consistency needs two users who posted a hashtag. Choose a later --until.")
    ring = pa.table({"user_id": users, "partner": users[1:] + users[:1]})
    partners = F.broadcast(uses.sparkSession.createDataFrame(ring))
    uses = checkpoint(uses.join(partners, "user_id", "semi"))
    versions = {"observed": uses, "shuffled": _shuffled(uses, seed)}
    figures = [f for model, rows in versions.items() for f in _figures(model, _counts(rows, partners), seed)]
    if fails := any((f.model, f.metric) == ("shuffled", "p") and f.value < _LEVEL for f in figures):
        archive.warn(
            "the control of the study consistency fails: the test also passes with the hashtags dealt out at random. "
            "So on this archive it does not show that users have habits."
        )
    return [*figures, Metric("shuffled", "control_fails", float(fails))]


STUDY = Study(
    "consistency",
    "hashtags that a user repeated, and shared with a random other user; Welch's one-sided t-test",
    run,
    headline=lambda figure: figure.metric != "control_fails",
    settings=(HcwmfSettings,),
    test_window=lambda _: timedelta(0),
)
