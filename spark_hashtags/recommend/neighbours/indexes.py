"""Nearest-neighbour indexes over one shard of users or hashtags, in plain NumPy, SciPy and Faiss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import find
from spark_hashtags.common.sparse import (
    DIGITS,
    Picks,
    batches_by_cost,
    binarise,
    capped,
    largest,
    largest_dense,
    lengths,
    row_of_entries,
)
from spark_hashtags.dimensions.patterns import distance_similarity, eros_similarity
from spark_hashtags.runtime import extras

EXACT_SUBJECTS, EXACT_EROS_SUBJECTS = 50_000, 10_000
MOST_USERS_A_HASHTAG = MOST_HASHTAGS_A_USER = 1_000  # in self-joins
_FEW_SUBJECTS = 1_000  # for which NumPy takes less time than loading Faiss
_WANTED_RECALL = 0.97
_LARGEST_PROBED_SHARE = 0.2  # past this, one matrix product over everything is quicker
_PROBE_QUERIES = 300
_WORK = 4_000_000


class Points(NamedTuple):
    """Some subjects' keys, with their vectors."""

    keys: np.ndarray
    vectors: Any  # a dense or sparse row for each key


class Neighbours(NamedTuple):
    """Each subject's neighbours, nearest first. Shape (subjects, k); a similarity of 0 marks an empty slot."""

    keys: np.ndarray
    similarity: np.ndarray

    @classmethod
    def none(cls, subjects: int, k: int) -> "Neighbours":
        return cls(np.zeros((subjects, k), np.int64), np.zeros((subjects, k)))

    @classmethod
    def best(cls, keys: np.ndarray, similarity: np.ndarray, k: int) -> "Neighbours":
        """Keep the k most similar of each row's candidates; ties go to the lowest key."""
        order = np.lexsort((keys, -similarity.round(DIGITS)))[:, :k]
        return cls(np.take_along_axis(keys, order, 1), np.take_along_axis(similarity.round(DIGITS), order, 1))

    @classmethod
    def stack(cls, parts: Sequence["Neighbours"]) -> "Neighbours":
        return cls._make(map(np.vstack, zip(*parts, strict=True)))

    def of(self, rows: np.ndarray) -> "Neighbours":
        return Neighbours(self.keys[rows], self.similarity[rows])

    def first(self, k: int) -> "Neighbours":
        return Neighbours(self.keys[:, :k], self.similarity[:, :k])

    def fill(self, rows: np.ndarray, picks: Picks, keys: np.ndarray) -> None:
        """Write the positive picks into these rows. `keys` has the key of each column of the picks."""
        picks = picks.where(picks.value > 0)
        slots = rows[picks.row], picks.rank
        self.keys[slots], self.similarity[slots] = keys[picks.column], picks.value


class Index(Protocol):
    """A searchable set of points."""

    def search(self, queries: Points, k: int) -> Neighbours:
        """Find each query's k nearest points. A subject is never its own neighbour."""


@dataclass(frozen=True)
class Geometry:
    """The similarity of patterns: Eros if there are weights, and otherwise 1 / (1 + Frobenius distance)."""

    eros_weights: np.ndarray | None = None

    def all_pairs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Compare every row of `left` with every row of `right`. Shape (left rows, right rows)."""
        if self.eros_weights is None:
            return distance_similarity(left, right)
        return eros_similarity(left.astype(float), right.astype(float), self.eros_weights)

    def paired(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Compare each row of `left` (n, d) with its own candidates in `right` (n, c, d). Shape (n, c)."""
        if self.eros_weights is None:
            gap = right - left[:, None]
            return 1 / (1 + np.sqrt(np.einsum("ncd,ncd->nc", gap, gap, dtype=float)))
        size = len(self.eros_weights)
        dots = np.einsum(
            "nkd,nckd->nck", left.reshape(-1, size, size), right.reshape(*right.shape[:2], size, size), dtype=float
        )
        return np.abs(dots) @ self.eros_weights

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        """Map patterns to points whose Euclidean neighbours are good candidates.

        For Eros, (a . b)^2 is the inner product of aa' and bb'.
        """
        if self.eros_weights is None:
            return np.ascontiguousarray(vectors, np.float32)
        size = len(self.eros_weights)
        row, column = np.triu_indices(size)
        axes = vectors.reshape(-1, size, size)[:, :3]
        weights = np.sqrt(self.eros_weights[:3, None] * np.where(row == column, 1, 2))
        return (axes[..., row] * axes[..., column] * weights.astype(np.float32)).reshape(len(vectors), -1)

    def candidates(self, k: int) -> int:
        """Say how many candidates to ask Faiss for.

        It is more than k, to drop the subject itself and to correct the order that single precision or `embed` gave.
        """
        return k + 5 if self.eros_weights is None else 8 * k


@dataclass(frozen=True)
class PlainIndex:
    """Exact search by brute force, a batch of queries at a time. It is the reference for the other indexes."""

    points: Points
    geometry: Geometry

    def search(self, queries: Points, k: int) -> Neighbours:
        found = Neighbours.none(len(queries.keys), k)
        for rows in batches_by_cost(np.full(len(queries.keys), len(self.points.keys)), _WORK):
            similarity = self.geometry.all_pairs(queries.vectors[rows], self.points.vectors)
            similarity[queries.keys[rows, None] == self.points.keys] = 0
            found.fill(rows, largest_dense(similarity, k), self.points.keys)
        return found


@dataclass(frozen=True)
class FaissIndex:
    """Faiss proposes candidates, and their true similarity ranks them."""

    points: Points
    geometry: Geometry
    index: Any

    def search(self, queries: Points, k: int) -> Neighbours:
        found, wide = Neighbours.none(len(queries.keys), k), self.geometry.candidates(k)
        if not len(queries.keys):
            return found
        candidates = self.index.search(self.geometry.embed(queries.vectors), wide)[1]
        for rows in batches_by_cost(np.full(len(queries.keys), wide * self.points.vectors.shape[1]), _WORK):
            keys = self.points.keys[candidates[rows]]
            similarity = self.geometry.paired(queries.vectors[rows], self.points.vectors[candidates[rows]])
            similarity[(candidates[rows] < 0) | (keys == queries.keys[rows, None])] = 0
            found.keys[rows], found.similarity[rows] = Neighbours.best(keys, similarity, k)
        return found


def pattern_index(
    points: Points, geometry: Geometry, k: int, seed: int, exact_up_to: int | None = None
) -> tuple[Index, float | None]:
    """Build an index over points with sorted keys. Return it with its recall at k, or None if it is exact."""
    size, eros = len(points.keys), geometry.eros_weights is not None
    exact_up_to = exact_up_to or (EXACT_EROS_SUBJECTS if eros else EXACT_SUBJECTS)
    exact = size <= exact_up_to
    if exact and (eros or size <= _FEW_SUBJECTS or not extras.has_faiss()):
        return PlainIndex(points, geometry), None
    faiss = extras.faiss(f"Finding neighbours by their patterns among over {exact_up_to:,} users or hashtags")
    embedded = geometry.embed(points.vectors)
    flat = faiss.IndexFlatL2(embedded.shape[1])
    flat.add(embedded)
    if exact:
        return FaissIndex(points, geometry, flat), None

    tuning, testing = np.array_split(np.random.default_rng(seed).permutation(size)[: 2 * _PROBE_QUERIES], 2)
    cells: Any = faiss.index_factory(embedded.shape[1], f"IVF{round(2 * size**0.5)},Flat")
    cells.cp.seed, cells.cp.niter = seed % 2**31, 8
    cells.cp.min_points_per_centroid, cells.cp.max_points_per_centroid = 1, 40
    cells.train(embedded)
    cells.add(embedded)
    reach = flat.search(embedded[tuning], k + 1)[0][:, -1:] * (1 + 1e-3) + 1e-5
    while (cells.search(embedded[tuning], k + 1)[0] <= reach).mean() < _WANTED_RECALL and cells.nprobe < cells.nlist:
        cells.nprobe = cells.nprobe * 5 // 4 + 1
    index = FaissIndex(points, geometry, cells if cells.nprobe <= _LARGEST_PROBED_SHARE * cells.nlist else flat)
    probes = Points(points.keys[testing], points.vectors[testing])
    return index, recall(index.search(probes, k), PlainIndex(points, geometry).search(probes, k))


def recall(found: Neighbours, true: Neighbours) -> float:
    """Return the share of the true neighbours that were found. One that is just as near counts as found."""
    hits = (found.similarity > 0) & (found.similarity >= true.similarity[:, -1:] - 1e-6)
    return float(hits.sum() / total) if (total := np.count_nonzero(true.similarity)) else 1.0


class CosineIndex:
    """Cosine search over users' sparse unit rows.

    Caps keep a viral hashtag or a hyperactive user from swamping the join.
    """

    def __init__(self, points: Points) -> None:
        self._keys = points.keys
        self._users = capped(sp.csr_array(capped(points.vectors, MOST_HASHTAGS_A_USER).T), MOST_USERS_A_HASHTAG)

    def search(self, queries: Points, k: int) -> Neighbours:
        found, vectors = Neighbours.none(len(queries.keys), k), capped(queries.vectors, MOST_HASHTAGS_A_USER)
        for rows in batches_by_cost(binarise(vectors) @ lengths(self._users), _WORK):
            similarity = vectors[rows] @ self._users
            similarity.data[similarity.indices == find(self._keys, queries.keys[rows])[row_of_entries(similarity)]] = 0
            found.fill(rows, largest(similarity, k), self._keys)
        return found
