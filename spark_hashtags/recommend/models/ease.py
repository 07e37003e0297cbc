"""EASE (Steck 2019) on time-decayed use: each hashtag's use is regressed on that of all the others."""

from collections.abc import Sequence
from functools import cache, partial
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.sparse import with_values
from spark_hashtags.recommend.models.base import Model, Scorer, Variant, grid
from spark_hashtags.recommend.scores import HashtagPrior, Scores, SparseScores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks

HASHTAGS = 1_000  # the most used of late. Solving takes the cube of this number


def ease_weights(gram: np.ndarray, ridge: float) -> np.ndarray:
    """Minimise |X - XB|^2 + ridge |B|^2 with a zero diagonal, from X'X. Shape (hashtags, hashtags).

    The weights are rounded, so that they do not depend on the last bits of the solver.
    """
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram), dtype=gram.dtype))
    return np.rint(2**16 * (np.eye(len(gram)) - inverse / inverse.diagonal())).astype(np.float32) / 2**16


def strengths(users: Users, half_life: float) -> sp.csr_array:
    """Return tanh(decayed uses), which saturates at 1. Shape (users, hashtags)."""
    return users.decayed(half_life).tanh()


def _rounded(users: Users, half_life: float) -> sp.csr_array:
    """In steps of 1/1024, so that sums of products are exact in any order of the blocks."""
    rows = strengths(users, half_life)
    rows = with_values(rows, np.rint(1024 * rows.data) / 1024)
    rows.eliminate_zeros()
    return rows


class _Regression(NamedTuple):
    items: np.ndarray  # ascending
    weights: dict[float, np.ndarray]  # by ridge


def _regression(snapshot: Snapshot, half_life: float, ridges: set[float]) -> _Regression:
    totals = snapshot.total(lambda users: _rounded(users, half_life).sum(axis=0))
    items = np.sort(np.argsort(-totals, kind="stable")[:HASHTAGS])

    def products(users: Users) -> np.ndarray:
        rows = _rounded(users, half_life)[:, items]
        return (rows.T @ rows).toarray()

    gram = snapshot.total(products)
    return _Regression(items, {ridge: ease_weights(gram, ridge) for ridge in ridges})


class Ease(Model[dict[float, _Regression]]):
    """A linear model of which hashtags go together. It is hard to beat where what people post about changes quickly."""

    name = "ease"
    needs_core: ClassVar[bool] = False

    def variants(self, settings: ModelSettings) -> list[Variant]:
        return grid(half_life=(21, 7, 60), ridge=(20, 200))

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[dict[float, _Regression]]:
        """The state is the weights, by half-life."""
        ridges: dict[float, set[float]] = {}
        for variant in variants:
            ridges.setdefault(variant["half_life"], set()).add(variant["ridge"])
        return snapshot.in_every_block({days: _regression(snapshot, days, own) for days, own in ridges.items()})

    def score(self, users: Users, state: dict[float, _Regression]) -> Scorer:
        own, width = cache(partial(strengths, users)), users.uses.shape[1]
        no_prior = HashtagPrior.of(np.zeros(width), 0)

        def score(rows: np.ndarray, variant: Variant) -> Scores:
            items, by_ridge = state[variant["half_life"]]
            given = own(variant["half_life"])[rows][:, items]
            # Scaled to a sum of 1, which keeps the order, and keeps the scores of a long silent user from vanishing.
            found = sp.csr_array((given @ by_ridge[variant["ridge"]]).clip(0) / (given.sum(axis=1)[:, None] + 1e-300))
            scores = sp.csr_array((found.data, items[found.indices], found.indptr), (len(rows), width))
            return SparseScores.of(scores, no_prior, _explain)

        return Scorer(users, users.has_history, score)


def _explain(row: np.ndarray, _: np.ndarray) -> pa.Array:
    return pa.repeat("posted by those who post the user's recent hashtags", len(row))
