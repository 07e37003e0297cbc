"""Compute hCWMF's updates for one block of users, without any array of size N x M.

Away from a user's ones, G^2 is a sum of tails that each start at an *anchor* bin k:

    G_ij^2 = level_j * sum_{k <= j} anchor_ik * fade^(j - k)

The paper's G has fade 1 and one anchor, at the first post. The decaying G has level 1 and an anchor at each post,
just large enough to lift G back to 1. With posts in bins 1 and 3 of 5, and fade 1/2:

    X       0  1  0    1    0
    anchor  0  1  0    3/4  0
    G^2     0  1  1/2  1    1/2

So a user's quadratic is V'V, plus a suffix sum of v v' for each anchor, plus a correction for each one and each
hidden cell: one sparse product. A bin's is the transposed product, followed by prefix sums.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.forecast.hcwmf.quadratics import Quadratics, packed_outer
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix

_CHUNK_ENTRIES = 200_000  # of the users' Hessians at once, so that they stay in the processor's cache
_USER_PASSES = 3


class BinSums(NamedTuple):
    """The sufficient statistics of some users for the update of V. Their size does not depend on the users."""

    quadratic: Matrix  # M x d(d+1)/2
    linear: Matrix  # M x d
    constant: float  # the loss at U = 0 and V = 0
    user_norms: Matrix  # d: squared norm of each column of U

    def plus(self, other: "BinSums") -> "BinSums":
        return BinSums._make(mine + theirs for mine, theirs in zip(self, other, strict=True))  # type: ignore[operator]


class _RowChunk(NamedTuple):
    rows: slice
    quadratic: sp.csr_array  # users x 2M: weights of the suffix sums, then of the single bins
    linear: sp.csr_array


@dataclass(frozen=True)
class UserBlock:
    """Distinct rows of X. Users with equal rows have equal factors, so each row is held once with its count."""

    ones: sp.csr_array  # sorted indices; G is built from all of these, hidden or not
    counts: Matrix
    settings: HcwmfSettings
    hidden: sp.csr_array | None = None  # the cells where W is 0

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Leave out the chunks: rebuilding them is quicker than moving them through the JVM."""
        return UserBlock, (self.ones, self.counts, self.settings, self.hidden)

    def start(self) -> Matrix:
        return np.zeros((self.ones.shape[0], self.settings.rank))

    def posters(self) -> Matrix:
        """Count the posters in each bin, without those of hidden cells. Shape (M,)."""
        return self.counts @ (self.ones if self.hidden is None else self.ones - self.ones.multiply(self.hidden))

    def sweep(self, U: Matrix, V: Matrix) -> tuple[Matrix, BinSums]:
        """Update U (rows, d) given V (M, d). Return the new U, and its per-bin sums."""
        tables, U = self._tables(V), U.copy()
        for chunk in self._chunks:
            U[chunk.rows] = self._users(chunk, *tables).descend(U[chunk.rows], self.settings.step, _USER_PASSES)
        return U, self.bin_sums(U)

    def user_gradient(self, U: Matrix, V: Matrix) -> Matrix:
        """Return dL/dU for one user of each row. Shape (rows, d)."""
        tables = self._tables(V)
        return np.vstack([self._users(chunk, *tables).gradient(U[chunk.rows]) for chunk in self._chunks])

    def bin_sums(self, U: Matrix) -> BinSums:
        """Sum these users' terms of each bin's quadratic."""
        M, d = self.ones.shape[1], U.shape[1]
        gram = np.zeros(d * (d + 1) // 2)
        quadratic, linear = np.zeros((2 * M, len(gram))), np.zeros((2 * M, d + 1))
        for chunk in self._chunks:
            weight = self.counts[chunk.rows, None]
            outer = packed_outer(U[chunk.rows] * np.sqrt(weight))
            gram += outer.sum(0)
            quadratic += chunk.quadratic.T @ outer
            linear += chunk.linear.T @ np.hstack([U[chunk.rows] * weight, weight])
        quadratic, linear = (self._level * _running_sum(s[:M], self._fade) + s[M:] for s in (quadratic, linear))
        # Every target is 0 or 1, so the weights of the linear term also sum to the constant.
        return BinSums(quadratic + gram, linear[:, :d], float(linear[:, d].sum()), self.counts @ U**2)

    def _tables(self, V: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Return V'V packed, and the suffix sums and single terms of v v' and of v, each with 2M rows."""
        outer = packed_outer(V)
        quadratic, linear = (
            np.vstack([_running_sum((self._level * t)[::-1], self._fade)[::-1], t]) for t in (outer, V)
        )
        return outer.sum(0), quadratic, linear

    def _users(self, chunk: _RowChunk, gram: Matrix, quadratic: Matrix, linear: Matrix) -> Quadratics:
        packed = chunk.quadratic @ quadratic
        packed += gram
        return Quadratics.unpack(packed, chunk.linear @ linear, self.settings.user_regulariser)

    @cached_property
    def _level(self) -> Matrix:
        to_end = np.arange(self.ones.shape[1], 0, -1.0)[:, None]
        return (1 - 1 / to_end) ** 2 if self.settings.attenuation == "paper" else np.ones_like(to_end)

    @property
    def _fade(self) -> float:
        return 1.0 if self.settings.attenuation == "paper" else 0.25 ** (1 / self.settings.attenuation_half_life)

    @cached_property
    def _chunks(self) -> list[_RowChunk]:
        ones, mu = self.ones, self.settings.mu

        def at_ones(values: Matrix) -> sp.csr_array:
            matrix = sp.csr_array((values, ones.indices, ones.indptr), ones.shape, copy=True)
            matrix.eliminate_zeros()
            return matrix

        height = np.zeros(ones.nnz)
        if self._fade < 1:
            height = 1 - self._fade ** np.diff(ones.indices, prepend=0).clip(0)
        height[ones.indptr[:-1][np.diff(ones.indptr) > 0]] = 1
        lift = mu * (1 - self._level[ones.indices, 0])  # G is 1 at a one, whatever the level
        anchors, corrections, targets = at_ones(mu * height), at_ones(lift), at_ones(1 + lift)
        if self.hidden is not None:
            corrections, targets = corrections - self.hidden, targets - ones.multiply(self.hidden)
        quadratic, linear = (sp.hstack([anchors, cells], format="csr") for cells in (corrections, targets))
        size = max(256, _CHUNK_ENTRIES // self.settings.rank**2)
        spans = (slice(first, first + size) for first in range(0, ones.shape[0], size))
        return [_RowChunk(rows, quadratic[rows], linear[rows]) for rows in spans]


def _running_sum(rows: Matrix, fade: float) -> Matrix:
    """Compute out_j = sum_{k <= j} fade^(j - k) rows_k, by doubling."""
    if fade == 1:
        return np.cumsum(rows, axis=0)
    out, shift = rows.copy(), 1
    while shift < len(out):
        out[shift:] += fade**shift * out[:-shift]
        shift *= 2
    return out
