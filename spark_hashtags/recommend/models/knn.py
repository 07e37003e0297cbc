"""Predict ratings by user or hashtag kNN: b_ui + sum s (r - b) / sum s, over the neighbours that have a rating.

Exterior models find neighbours by ratings, and interior ones by a pattern of the weekly dimensions.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame

from spark_hashtags.common.sparse import batches_by_cost, binarise, rank_in_run, values_at, with_values
from spark_hashtags.recommend.models.base import Model, Request, Scorer, State, Variant, grid
from spark_hashtags.recommend.models.biases import Biases
from spark_hashtags.recommend.models.exterior import Votes, votes_of_hashtags, votes_of_users
from spark_hashtags.recommend.neighbours.indexes import Neighbours
from spark_hashtags.recommend.neighbours.spaces import (
    USAGE,
    Neighbourhood,
    hashtag_neighbours,
    neighbourhoods,
    user_neighbours,
)
from spark_hashtags.recommend.neighbours.table import neighbour_rows
from spark_hashtags.recommend.reasons import counted, either, phrase
from spark_hashtags.recommend.scores import Explain, SparseScores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import NEIGHBOURS
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.warehouse.schema import Table

_NO_VOTE = "ranked by how much the core as a whole posts it"
_DENSE_CELLS = 16_000_000


def knn_variants(settings: ModelSettings) -> list[Variant]:
    return grid(
        denominator=("drop", "keep") if settings.denominator == "tuned" else (settings.denominator,),
        biases=("all", "used") if settings.biases == "tuned" else (settings.biases,),
    )


def _biases(snapshot: Snapshot) -> dict[str, Biases]:
    return snapshot.cached("biases", lambda: {kind: Biases.of(snapshot.vocabulary, kind) for kind in ("all", "used")})


class UserKnnState(NamedTuple):
    """All that user kNN needs to score one block."""

    neighbourhood: Neighbourhood
    biases: dict[str, Biases]  # by kind
    k: int


class HashtagKnnState(NamedTuple):
    """All that hashtag kNN needs; it is the same in every block."""

    neighbours: Neighbours
    voters: sp.csr_array | None  # [j, i] = s_ij where j is a neighbour of i; interior models only
    biases: dict[str, Biases]  # by kind
    names: pa.Array
    k: int


def _predict(
    ratings: sp.csr_array,
    biases: Biases,
    weigh: Callable[[np.ndarray], sp.csr_array],
    residuals: np.ndarray,
    variant: Variant,
    explain: Explain,
) -> SparseScores:
    """Add the neighbours' residuals to the baseline.

    `weigh` turns a value for each rating into the sum of s times that value for each (user, hashtag).
    """
    if variant["denominator"] == "drop":
        personal = weigh(residuals)
    else:
        both = weigh(residuals + 1j)  # one product gives the numerator and, as its imaginary part, the denominator
        personal = with_values(both, both.data.real / both.data.imag)
    return SparseScores(personal, biases.hashtags, np.ones(ratings.shape[0]), biases.of_users(ratings), explain)


class _Knn(Model[State]):
    side: str
    tables = (NEIGHBOURS,)

    def __init__(self, space: str) -> None:
        self.space = space
        self.name = f"knn-{self.side}" if space == USAGE else f"knn-{self.side}-{space}"
        self.patterns = None if space == USAGE else self.side

    def variants(self, settings: ModelSettings) -> list[Variant]:
        return knn_variants(settings)

    def extra_rows(self, snapshot: Snapshot, request: Request) -> dict[Table, DataFrame]:
        return {NEIGHBOURS: neighbour_rows(snapshot, self.side, self.space)}


def rating_neighbourhoods(snapshot: Snapshot, space: str) -> Blocks[Neighbourhood]:
    """Bring each block the ratings of its users' neighbours in one space."""
    return snapshot.cached(
        ("neighbourhoods", space),
        lambda: neighbourhoods(snapshot, user_neighbours(snapshot, space), lambda users: users.ratings),
    )


class UserKnn(_Knn[UserKnnState]):
    """Predicts a user's rating of a hashtag from similar users' ratings of it."""

    side = "user"

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[UserKnnState]:
        common = (snapshot.in_every_block(value) for value in (_biases(snapshot), snapshot.settings.neighbours))
        return rating_neighbourhoods(snapshot, self.space).map(UserKnnState, *common)

    def score(self, users: Users, state: UserKnnState) -> Scorer:
        neighbourhood, biases, k = state
        residuals = cache(lambda kind: biases[kind].residuals(neighbourhood.rows).data)
        votes = lru_cache(1)(lambda rows: votes_of_users(neighbourhood, np.array(rows), k))
        likeness = "hashtags" if self.space == USAGE else f"weekly profiles ({self.space})"

        def score(rows: np.ndarray, variant: Variant) -> SparseScores:
            ratings = users.ratings[rows]

            def weigh(values: np.ndarray, by_similarity: bool = True) -> sp.csr_array:
                if self.space == USAGE:
                    cast: Votes = votes(tuple(rows))
                    return cast.summed(values[cast.entry] * (cast.similarity if by_similarity else 1), ratings.shape)
                weights = neighbourhood.weights(rows)
                others = sp.csr_array(
                    (values, neighbourhood.rows.indices, neighbourhood.rows.indptr), neighbourhood.rows.shape
                )
                return (weights if by_similarity else binarise(weights)) @ others

            def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
                count = values_at(weigh(np.ones(neighbourhood.rows.nnz), by_similarity=False), row, items)
                return either(
                    count > 0, phrase("posted by ", counted(count, "user"), f" with similar {likeness}"), _NO_VOTE
                )

            return _predict(ratings, biases[variant["biases"]], weigh, residuals(variant["biases"]), variant, explain)

        return Scorer(users, users.in_core, score)


class HashtagKnn(_Knn[HashtagKnnState]):
    """Predicts a user's rating of a hashtag from their ratings of similar hashtags."""

    side = "hashtag"

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[HashtagKnnState]:
        found, k = hashtag_neighbours(snapshot, self.space), snapshot.settings.neighbours
        voters = None if self.space == USAGE else _voters(found, len(snapshot.vocabulary))
        return snapshot.in_every_block(HashtagKnnState(found, voters, _biases(snapshot), snapshot.vocabulary.names, k))

    def score(self, users: Users, state: HashtagKnnState) -> Scorer:
        return Scorer(users, users.in_core, self.sparse_scores(users, state))

    def sparse_scores(self, users: Users, state: HashtagKnnState) -> Callable[[np.ndarray, Variant], SparseScores]:
        neighbours, voters, biases, names, k = state
        votes = lru_cache(1)(lambda rows: votes_of_hashtags(users.ratings[np.array(rows)], neighbours, k))
        likeness = "has the same users as #" if self.space == USAGE else f"has a weekly profile ({self.space}) like #"

        def score(rows: np.ndarray, variant: Variant) -> SparseScores:
            ratings, chosen = users.ratings[rows], biases[variant["biases"]]

            def weigh(values: np.ndarray) -> sp.csr_array:
                if voters is not None:
                    return with_values(ratings, values) @ voters
                cast: Votes = votes(tuple(rows))
                return cast.summed(values[cast.entry] * cast.similarity, ratings.shape)

            def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
                if voters is not None:
                    nearest = _nearest_rated(ratings, neighbours, row, items)
                else:
                    cast: Votes = votes(tuple(rows))
                    first = rank_in_run(cast.row * ratings.shape[1] + cast.item) == 0
                    nearest = (
                        values_at(cast.summed(first * (ratings.indices[cast.entry] + 1), ratings.shape), row, items) - 1
                    )
                return either(
                    nearest >= 0, phrase(likeness, names.take(nearest.clip(0)), ", which this user posts"), _NO_VOTE
                )

            return _predict(ratings, chosen, weigh, chosen.residuals(ratings).data, variant, explain)

        return score


def _voters(found: Neighbours, size: int) -> sp.csr_array:
    item, rank = np.nonzero(found.similarity)
    return sp.csr_array((found.similarity[item, rank], (found.keys[item, rank], item)), (size, size))


def _nearest_rated(ratings: sp.csr_array, found: Neighbours, row: np.ndarray, items: np.ndarray) -> np.ndarray:
    """For each (row, item), sorted by row, find the item's nearest neighbour that the user rated, or -1."""
    nearest, core = np.full(len(row), -1), len(found.keys)
    for rows in batches_by_cost(np.full(ratings.shape[0], core), _DENSE_CELLS):
        rated = np.zeros((len(rows), core), bool)
        rated[ratings[rows].nonzero()] = True
        part = slice(*np.searchsorted(row, [rows[0], rows[-1] + 1]))
        candidates = found.keys[items[part]]
        hits = rated[row[part, None] - rows[0], candidates] & (found.similarity[items[part]] > 0)
        nearest[part] = np.where(hits.any(axis=1), candidates[np.arange(len(hits)), hits.argmax(axis=1)], -1)
    return nearest
