"""The mathematics of MTLT: p = sigmoid(alpha ln(a + 1) + beta), with a the followees who have posted the hashtag."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import ranges
from spark_hashtags.common.logistic import fit_logistic_lines
from spark_hashtags.common.sparse import batches_by_cost, binarise, lengths, rank_in_run, row_of_entries, values_at

MOST_FOLLOWEES = 10_000  # counted as active; more count as this many
_WORK = 2_000_000
_POOLED_PRECISION = 0.01  # keeps the pooled fit finite when nobody, or everybody, adopts
_LEAST_PRECISION = 1e-9


class Followees(NamedTuple):
    """Whom some users follow, and when those followees first posted each hashtag. Ages are in days."""

    edges: sp.csr_array  # users x rows of `first_use`: the age of the edge
    first_use: sp.csr_array  # followees x hashtags: the age of the first use


class TrialCounts(NamedTuple):
    """The sufficient statistics: the user-weeks that could have been an adoption, and those that were.

    Shape (hashtags, a), where a is the number of active followees.
    """

    trials: sp.csr_array
    adoptions: sp.csr_array

    def plus(self, other: "TrialCounts") -> "TrialCounts":
        return TrialCounts(self.trials + other.trials, self.adoptions + other.adoptions)


def count_trials(
    followees: Followees, own_first_use: sp.csr_array, eligible: np.ndarray, core_size: int, unexposed_too: bool
) -> TrialCounts:
    """Count trials and adoptions by hashtag and number of active followees.

    A trial is a (user, week) that is `eligible`, shape (users, weeks), up to the user's first use. Only earlier weeks'
    uses and edges expose.
    """
    weeks, width = eligible.shape[1], own_first_use.shape[1]
    before = np.pad(np.cumsum(eligible, axis=1), ((0, 0), (1, 0)))  # eligible weeks before each week

    def week(age: np.ndarray) -> np.ndarray:
        return weeks - np.ceil(age / 7).astype(np.int64)

    def as_counts(item: np.ndarray, a: np.ndarray, trials: np.ndarray, adopted: np.ndarray) -> TrialCounts:
        some, shape = trials != 0, (width, MOST_FOLLOWEES + 1)
        return TrialCounts._make(
            sp.csr_array((one[some] * 1.0, (item[some], a[some])), shape) for one in (trials, adopted)
        )

    total = as_counts(*np.zeros((4, 0), int))
    for rows in batches_by_cost(binarise(followees.edges) @ lengths(followees.first_use), _WORK):
        edges = followees.edges[rows]
        sizes = lengths(followees.first_use)[edges.indices]
        entry = ranges(followees.first_use.indptr[edges.indices], sizes)
        start = (week(np.minimum(followees.first_use.data[entry], np.repeat(edges.data, sizes))) + 1).clip(0)
        pair = np.repeat(row_of_entries(edges), sizes) * width + followees.first_use.indices[entry]
        # Sorted, the a-th exposure of a pair begins the weeks with a active followees, and the next one ends them.
        pair, start = np.divmod(np.sort(pair * (weeks + 1) + start), weeks + 1)
        end = np.where(np.diff(pair, append=-1) == 0, np.roll(start, -1), weeks)
        lasts = np.flatnonzero(end > start)
        a, start, end = rank_in_run(pair)[lasts] + 1, start[lasts], end[lasts]
        row, item = np.divmod(pair[lasts], width)
        adoption = week(values_at(own_first_use[rows], row, item))  # `weeks` if there was none
        trials = before[rows[row], np.clip(adoption + 1, start, end)] - before[rows[row], start]
        total = total.plus(as_counts(item, a.clip(max=MOST_FOLLOWEES), trials, (start <= adoption) & (adoption < end)))
    if not unexposed_too:
        return total

    row, item, adoption = row_of_entries(own_first_use), own_first_use.indices, week(own_first_use.data)
    spared = np.bincount(item, before[row, -1] - before[row, (adoption + 1).clip(0)], width)
    adopters = np.bincount(item, (adoption >= 0) & eligible[row, adoption.clip(0)], width)
    trials, adopted = before[:, -1].sum() - spared - total.trials.sum(axis=1), adopters - total.adoptions.sum(axis=1)
    return total.plus(
        as_counts(np.arange(core_size), np.zeros(core_size, int), trials[:core_size], adopted[:core_size])
    )


def fit_thresholds(counts: TrialCounts, shrinkage: float) -> np.ndarray:
    """Fit each hashtag's (alpha, beta), with a normal prior at the pooled fit. Shape (hashtags, 2)."""
    cells = counts.trials.tocoo()
    data = np.log1p(cells.col), cells.data, values_at(counts.adoptions, cells.row, cells.col)
    pooled = fit_logistic_lines(np.zeros(cells.nnz, int), 1, *data, np.zeros(2), _POOLED_PRECISION)[0]
    return fit_logistic_lines(cells.row, counts.trials.shape[0], *data, pooled, max(shrinkage, _LEAST_PRECISION))
