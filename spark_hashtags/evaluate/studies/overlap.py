"""The paper's third experiment: do interior and exterior kNN choose the same neighbours?

A subject has one set of interior neighbours, and a set of exterior ones for each of its ratings. Its overlap is the
largest Jaccard index between the one and any of the others. `shuffled` gives each subject another's interior
neighbours, which shows how much overlap is chance.
"""

from collections.abc import Iterator
from datetime import timedelta
from functools import reduce
from itertools import chain
from operator import getitem
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import find
from spark_hashtags.common.sparse import rank_in_run, row_of_entries, values_at
from spark_hashtags.dimensions.patterns import PATTERNS
from spark_hashtags.evaluate.intervals import mean_interval
from spark_hashtags.evaluate.snapshots import report_notes, sampled_snapshot
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.recommend.models.exterior import Votes, votes_of_hashtags, votes_of_users
from spark_hashtags.recommend.models.knn import rating_neighbourhoods
from spark_hashtags.recommend.neighbours.indexes import Neighbours
from spark_hashtags.recommend.neighbours.spaces import (
    USAGE,
    Neighbourhood,
    hashtag_neighbours,
    hashtag_vectors,
    neighbour_keys,
    user_neighbours,
    user_vectors,
)
from spark_hashtags.recommend.results import require_data
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.scratch import Shared

TOP_PERCENTS = (5, 10, 25, 50)
_SPACES = (*PATTERNS, "shuffled")


class _Overlaps(NamedTuple):
    values: np.ndarray  # subjects x _SPACES
    means: np.ndarray  # subjects x dimensions
    dimensions: list[str]


def largest_jaccard(sets: np.ndarray, subject: np.ndarray, exterior: np.ndarray, interior: Neighbours) -> np.ndarray:
    """Return each subject's largest Jaccard index between its interior and exterior sets.

    Shape (subjects,). `sets`, `subject` and `exterior` have an entry for each member of each exterior set, set by set.
    """
    starts, largest = np.flatnonzero(rank_in_run(sets) == 0), np.zeros(len(interior.keys))
    shared = ((interior.keys[subject] == exterior[:, None]) & (interior.similarity[subject] > 0)).any(axis=1)
    common, owner = np.add.reduceat(shared.astype(int), starts), subject[starts]
    sizes = np.diff(starts, append=len(sets)) + np.count_nonzero(interior.similarity, axis=1)[owner]
    np.maximum.at(largest, owner, common / (sizes - common))
    return largest


def _for_own_ratings(votes: Votes, ratings: sp.csr_array) -> tuple[np.ndarray, Votes]:
    rated = values_at(ratings, votes.row, votes.item) > 0
    return (votes.row * ratings.shape[1] + votes.item)[rated], Votes._make(column[rated] for column in votes)


def _with_shuffled(interior: list[Neighbours], seed: int) -> list[Neighbours]:
    dwt = interior[PATTERNS.index("dwt")]
    return [*interior, dwt.of(np.random.default_rng(seed).permutation(len(dwt.keys)))]


def _of_users(snapshot: Snapshot) -> _Overlaps:
    evaluated, k = (
        snapshot.users.map(lambda users: users.served[users.in_core[users.served]]),
        snapshot.settings.neighbours,
    )
    keys = np.concatenate(snapshot.users.map(lambda users, rows: users.keys[rows], evaluated).collect())
    found = (user_neighbours(snapshot, space).map(Neighbours.of, evaluated) for space in PATTERNS)
    interior = Shared(
        (keys, _with_shuffled([Neighbours.stack(one.collect()) for one in found], snapshot.settings.seed))
    )

    def of_block(users: Users, pools: Neighbours, neighbourhood: Neighbourhood) -> Iterator[np.ndarray]:
        voter = neighbour_keys(pools)[row_of_entries(neighbourhood.rows)]
        for rows in users.chunks(users.served[users.in_core[users.served]]):
            sets, votes = _for_own_ratings(votes_of_users(neighbourhood, rows, k), users.ratings[rows])
            own = find(interior.value[0], users.keys[rows])
            yield np.column_stack(
                [largest_jaccard(sets, votes.row, voter[votes.entry], one.of(own)) for one in interior.value[1]]
            )

    blocks = snapshot.users.map(of_block, user_neighbours(snapshot, USAGE), rating_neighbourhoods(snapshot, USAGE))
    values = chain.from_iterable(blocks.map(lambda parts: [*parts]).stream())
    means = np.vstack(user_vectors(snapshot, "mean")[0].map(getitem, evaluated).collect())
    return _Overlaps(
        np.vstack([np.zeros((0, len(_SPACES))), *values]),
        means,
        snapshot.sources.user_patterns(snapshot.as_of).head(1)[0].dimensions,
    )


def _of_hashtags(snapshot: Snapshot) -> _Overlaps:
    interior = _with_shuffled([hashtag_neighbours(snapshot, space) for space in PATTERNS], snapshot.settings.seed)
    shared, k = Shared((hashtag_neighbours(snapshot, USAGE), interior)), snapshot.settings.neighbours

    def of_block(users: Users) -> Iterator[np.ndarray]:
        for rows in users.chunks(np.flatnonzero(users.in_core)):
            ratings = users.ratings[rows]
            sets, votes = _for_own_ratings(votes_of_hashtags(ratings, shared.value[0], k), ratings)
            yield np.column_stack(
                [largest_jaccard(sets, votes.item, ratings.indices[votes.entry], one) for one in shared.value[1]]
            )

    dimensions = snapshot.sources.hashtag_patterns(snapshot.as_of).head(1)[0].dimensions
    nothing = np.zeros((snapshot.vocabulary.core_size, len(_SPACES)))
    largest = snapshot.users.map(lambda users: reduce(np.maximum, of_block(users), nothing)).reduce(np.maximum)
    return _Overlaps(largest, hashtag_vectors(snapshot, "mean")[0], dimensions)


def _figures(side: str, found: _Overlaps, seed: int) -> Iterator[Metric]:
    groups = {("all", 100): np.arange(len(found.values))}
    for dimension, means in zip(found.dimensions, found.means.T, strict=True):
        order = np.argsort(-means, kind="stable")
        groups |= {(dimension, percent): order[: -(-len(order) * percent // 100)] for percent in TOP_PERCENTS}
    for (dimension, percent), rows in groups.items() if len(found.values) else ():
        setting = {"dimension": dimension, "top_percent": percent}
        for space, (mean, low, high) in zip(_SPACES, mean_interval(found.values[rows], seed), strict=True):
            yield Metric(f"knn-{side}-{space}", "jaccard", mean, low, high, setting=setting, cases=len(rows))


def run(archive: Archive) -> list[Metric]:
    snapshot = sampled_snapshot(archive, archive.as_of, ())
    require_data(snapshot, (), core=True)
    figures = [
        *_figures("user", _of_users(snapshot), snapshot.settings.seed),
        *_figures("hashtag", _of_hashtags(snapshot), snapshot.settings.seed),
    ]
    report_notes(archive, snapshot)
    return figures


STUDY = Study(
    "overlap",
    "the largest Jaccard index between a subject's interior neighbours and any set of its exterior ones",
    run,
    headline=lambda figure: figure.setting["dimension"] == "all",
    settings=(ModelSettings,),
    cases="users or hashtags",
    test_window=lambda _: timedelta(0),
)
