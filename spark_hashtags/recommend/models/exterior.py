"""Exterior kNN chooses its neighbours anew for each prediction, from a pool of the nearest."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import ranges
from spark_hashtags.common.sparse import lengths, rank_in_run, row_of_entries
from spark_hashtags.recommend.neighbours.indexes import Neighbours
from spark_hashtags.recommend.neighbours.spaces import Neighbourhood


class Votes(NamedTuple):
    """The ratings that predict each (row, item), sorted by that pair and then most similar first. Shape (votes,)."""

    row: np.ndarray
    item: np.ndarray
    entry: np.ndarray  # the rating's position in its matrix's `data`
    similarity: np.ndarray

    def summed(self, values: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
        """Sum a value for each vote over each (row, item) pair."""
        starts = np.flatnonzero(rank_in_run(self.row * shape[1] + self.item) == 0)
        return sp.csr_array((np.add.reduceat(values, starts), (self.row[starts], self.item[starts])), shape)


def _first_of_each_pair(votes: Votes, width: int, k: int) -> Votes:
    """Keep each pair's first k votes. They come most similar first, and a stable sort keeps them so."""
    pair = votes.row * width + votes.item
    order = np.argsort(pair, kind="stable")
    kept = order[rank_in_run(pair[order]) < k]
    return Votes._make(column[kept] for column in votes)


def votes_of_users(neighbourhood: Neighbourhood, rows: np.ndarray, k: int) -> Votes:
    """For each hashtag, find the k nearest users who posted it. Entries index `neighbourhood.rows`."""
    row, rank = np.nonzero(neighbourhood.similarity[rows])
    member = neighbourhood.member[rows[row], rank]
    sizes = lengths(neighbourhood.rows)[member]
    entry = ranges(neighbourhood.rows.indptr[member], sizes)
    similarity = np.repeat(neighbourhood.similarity[rows[row], rank], sizes)
    return _first_of_each_pair(
        Votes(np.repeat(row, sizes), neighbourhood.rows.indices[entry], entry, similarity),
        neighbourhood.rows.shape[1],
        k,
    )


def votes_of_hashtags(ratings: sp.csr_array, pools: Neighbours, k: int) -> Votes:
    """For each hashtag, find the k nearest of the user's hashtags that have it in their pool."""
    entry, rank = np.nonzero(pools.similarity[ratings.indices])
    source = ratings.indices[entry]
    votes = Votes(row_of_entries(ratings)[entry], pools.keys[source, rank], entry, pools.similarity[source, rank])
    order = np.argsort(-votes.similarity, kind="stable")
    return _first_of_each_pair(Votes._make(column[order] for column in votes), ratings.shape[1], k)
