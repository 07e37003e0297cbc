"""Test whether audiences find a hashtag's next adopters, and whether their probabilities are calibrated."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.sparse import binarise, capped, largest_dense, unit_rows
from spark_hashtags.data.adoptions import adoptions, time_split
from spark_hashtags.evaluate.intervals import ratio_interval
from spark_hashtags.evaluate.snapshots import report_notes, require_window, rolling_cutoffs
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.recommend.ranker.results import lists_and_audiences
from spark_hashtags.recommend.ranker.training import RankerTraining
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.scratch import Shared
from spark_hashtags.settings import show_time

DEPTH, HASHTAGS = 20, 100
SIMILARITY = "similarity-to-adopters"
_BIN_EDGES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 1)
_HALF_LIFE, _CENTROID_HASHTAGS = 90, 5_000


def _tastes(users: Users) -> sp.csr_array:
    return unit_rows(users.decayed(_HALF_LIFE).log1p())


def baseline_audiences(snapshot: Snapshot, items: np.ndarray) -> DataFrame:
    """Rank users by two baselines: similarity to the centroid of past adopters, and recent activity."""
    sums = snapshot.users.map(lambda users: sp.csr_array(binarise(users.uses[:, items]).T @ _tastes(users)))
    centroids, names = Shared(capped(sums.reduce(lambda a, b: a + b), _CENTROID_HASHTAGS)), snapshot.names

    def best(users: Users) -> Iterator[pa.RecordBatch]:
        excluded = (users.uses[:, items].toarray() > 0).T | ~users.has_history
        scores = {
            SIMILARITY: (centroids.value @ _tastes(users).T).toarray(),
            "most-active": users.decayed(28).tanh().sum(axis=1),
        }
        for model, values in scores.items():
            picks = largest_dense(np.where(excluded, -np.inf, values), DEPTH)
            columns = [
                pa.repeat(model, len(picks.row)),
                names.value.take(items[picks.row]),
                users.ids.take(picks.column),
                picks.value,
            ]
            yield pa.record_batch(columns, ["model", "hashtag", "user_id", "score"])

    rows = snapshot.users.to_frame(best, "model string, hashtag string, user_id string, score double")
    rank = F.row_number().over(Window.partitionBy("model", "hashtag").orderBy(F.desc("score"), key("user_id")))
    return rows.withColumn("rank", rank).where(F.col("rank") <= DEPTH)


def _outcomes(archive: Archive, snapshot: Snapshot) -> pd.DataFrame | None:
    """Return rows (model, hashtag, score, adopted, leading) for the audiences of a bounded number of hashtags."""
    if not len(snapshot.vocabulary) or not (scored := lists_and_audiences(snapshot, DEPTH, [])):
        return None
    leading = RankerTraining.of(snapshot).context.expected(HASHTAGS)
    columns = ("model", "hashtag", "user_id", "score")
    rows = (
        scored[1]
        .withColumns({"model": F.lit("ranker"), "score": F.col("probability")})
        .select(*columns)
        .union(baseline_audiences(snapshot, leading).select(*columns))
    )
    later = time_split(adoptions(archive.posts), snapshot.as_of, 1).test.select(
        "user_id", "hashtag", F.lit(1).alias("adopted")
    )
    found = rows.join(later.distinct(), ["user_id", "hashtag"], "left").fillna({"adopted": 0}).toArrow().to_pandas()
    return found.assign(
        leading=found.hashtag.isin(snapshot.vocabulary.names.take(leading).to_pylist()), cutoff=snapshot.as_of
    )


def _precision(rows: pd.DataFrame, seed: int) -> Iterator[Metric]:
    """Yield each model's precision. Hashtags are resampled, since the adopters of one rise and fall together."""
    rows = rows[rows.leading]
    hits = rows.pivot_table("adopted", "hashtag", "model", "sum", fill_value=0)
    slots = DEPTH * rows.groupby("hashtag").cutoff.nunique().loc[hits.index].to_numpy()[:, None]
    figure = partial(Metric, cases=len(hits))
    for model, interval in zip(hits.columns, ratio_interval(hits.to_numpy(), slots, seed), strict=True):
        yield figure(model, f"precision@{DEPTH}", *interval)
    lead = (hits["ranker"] - hits[SIMILARITY]).to_numpy()[:, None]
    yield figure("ranker", f"precision@{DEPTH} minus {SIMILARITY}", *ratio_interval(lead, slots, seed)[0])


def _reliability(rows: pd.DataFrame, seed: int) -> Iterator[Metric]:
    """Yield the predicted and observed rates of adoption in each band of probability."""
    rows = rows[rows.model == "ranker"].sort_values(["cutoff", "hashtag", "user_id"])
    bins = rows.groupby(np.searchsorted(_BIN_EDGES[1:-1], rows.score, "right"))
    for label, part in [*((f"{_BIN_EDGES[n]} to {_BIN_EDGES[n + 1]}", part) for n, part in bins), ("all", rows)]:
        by_hashtag = part.groupby("hashtag").adopted
        figure = partial(Metric, "ranker", setting={"probability": label}, cases=by_hashtag.ngroups)
        yield figure("predicted", part.score.mean())
        yield figure(
            "observed",
            *ratio_interval(by_hashtag.sum().to_numpy()[:, None], by_hashtag.size().to_numpy()[:, None], seed)[0],
        )
        yield figure("pairs", len(part), cases=None)


def run(archive: Archive) -> list[Metric]:
    settings, parts = archive.options[ModelSettings], []
    for cutoff in rolling_cutoffs(archive):
        archive.progress(f"audiences at {show_time(cutoff)}")
        snapshot = Snapshot(archive.sources, cutoff, settings, ["ranker"])
        if (found := _outcomes(archive, snapshot)) is not None and (found.leading & (found.model == "ranker")).any():
            parts.append(found)
        report_notes(archive, snapshot)
    return (
        [figure for figures in (_precision, _reliability) for figure in figures(pd.concat(parts), settings.seed)]
        if parts
        else []
    )


STUDY = Study(
    "audience",
    f"the first {DEPTH} users of each audience: precision on the {HASHTAGS} leading hashtags, and reliability on all",
    run,
    partial(require_window, "audience"),
    settings=(ModelSettings,),
    cases="hashtags",
)
