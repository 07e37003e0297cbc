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
    binarise,
    largest_dense,
    largest_of_all,
    lengths,
    scale_rows,
    values_along,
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
        return largest_of_all(self._candidates(n, without), n)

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
        highest = np.full(len(self.scale), -np.inf)
        for part in self._candidates(1, sp.csr_array(self.personal.shape)):
            filled = np.flatnonzero(lengths(part))
            highest[filled] = np.maximum(highest[filled], np.maximum.reduceat(part.data, part.indptr[filled]))
        return highest

    def _candidates(self, n: int, without: sp.csr_array) -> tuple[sp.csr_array, sp.csr_array]:
        """Score two sparse sets of hashtags that between them contain each user's top n, each hashtag once.

        The first is enough of the prior's best that n of them are neither lowered nor left out. The second has the
        personal entries, with -inf for those that are in the first or are left out.
        """
        personal, prior, users = self.personal, self.prior, self.personal.shape[0]
        reach = n + lengths(personal) + lengths(without)

        def near_the_top(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """The entries that the prior's best may include, with their rows and their places in its order."""
            position = prior.position.take(matrix.indices)
            entry = np.flatnonzero((position < np.repeat(reach, lengths(matrix))) & (position >= 0))
            return entry, np.repeat(np.arange(users), np.diff(entry.searchsorted(matrix.indptr))), position[entry]

        (entry, row, position), (_, left_row, left_position) = near_the_top(personal), near_the_top(without)
        harmed = np.concatenate([row[personal.data[entry] < 0], left_row])
        depth = np.minimum(n + np.bincount(harmed, minlength=users), len(prior.order))
        starts, columns = np.concatenate([[0], np.cumsum(depth)]), prior.order[ranges(np.zeros(users, int), depth)]

        def shared_part(columns: np.ndarray, sizes: np.ndarray) -> np.ndarray:
            return np.repeat(self.offset, sizes) + np.repeat(self.scale, sizes) * prior.values.take(columns)

        best, own = shared_part(columns, depth), shared_part(personal.indices, lengths(personal)) + personal.data
        inside = position < depth[row]
        best[(starts[row] + position)[inside]] = own[entry[inside]]
        best[(starts[left_row] + left_position)[left_position < depth[left_row]]] = -np.inf
        own[entry[inside]] = own[personal.data == 0] = -np.inf
        if without.nnz:
            own[values_along(binarise(without).astype(bool), personal.indptr, personal.indices)] = -np.inf
        return sp.csr_array((best, columns, starts), personal.shape), with_values(personal, own)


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
