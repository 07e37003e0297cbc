"""Record who posted a hashtag in which bin, as a sparse 0/1 matrix."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Indices = NDArray[np.integer]


class BinnedUses(NamedTuple):
    """The posts of one hashtag. Every array has shape (posts,)."""

    user: Indices
    bin: Indices
    to_bin_end: NDArray[np.floating]  # the share of its bin that was still to come
    original: NDArray[np.bool_]  # not a repost


class DistinctRows(NamedTuple):
    """The distinct rows of a (users, bins) matrix, with how many users have each."""

    rows: sp.csr_array
    counts: NDArray[np.float64]  # users who have each row
    row_of: Indices  # for each user


def ones_matrix(user: Indices, column: Indices, shape: tuple[int, int]) -> sp.csr_array:
    """Build a matrix with 1 at each (user, column), however often it is listed. Indices come out sorted."""
    matrix = sp.csr_array((np.ones(len(user), bool), (user.astype(np.int32), column.astype(np.int32))), shape)
    matrix.sum_duplicates()
    return matrix


def distinct_rows(matrix: sp.csr_array) -> DistinctRows:
    """Merge equal rows. The order of the result depends on their content alone.

    A row is known by a sum of random 64-bit keys, one a column. Two of ten million rows collide with a chance of
    three in a million, so the result is checked, and other keys are tried if they do.
    """
    for attempt in range(8):
        keys = np.random.default_rng(attempt).integers(2**64, size=matrix.shape[1], dtype=np.uint64)
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(keys[matrix.indices])])
        distinct, row_of = np.unique(np.diff(running[matrix.indptr]), return_inverse=True)
        example = np.empty(len(distinct), np.intp)
        example[row_of] = np.arange(len(row_of))
        rows = matrix[example]
        if (rows[row_of] != matrix).nnz == 0:
            return DistinctRows(rows, np.bincount(row_of).astype(float), row_of.astype(np.int32))
    raise AssertionError("eight independent sets of keys collided")
