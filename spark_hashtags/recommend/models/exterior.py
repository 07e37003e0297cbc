"""Exterior kNN chooses its neighbours anew for each prediction, from a pool of the nearest."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import ranges
from spark_hashtags.recommend.neighbours.indexes import Neighbours
from spark_hashtags.recommend.neighbours.spaces import Neighbourhood
from spark_hashtags.recommend.sparse import lengths, rank_in_run, row_of_entries


class Votes(NamedTuple):
    """The ratings that predict each (row, tag), sorted by that pair and then most similar first."""

    row: np.ndarray
    tag: np.ndarray
    entry: np.ndarray  # the rating's place in its matrix's `data`
    similarity: np.ndarray

    def summed(self, values: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
        starts = np.flatnonzero(rank_in_run(self.row * shape[1] + self.tag) == 0)
        return sp.csr_array((np.add.reduceat(values, starts), (self.row[starts], self.tag[starts])), shape)


def _first_of_each_pair(votes: Votes, width: int, k: int) -> Votes:
    """`votes` come most similar first, and a stable sort keeps them so."""
    pair = votes.row * width + votes.tag
    order = np.argsort(pair, kind="stable")
    kept = order[rank_in_run(pair[order]) < k]
    return Votes._make(column[kept] for column in votes)


def votes_of_users(neighbourhood: Neighbourhood, rows: np.ndarray, k: int) -> Votes:
    """For each hashtag, the k nearest users who posted it. Entries are of `circle.rows`."""
    row, place = np.nonzero(neighbourhood.similarity[rows])
    member = neighbourhood.member[rows[row], place]
    sizes = lengths(neighbourhood.rows)[member]
    entry = ranges(neighbourhood.rows.indptr[member], sizes)
    similarity = np.repeat(neighbourhood.similarity[rows[row], place], sizes)
    return _first_of_each_pair(
        Votes(np.repeat(row, sizes), neighbourhood.rows.indices[entry], entry, similarity),
        neighbourhood.rows.shape[1],
        k,
    )


def votes_of_hashtags(ratings: sp.csr_array, pools: Neighbours, k: int) -> Votes:
    """For each hashtag, the user's k nearest to it, among those of the user's hashtags that have it in their pool."""
    entry, place = np.nonzero(pools.similarity[ratings.indices])
    source = ratings.indices[entry]
    votes = Votes(row_of_entries(ratings)[entry], pools.keys[source, place], entry, pools.similarity[source, place])
    order = np.argsort(-votes.similarity, kind="stable")
    return _first_of_each_pair(Votes._make(column[order] for column in votes), ratings.shape[1], k)
