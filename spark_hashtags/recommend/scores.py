"""Hold a model's scores in forms that give each user's top N without a dense (users, hashtags) array."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.arrays import ranges, ratio
from spark_hashtags.common.sparse import (
    DIGITS,
    Picks,
    batches_by_cost,
    largest,
    largest_dense,
    lengths,
    row_of_entries,
    scale_rows,
    with_values,
)

Explain = Callable[[np.ndarray, np.ndarray], pa.Array]  # a reason for each (row, hashtag)
_DENSE_CELLS = 2_000_000


class Scores(Protocol):
    """The scores of some users for all hashtags."""

    @property
    def explain(self) -> Explain: ...

    def top(self, n: int, without: sp.csr_array) -> Picks:
        """Return each row's n best hashtags, other than its entries in `without`."""

    def dense(self) -> np.ndarray:
        """Return every score, with -inf for a hashtag that the model does not rank. Shape (users, hashtags)."""


class HashtagPrior(NamedTuple):
    """The part of the score that is the same for every user. `values` has shape (hashtags,)."""

    values: np.ndarray
    order: np.ndarray  # the hashtags that it ranks, best first
    position: np.ndarray  # of each hashtag in that order; past its end for the others

    @classmethod
    def of(cls, values: np.ndarray, ranked: int | None = None) -> "HashtagPrior":
        """Build a prior that ranks the first `ranked` hashtags, or by default all of them."""
        order = np.argsort(-values[:ranked].round(DIGITS), kind="stable")
        position = np.full(len(values), np.iinfo(np.int32).max)
        position[order] = np.arange(len(order))
        return cls(values, order, position)


@dataclass(frozen=True)
class SparseScores:
    """Scores of the form offset_u + scale_u * prior_i + personal_ui, with scale >= 0.

    `personal` has shape (users, hashtags), and `scale` and `offset` have shape (users,).
    """

    personal: sp.csr_array
    prior: HashtagPrior
    scale: np.ndarray
    offset: np.ndarray
    explain: Explain

    @classmethod
    def of(cls, personal: sp.csr_array, prior: HashtagPrior, explain: Explain) -> "SparseScores":
        return cls(personal, prior, np.ones(personal.shape[0]), np.zeros(personal.shape[0]), explain)

    def top(self, n: int, without: sp.csr_array) -> Picks:
        return largest(self._candidates(n, without), n)

    def dense(self) -> np.ndarray:
        personal = self.personal.toarray()
        ranked = (self.prior.position < len(self.prior.order)) | (personal != 0)
        return np.where(ranked, self.offset[:, None] + self.scale[:, None] * self.prior.values + personal, -np.inf)

    def scaled_to_unit(self) -> "SparseScores":
        """Scale each user's scores to run from 0 to 1. The prior must rank at least one hashtag."""
        opposite = HashtagPrior(
            -self.prior.values, self.prior.order[::-1], len(self.prior.order) - 1 - self.prior.position
        )
        highest = self._highest()
        lowest = -replace(self, personal=-self.personal, prior=opposite, offset=-self.offset)._highest()
        stretch = ratio(np.ones(len(highest)), (highest - lowest).round(DIGITS), 0)
        return replace(self, offset=self.offset - lowest).times(stretch)

    def times(self, factors: np.ndarray) -> "SparseScores":
        """Multiply each user's scores by a non-negative factor. `factors` has shape (users,)."""
        personal = scale_rows(self.personal, factors)
        return replace(self, personal=personal, scale=self.scale * factors, offset=self.offset * factors)

    def _highest(self) -> np.ndarray:
        candidates = self._candidates(1, sp.csr_array(self.personal.shape))
        return np.maximum.reduceat(candidates.data, candidates.indptr[:-1])

    def _candidates(self, n: int, without: sp.csr_array) -> sp.csr_array:
        """Score a sparse set of hashtags that must contain each user's top n.

        It has the personal entries, and enough of the prior's best that n of them are neither lowered nor left out.
        """
        personal, prior, users = self.personal, self.prior, self.personal.shape[0]
        reach = n + lengths(personal) + lengths(without)
        depth = np.full(users, n)
        for matrix, harmful in ((personal, personal.data < 0), (without, True)):
            near = harmful & (prior.position[matrix.indices] < np.repeat(reach, lengths(matrix)))
            depth += np.diff(np.concatenate([[0], np.cumsum(near)])[matrix.indptr])
        depth = np.minimum(depth, len(prior.order))
        columns = prior.order[ranges(np.zeros(users, int), depth)]
        best = sp.csr_array((np.ones(len(columns)), columns, np.concatenate([[0], np.cumsum(depth)])), personal.shape)
        # One sparse sum does the union: the real part is the personal score, and the imaginary part a mark.
        union = personal + 1j * (best + with_values(without, np.full(without.nnz, 2.0)))
        row = row_of_entries(union)
        values = self.offset[row] + self.scale[row] * prior.values[union.indices] + union.data.real
        return with_values(union, np.where(union.data.imag >= 2, -np.inf, values))


@dataclass(frozen=True)
class FactorScores:
    """Scores that are dot products of factors, with shapes (users, rank) and (ranked hashtags, rank).

    The ranked hashtags are the first of the `width` in the vocabulary.
    """

    users: np.ndarray
    hashtags: np.ndarray
    width: int
    explain: Explain

    def top(self, n: int, without: sp.csr_array) -> Picks:
        parts = []
        for rows in batches_by_cost(np.full(len(self.users), len(self.hashtags)), _DENSE_CELLS):
            values = self.users[rows] @ self.hashtags.T
            values[without[rows][:, : len(self.hashtags)].nonzero()] = -np.inf
            picks = largest_dense(values, n)
            parts.append(picks._replace(row=rows[picks.row]))
        return Picks._make(map(np.concatenate, zip(*parts, strict=True)))

    def dense(self) -> np.ndarray:
        unranked = ((0, 0), (0, self.width - len(self.hashtags)))
        return np.pad(self.users @ self.hashtags.T, unranked, constant_values=-np.inf)
