"""Find the neighbours of a snapshot's users and hashtags. A "space" is the name of a pattern, or USAGE."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.arrays import find, ratio
from spark_hashtags.common.columns import key
from spark_hashtags.common.sparse import capped, largest, lengths, row_of_entries, unit_rows
from spark_hashtags.recommend.neighbours.indexes import (
    MOST_HASHTAGS_A_USER,
    CosineIndex,
    Geometry,
    Neighbours,
    Points,
    pattern_index,
)
from spark_hashtags.recommend.neighbours.search import Build, nearest
from spark_hashtags.recommend.routing import fetch, scatter_by_key
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.arrow import matrix
from spark_hashtags.runtime.blocks import Blocks, distribute
from spark_hashtags.runtime.scratch import Shared

USAGE = "usage"
POOL = 5  # exterior kNN chooses each prediction's k neighbours from this many times k nearest
_HASHTAGS_A_TASK = 5_000


class Neighbourhood(NamedTuple):
    """The neighbours of a block's users, with those neighbours' rows.

    `rows` has shape (distinct neighbours, hashtags).
    """

    member: np.ndarray  # users x k: a row of `rows`
    similarity: np.ndarray
    rows: sp.csr_array

    def weights(self, users: np.ndarray, k: int | None = None) -> sp.csr_array:
        """Return the similarities of these users' first k neighbours. Shape (users, distinct neighbours)."""
        similarity = self.similarity[users, :k]
        row, rank = np.nonzero(similarity)
        return sp.csr_array(
            (similarity[row, rank], (row, self.member[users[row], rank])), (len(users), self.rows.shape[0])
        )


def _layout(patterns: DataFrame, space: str) -> tuple[int, Geometry]:
    width, weights = patterns.select(F.size(space), "eros_weights").head(1)[0]
    return width, Geometry(np.array(weights) if space == "pca" else None)


def user_vectors(snapshot: Snapshot, space: str) -> tuple[Blocks[np.ndarray], Geometry]:
    """Return each user's pattern, or zeros for one who has none. Shape (users, width) in each block."""

    def make() -> tuple[Blocks[np.ndarray], Geometry]:
        patterns = snapshot.sources.user_patterns(snapshot.as_of)
        width, geometry = _layout(patterns, space)
        rows = scatter_by_key(patterns.select(key("user_id").alias("key"), space), snapshot.blocks)

        def aligned(users: Users, table: pa.Table) -> np.ndarray:
            return _aligned(matrix(table[space], width), find(users.keys, table["key"].to_numpy()), len(users.keys))

        return snapshot.users.map(aligned, rows).checkpoint(), geometry

    return snapshot.cached(("user vectors", space), make)


def hashtag_vectors(snapshot: Snapshot, space: str) -> tuple[np.ndarray, Geometry]:
    """Return the pattern of each hashtag of the core. Shape (core hashtags, width)."""

    def make() -> tuple[np.ndarray, Geometry]:
        patterns, size = snapshot.sources.hashtag_patterns(snapshot.as_of), snapshot.vocabulary.core_size
        width, geometry = _layout(patterns, space)
        rows = snapshot.with_item_index(patterns).where(F.col("item") < size).select("item", space).toArrow()
        return _aligned(matrix(rows[space], width), rows["item"].to_numpy(), size), geometry

    return snapshot.cached(("hashtag vectors", space), make)


def _aligned(vectors: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    aligned = np.zeros((size, vectors.shape[1]), np.float32)
    aligned[rows[rows >= 0]] = vectors[rows >= 0]
    return aligned


def user_neighbours(snapshot: Snapshot, space: str) -> Blocks[Neighbours]:
    """Find the neighbours of each served user of the core, among the core's users."""

    def make() -> Blocks[Neighbours]:
        k = snapshot.settings.neighbours
        if space == USAGE:
            return cosine_neighbours(snapshot, lambda users: users.ratings, POOL * k)
        vectors, geometry = user_vectors(snapshot, space)
        blocks = snapshot.users.map(lambda users, own: (users, own, users.in_core), vectors)
        build = partial(pattern_index, geometry=geometry, k=k, seed=snapshot.settings.seed)
        return _among_users(snapshot, blocks, snapshot.vocabulary.users_in_core, build, k, space)

    return snapshot.cached(("user neighbours", space), make)


def cosine_neighbours(snapshot: Snapshot, rows: Callable[[Users], sp.csr_array], k: int) -> Blocks[Neighbours]:
    """Find each served user's k nearest users, by the cosine between their `rows`."""
    blocks = snapshot.users.map(lambda users: (users, vectors := unit_rows(rows(users)), lengths(vectors) > 0))
    return _among_users(snapshot, blocks, snapshot.user_count, lambda points: (CosineIndex(points), None), k, USAGE)


def _among_users(
    snapshot: Snapshot, blocks: Blocks[tuple], size: int, build: Build, k: int, space: str
) -> Blocks[Neighbours]:
    """Run a search among users. `blocks` holds (users, their vectors, a mask of those who take part)."""

    def points(block: tuple, askers: bool) -> Points:
        users, vectors, takes_part = block
        rows = users.served[takes_part[users.served]] if askers else np.flatnonzero(takes_part)
        return Points(users.keys[rows], vectors[rows])

    def for_every_user(block: tuple, found: Neighbours) -> Neighbours:
        users, _, takes_part = block
        every, rows = Neighbours.none(len(users.keys), k), users.served[takes_part[users.served]]
        every.keys[rows], every.similarity[rows] = found
        return every

    askers, everyone = (blocks.map(partial(points, askers=flag)) for flag in (True, False))
    found, recall = nearest(askers, everyone, size, build, k)
    if recall is not None:
        snapshot.recall["user", space] = recall
    return blocks.map(for_every_user, found).checkpoint()


def neighbour_keys(found: Neighbours) -> np.ndarray:
    """Return the sorted distinct keys of all neighbours, which index a neighbourhood's `rows`."""
    return np.unique(found.keys[found.similarity > 0])


def neighbourhoods(
    snapshot: Snapshot, neighbours: Blocks[Neighbours], rows: Callable[[Users], sp.csr_array]
) -> Blocks[Neighbourhood]:
    """Bring each block the rows of its users' neighbours."""
    fetched = fetch(neighbours.map(neighbour_keys), snapshot.users.map(lambda users: (users.keys, rows(users))))
    return neighbours.map(
        lambda found, theirs: Neighbourhood(find(neighbour_keys(found), found.keys), found.similarity, theirs), fetched
    ).checkpoint()


def hashtag_neighbours(snapshot: Snapshot, space: str) -> Neighbours:
    """Find the neighbours of each hashtag of the core, among the core's. Their keys are item indices."""

    def make() -> Neighbours:
        size, k = snapshot.vocabulary.core_size, snapshot.settings.neighbours
        tasks = np.array_split(np.arange(size), -(-size // _HASHTAGS_A_TASK))
        if space == USAGE:
            parts = _used_together(snapshot, tasks, POOL * k).collect()
        else:
            vectors, geometry = hashtag_vectors(snapshot, space)
            points = distribute(snapshot.spark, [Points(items, vectors[items]) for items in tasks])
            found, recall = nearest(
                points, points, size, partial(pattern_index, geometry=geometry, k=k, seed=snapshot.settings.seed), k
            )
            parts = found.collect()
            if recall is not None:
                snapshot.recall["hashtag", space] = recall
        return Neighbours.stack(parts)

    return snapshot.cached(("hashtag neighbours", space), make)


def _used_together(snapshot: Snapshot, tasks: list[np.ndarray], k: int) -> Blocks[Neighbours]:
    """Find neighbours by the cosine between columns of the ratings R. Each task sums its own rows of R'R."""
    squares = snapshot.total(lambda users: users.ratings.power(2).sum(axis=0))
    inverse_norms = Shared(ratio(np.ones(len(squares)), np.sqrt(squares), 0))

    def strips(users: Users) -> Iterator[tuple[int, tuple[np.ndarray, sp.csr_array]]]:
        ratings = sp.csr_array(capped(users.ratings, MOST_HASHTAGS_A_USER) * inverse_norms.value)
        columns = sp.csr_array(ratings.T)
        return ((task, (items, columns[items] @ ratings)) for task, items in enumerate(tasks))

    def best(received: list[tuple[np.ndarray, sp.csr_array]]) -> Neighbours:
        items, cosines = received[0][0], sum((strip for _, strip in received[1:]), received[0][1])
        cosines.data[cosines.indices == items[row_of_entries(cosines)]] = 0
        found = Neighbours.none(len(items), k)
        found.fill(np.arange(len(items)), largest(cosines, k), np.arange(cosines.shape[1]))
        return found

    return snapshot.users.map(strips).shuffle(len(tasks)).map(best)
