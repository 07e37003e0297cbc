"""Solve many small non-negative quadratics at once: minimise x'Hx - 2 b'x over x >= 0.

Each user has one while V is fixed, and each bin has one while U is. The batch is the last axis, so that every
operation runs along contiguous memory. A symmetric H is packed as its upper triangle.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from spark_hashtags.forecast.hcwmf.settings import Matrix


@cache
def _triangle(d: int) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Return the row and column of each packed entry, and the packed position of each (row, column)."""
    row, column = np.triu_indices(d)
    position = np.empty((d, d), np.intp)
    position[row, column] = position[column, row] = np.arange(len(row))
    return row, column, position


def packed_outer(x: Matrix) -> Matrix:
    """Return x_i x_i', packed, for each row of an (n, d) array. Shape (n, d(d+1)/2)."""
    row, column, _ = _triangle(x.shape[1])
    columns = np.ascontiguousarray(x.T)
    return np.ascontiguousarray((columns[row] * columns[column]).T)


@dataclass(frozen=True)
class Quadratics:
    """A batch of n quadratics in d variables."""

    H: Matrix  # d x d x n
    b: Matrix  # d x n

    @classmethod
    def unpack(cls, packed: Matrix, linear: Matrix, ridge: float) -> "Quadratics":
        d = linear.shape[1]
        H = np.ascontiguousarray(packed.T)[_triangle(d)[2]]
        H[range(d), range(d)] += ridge
        return cls(H, np.ascontiguousarray(linear.T))

    def gradient(self, x: Matrix) -> Matrix:
        return 2 * (np.einsum("kln,nl->kn", self.H, x) - self.b).T

    def total(self, x: Matrix) -> float:
        return float(np.sum(x * (self.gradient(x) / 2 - self.b.T)))

    def descend(self, x: Matrix, step: float | None, passes: int) -> Matrix:
        """Take projected gradient steps from x (n, d): one of a fixed size, or `passes` rounds of safe ones.

        A safe step moves one factor at a time by 1 / (2 H_kk) times its gradient, which is the exact minimum along
        that factor. So it cannot raise the loss, whatever the scale of the data.
        """
        if step is not None:
            return np.maximum(0, x - step * self.gradient(x))
        x = x.T.copy()
        for _ in range(passes):
            for k, (H, b) in enumerate(zip(self.H, self.b, strict=True)):
                np.maximum(0, x[k] + (b - np.einsum("ln,ln->n", H, x)) / H[k], out=x[k])
        return np.ascontiguousarray(x.T)
