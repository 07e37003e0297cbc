"""Row-wise operations that SciPy's CSR matrices lack, such as each row's top k."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view

from spark_hashtags.common.arrays import ranges, ratio

DIGITS = 12  # values are ranked at this precision, so that the order of a sum cannot break a tie
_DENSE_CELLS = 1_000_000
_SELECTED_CELLS = 100_000  # at a time, which then stay in the processor's cache


class Picks(NamedTuple):
    """The top entries of a matrix in coordinate form, sorted by row and then best first. Shape (entries,)."""

    row: np.ndarray
    column: np.ndarray
    value: np.ndarray

    @property
    def rank(self) -> np.ndarray:
        """Each entry's rank within its row, counted from 0."""
        return rank_in_run(self.row)

    def where(self, chosen: np.ndarray) -> "Picks":
        return Picks(self.row[chosen], self.column[chosen], self.value[chosen])

    def as_matrix(self, shape: tuple[int, int]) -> sp.csr_array:
        return sp.csr_array((self.value, (self.row, self.column)), shape)


def rank_in_run(sorted_values: np.ndarray) -> np.ndarray:
    """Count the equal values before each value: 4, 4, 7, 7, 7 gives 0, 1, 0, 1, 2."""
    position = np.arange(len(sorted_values))
    starts = np.diff(sorted_values, prepend=sorted_values[:1] - 1) != 0
    return position - np.maximum.accumulate(position * starts)


def lengths(matrix: sp.csr_array) -> np.ndarray:
    """Count the stored entries of each row. Shape (rows,)."""
    return np.diff(matrix.indptr)


def row_of_entries(matrix: sp.csr_array) -> np.ndarray:
    """Return the row of each stored entry. Shape (nnz,)."""
    return np.repeat(np.arange(matrix.shape[0]), lengths(matrix))


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Give the same entries other values. The indices are copied, since SciPy may sort them in place."""
    return sp.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def keep_entries(matrix: sp.csr_array, chosen: np.ndarray) -> sp.csr_array:
    """Drop the stored entries that are not `chosen`, which has shape (entries,)."""
    kept = with_values(matrix, matrix.data * chosen)
    kept.eliminate_zeros()
    return kept


def binarise(matrix: sp.csr_array) -> sp.csr_array:
    """Replace every stored entry by 1."""
    return with_values(matrix, np.ones(matrix.nnz))


def scale_rows(matrix: sp.csr_array, factors: np.ndarray) -> sp.csr_array:
    return with_values(matrix, matrix.data * np.repeat(factors, lengths(matrix)))


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Scale each non-empty row to a Euclidean length of 1. The result is in double precision."""
    squares = np.bincount(row_of_entries(matrix), matrix.data**2, matrix.shape[0])
    return scale_rows(matrix, ratio(np.ones(len(squares)), np.sqrt(squares), 0))


def take_rows(matrix: sp.csr_array, rows: np.ndarray) -> sp.csr_array:
    """Select rows by index; -1 gives an empty row."""
    sizes = np.append(lengths(matrix), 0)[rows]
    entries = ranges(matrix.indptr[rows], sizes)
    parts = (matrix.data[entries], matrix.indices[entries], np.concatenate([[0], np.cumsum(sizes)]))
    return sp.csr_array(parts, (len(rows), matrix.shape[1]))


def values_at(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Look up the cells (rows[i], columns[i]). Shape (cells,)."""
    return matrix[rows, columns] if len(rows) else np.zeros(0, matrix.dtype)


def values_along(matrix: sp.csr_array, starts: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Look up many cells, given as another matrix's `indptr` and `indices`. Shape (cells,).

    The rows of a product are long and unsorted, so a look-up would scan one. A few rows at a time are made dense.
    """
    (height, width), found = matrix.shape, np.zeros(len(columns), matrix.dtype)
    if not matrix.nnz:
        return found
    step = min(height, max(1, _DENSE_CELLS // width))
    dense, offsets = np.zeros(step * width, matrix.dtype), np.arange(height) % step * width
    sizes, wanted_sizes = lengths(matrix), np.diff(starts)
    for first in range(0, height, step):
        rows, last = slice(first, first + step), min(first + step, height)
        held, wanted = slice(matrix.indptr[first], matrix.indptr[last]), slice(starts[first], starts[last])
        cells = offsets[rows].repeat(sizes[rows]) + matrix.indices[held]
        dense[cells] = matrix.data[held]
        found[wanted] = dense[offsets[rows].repeat(wanted_sizes[rows]) + columns[wanted]]
        dense[cells] = 0
    return found


def batches_by_cost(costs: np.ndarray, budget: float) -> Iterator[np.ndarray]:
    """Yield the indices of `costs` in consecutive batches that cost about `budget` each."""
    if len(costs):
        yield from np.split(np.arange(len(costs)), np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1)


def _first(row: np.ndarray, column: np.ndarray, value: np.ndarray, k: int) -> Picks:
    ordered = Picks(row, column, value).where(np.lexsort((column, -value, row)))
    return ordered.where(ordered.rank < k)


def largest(matrix: sp.csr_array, k: int) -> Picks:
    """Return each row's k largest entries, leaving out -inf. Ties go to the lowest columns."""
    return _first(*largest_unsorted(matrix, k), k)


def largest_of_all(matrices: Iterable[sp.csr_array], k: int) -> Picks:
    """Return the same for the entries of several matrices together."""
    rows, columns, values = zip(*(largest_unsorted(matrix, k) for matrix in matrices), strict=True)
    return _first(np.concatenate(rows), np.concatenate(columns), np.concatenate(values), k)


def _kth_largest(values: np.ndarray, starts: np.ndarray, k: int) -> np.ndarray:
    """Return each row's k-th largest value, or the lowest finite number if it has no more than k. Shape (rows,).

    Selecting is linear where sorting is not. Rows of like length are padded into one array and selected together.
    """
    sizes, kind = np.diff(starts), np.result_type(values, np.float32)
    lowest = np.finfo(kind).min
    found, long = np.full(len(sizes), lowest), np.flatnonzero(sizes > k)
    values = np.concatenate([values, np.zeros(sizes.max(initial=0), kind)])  # so that every window fits
    octave = np.log2(sizes[long]).astype(int)
    for group in (long[octave == one] for one in np.unique(octave)):
        for rows in (group[span] for span in batches_by_cost(sizes[group], _SELECTED_CELLS)):
            padded = sliding_window_view(values, sizes[rows].max())[starts[rows]]
            np.copyto(padded, lowest, where=np.arange(padded.shape[1]) >= sizes[rows, None])
            padded.partition(-k, axis=1)
            found[rows] = np.maximum(lowest, padded[:, -k])
    return found


def largest_unsorted(matrix: sp.csr_array, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and values of the same entries, in the matrix's own order."""
    values, sizes = matrix.data.round(DIGITS), lengths(matrix)
    threshold = _kth_largest(values, matrix.indptr, k)
    kept = np.flatnonzero(values >= np.repeat(threshold, sizes))
    row = np.repeat(np.arange(len(sizes)), np.diff(np.searchsorted(kept, matrix.indptr)))
    excess = np.bincount(row, minlength=len(sizes)) - k
    tied = np.flatnonzero((excess > 0)[row] & (values[kept] == threshold[row]))
    tied = tied[np.argsort(row[tied] * matrix.shape[1] - matrix.indices[kept[tied]])]
    extra = tied[rank_in_run(row[tied]) < excess[row[tied]]]
    row, kept = np.delete(row, extra), np.delete(kept, extra)
    return row, matrix.indices[kept], values[kept]


def largest_dense(values: np.ndarray, k: int) -> Picks:
    """Return each row's k largest entries of a dense array, as `largest` does."""
    threshold = np.full((len(values), 1), -np.finfo(float).max)
    if values.shape[1] > k:
        threshold = np.maximum(threshold, np.partition(values, -k, axis=1)[:, [-k]] - 10.0**-DIGITS)
    row, column = np.nonzero(values >= threshold)
    return _first(row, column, values[row, column].round(DIGITS), k)


def largest_positive(values: np.ndarray, k: int, digits: int) -> Picks:
    """Return each row's k largest positive entries, rounded. Only those that may qualify are rounded."""
    floor = np.zeros((len(values), 1), values.dtype)
    if values.shape[1] > k:
        # The k-th largest of some groups' maxima is at most the k-th largest value, and is far quicker to select.
        fold = max(1, values.shape[1] // (4 * k))
        maxima = values[:, : values.shape[1] // fold * fold].reshape(len(values), fold, -1).max(axis=1)
        floor = np.maximum(floor, np.partition(maxima, -k, axis=1)[:, [-k]] - 2 * 10.0**-digits)
    row, column = np.divmod(np.flatnonzero(values > floor), values.shape[1])
    # One integer sorts ten times as fast as three keys.
    steps = np.rint(values[row, column].astype(float) * 10**digits).astype(np.int64)
    top = int(steps.max(initial=0))
    shape = (len(values), top + 1, values.shape[1])
    row, below, column = np.unravel_index(np.sort(np.ravel_multi_index((row, top - steps, column), shape)), shape)
    ordered = Picks(row, column, ((top - below) / 10**digits).round(DIGITS))
    return ordered.where(ordered.rank < k)


def capped(matrix: sp.csr_array, most: int) -> sp.csr_array:
    """Keep only each row's `most` largest entries."""
    return (
        Picks(*largest_unsorted(matrix, most)).as_matrix(matrix.shape)
        if lengths(matrix).max(initial=0) > most
        else matrix
    )
