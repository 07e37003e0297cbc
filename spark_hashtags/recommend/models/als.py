"""Recommend by MLlib's implicit ALS, fitted to time-decayed counts of use."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.sparse import lengths, row_of_entries
from spark_hashtags.recommend.models.base import Model, Scorer, Variant, grid
from spark_hashtags.recommend.reasons import phrase
from spark_hashtags.recommend.scores import FactorScores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import BLOCK_USERS, Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.arrow import matrix
from spark_hashtags.runtime.blocks import Blocks, gathered, scatter
from spark_hashtags.runtime.classic import allow_mllib_checkpoints
from spark_hashtags.runtime.scratch import checkpoint, current_scratch

CONFIDENCE, PENALTY, ITERATIONS = 10.0, 0.1, 10
_FADED = 0.02  # a pair whose decayed uses are below this is left out


def strengths(users: Users, half_life: float) -> sp.csr_array:
    """Return the implicit ratings, log(1 + decayed uses). Shape (users, hashtags)."""
    decayed = users.decayed(half_life)
    decayed.data[decayed.data < _FADED] = 0
    decayed.eliminate_zeros()
    return decayed.log1p()


class _Factors(NamedTuple):
    users: np.ndarray
    hashtags: np.ndarray


class ImplicitAls(Model[dict[float, _Factors]]):
    """Matrix factorisation for implicit feedback (Hu, Koren and Volinsky 2008)."""

    name = "als"
    needs_core: ClassVar[bool] = False
    needs_spark: ClassVar[bool] = True

    def variants(self, settings: ModelSettings) -> list[Variant]:
        return grid(half_life=(30, 7))

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[dict[float, _Factors]]:
        """The state is the factors, by half-life."""
        by_half_life = {}
        for half_life in {variant["half_life"] for variant in variants}:
            users, hashtags = factorise(snapshot, half_life)
            by_half_life[half_life] = users.map(_Factors, snapshot.in_every_block(hashtags))
        return gathered(by_half_life)

    def score(self, users: Users, state: dict[float, _Factors]) -> Scorer:
        return _scorer(users, state)


def _scorer(users: Users, fitted: dict[float, _Factors]) -> Scorer:
    def score(rows: np.ndarray, variant: Variant) -> FactorScores:
        own, hashtags = fitted[variant["half_life"]].users[rows], fitted[variant["half_life"]].hashtags

        def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
            preference = np.einsum("nd,nd->n", own[row], hashtags[items]).round(2)
            return phrase("latent factors of the user's recent hashtags give it a preference of ", preference)

        return FactorScores(own, hashtags, len(hashtags), explain)

    # The same users whichever variants were fitted: those whom even the shortest memory still holds.
    shortest = min(variant["half_life"] for variant in ImplicitAls().variants(ModelSettings()))
    return Scorer(users, lengths(strengths(users, shortest)) > 0, score)


def factorise(snapshot: Snapshot, half_life: float) -> tuple[Blocks[np.ndarray], np.ndarray]:
    """Return factors with shapes (users, rank) in each block and (hashtags, rank); zeros where there is no data."""
    from pyspark.ml.recommendation import ALS  # slow to load, and executors never need it

    rank, hashtags = snapshot.settings.factors, np.zeros((len(snapshot.vocabulary), snapshot.settings.factors))
    sizes, pairs = zip(
        *snapshot.users.map(lambda users: (len(users.keys), strengths(users, half_life).nnz)).collect(), strict=True
    )
    if not any(pairs):
        return snapshot.users.map(lambda users: np.zeros((len(users.keys), rank))), hashtags
    # MLlib takes only 32-bit ids. Blocks are ranges of keys, so a user's position among all keys is such an id.
    starts = np.cumsum([0, *sizes])

    def cells(users: Users, number: int) -> list[pa.RecordBatch]:
        strength = strengths(users, half_life)
        ids = (starts[number] + row_of_entries(strength)).astype(np.int32)
        return [pa.record_batch({"user": ids, "item": strength.indices.astype(np.int32), "rating": strength.data})]

    def placed(fitted: pa.Table, number: int) -> np.ndarray:
        factors = np.zeros((sizes[number], rank))
        factors[fitted["id"].to_numpy() - starts[number]] = matrix(fitted["features"], rank)
        return factors

    rows = checkpoint(
        snapshot.users.map(cells, snapshot.users.numbers()).to_frame(iter, "user int, item int, rating double")
    )
    scratch = current_scratch()
    allow_mllib_checkpoints(snapshot.spark, scratch.parent.address(scratch.new_name()))
    als = ALS(rank=rank, maxIter=ITERATIONS, regParam=PENALTY, implicitPrefs=True, alpha=CONFIDENCE)
    als.setCheckpointInterval(3)
    # Its random start depends on its own blocks, so their number must not depend on the cores.
    model = als.setSeed(snapshot.settings.seed).setNumBlocks(2 + snapshot.user_count // BLOCK_USERS).fit(rows)
    items = model.itemFactors.toArrow()
    hashtags[items["id"].to_numpy()] = matrix(items["features"], rank)
    users = scatter(
        model.userFactors, snapshot.blocks, lambda t: np.searchsorted(starts, t["id"].to_numpy(), "right") - 1
    )
    return users.map(placed, users.numbers()), hashtags
