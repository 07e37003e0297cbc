"""Measure top-N lists against what users posted in a later window. Tuning and the studies share this."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.arrays import find
from spark_hashtags.common.columns import key
from spark_hashtags.common.sparse import Picks, values_at
from spark_hashtags.common.weeks import before
from spark_hashtags.data.adoptions import TEST_WEEKS, adoptions
from spark_hashtags.recommend.lists import SCOPES, ListBuilder
from spark_hashtags.recommend.models.base import Variant
from spark_hashtags.recommend.routing import scatter_by_key
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import SAMPLE_BITS, Users
from spark_hashtags.runtime.blocks import Blocks

WINDOW = timedelta(weeks=TEST_WEEKS)
METRICS = ("ndcg@10", "recall@20", "mrr@20")
DEPTH, NDCG_DEPTH = 20, 10
BANDS = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7)  # the lower ends of the bands of probability


class GroundTruth(NamedTuple):
    """The hashtags that a block's users went on to post, in one scope. `uses` has shape (users, hashtags)."""

    uses: sp.csr_array
    hashtags: np.ndarray  # for each user, with those that nobody had used; 0 for a user who is not evaluated


class Accuracy(NamedTuple):
    """The ranking metrics of each evaluated user, for one scope and variant."""

    keys: np.ndarray  # of the evaluated users
    values: np.ndarray  # evaluated users x METRICS
    listed: np.ndarray  # the distinct hashtags in the first NDCG_DEPTH ranks of their lists
    bands: (
        np.ndarray
    )  # served users x 3 x BANDS: the model's own picks by score, the sum of their scores, and their hits


def ground_truth(snapshot: Snapshot, start: datetime) -> Blocks[dict[str, GroundTruth]]:
    """Return each block's ground truth by scope, for the window that begins at `start`.

    Only the sampled users who had posted a hashtag before are evaluated.
    """
    return snapshot.cached(("truths", start), lambda: _ground_truth(snapshot, start).checkpoint())


def _ground_truth(snapshot: Snapshot, start: datetime) -> Blocks[dict[str, GroundTruth]]:
    def served(rows: DataFrame) -> DataFrame:
        keyed = rows.withColumn("key", key("user_id"))
        return keyed.where(F.pmod("key", F.lit(SAMPLE_BITS)) < snapshot.share * SAMPLE_BITS)

    later = before(snapshot.sources.posts, start + WINDOW).where(F.col("created_at") >= F.lit(start))
    pairs = served(adoptions(later)).groupBy("key", "hashtag").agg(F.count("*").alias("uses"))
    earlier = served(adoptions(snapshot.posts)).select("key", "hashtag")
    marked = pairs.join(earlier.distinct().withColumn("old", F.lit(True)), ["key", "hashtag"], "left")
    rows = (
        snapshot.with_item_index(marked, "left").select("key", "item", "uses", "old").fillna({"item": -1, "old": False})
    )
    return snapshot.users.map(_by_scope, scatter_by_key(rows, snapshot.blocks))


def _by_scope(users: Users, pairs: pa.Table) -> dict[str, GroundTruth]:
    row, item, uses = find(users.keys, pairs["key"].to_numpy()), pairs["item"].to_numpy(), pairs["uses"].to_numpy()
    evaluated = np.append(users.has_history, False)[row]

    def truth(chosen: np.ndarray) -> GroundTruth:
        known = chosen & (item >= 0)
        counts = sp.csr_array((uses[known], (row[known], item[known])), users.uses.shape)
        return GroundTruth(counts, np.bincount(row[chosen], minlength=len(users.keys)))

    return dict(zip(SCOPES, (truth(evaluated), truth(evaluated & ~pairs["old"].to_numpy())), strict=True))


def per_user(picks: Picks, truth: GroundTruth) -> np.ndarray:
    """Compute each user's METRICS; a user without a list scores 0. Shape (users, METRICS)."""
    hit, users = values_at(truth.uses, picks.row, picks.column) > 0, len(truth.hashtags)
    row, rank = picks.row[hit], picks.rank[hit]
    gain = np.where(np.arange(DEPTH) < NDCG_DEPTH, 1 / np.log2(np.arange(DEPTH) + 2), 0)
    wanted, reciprocal = np.maximum(truth.hashtags, 1), np.zeros(users)
    np.maximum.at(reciprocal, row, 1 / (rank + 1))
    ndcg = np.bincount(row, gain[rank], users) / np.cumsum(gain)[np.minimum(wanted, DEPTH) - 1]
    return np.column_stack([ndcg, np.bincount(row, minlength=users) / wanted, reciprocal])


def block_accuracy(
    builder: ListBuilder, truth: dict[str, GroundTruth], wanted: Sequence[tuple[str, Variant]]
) -> list[Accuracy]:
    """Measure one block's accuracy for each wanted (scope, variant)."""
    values = np.zeros((len(wanted), len(builder.users.keys), len(METRICS)))
    listed = np.zeros((len(wanted), builder.users.uses.shape[1]), bool)
    served = builder.users.served
    bands = np.zeros((len(wanted), len(served), 3, len(BANDS)))
    for position, (picks, fallback, _) in builder.lists(wanted, DEPTH):
        scoped, own = truth[wanted[position][0]], picks.where(~fallback)
        row, band = np.searchsorted(served, own.row), np.searchsorted(BANDS[1:], own.value, "right")
        for place, amounts in enumerate(
            (np.ones(len(row)), own.value, values_at(scoped.uses, own.row, own.column) > 0)
        ):
            np.add.at(bands[position, :, place], (row, band), amounts)
        values[position] += per_user(picks, scoped)
        listed[position, picks.column[(picks.rank < NDCG_DEPTH) & (scoped.hashtags[picks.row] > 0)]] = True
    evaluated = [truth[scope].hashtags > 0 for scope, _ in wanted]
    return [
        Accuracy(builder.users.keys[j], v[j], np.flatnonzero(items), by_band)
        for j, v, items, by_band in zip(evaluated, values, listed, bands, strict=True)
    ]


def merge_accuracy(parts: Sequence[Accuracy]) -> Accuracy:
    """Concatenate the results of several blocks."""
    keys, values, listed, bands = map(np.concatenate, zip(*parts, strict=True))
    return Accuracy(keys, values, np.unique(listed), bands)
