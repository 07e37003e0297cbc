"""Two strong baselines, BLL and TIFU-KNN, which go by what a user posted lately."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import ClassVar

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.sparse import binarise, capped, scale_rows, unit_rows, values_at
from spark_hashtags.recommend.models.base import Model, Scorer, Variant, grid
from spark_hashtags.recommend.models.popularity import HALF_LIVES, Popularity, fit_popularity
from spark_hashtags.recommend.neighbours.spaces import Neighbourhood, cosine_neighbours, neighbourhoods
from spark_hashtags.recommend.reasons import counted, either, phrase
from spark_hashtags.recommend.scores import Explain, HashtagPrior, Scores, SparseScores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks, gathered

_AN_HOUR = 1 / 24  # added to ages, since the power law is infinite at 0
_TIFU_HASHTAGS = 300


def _own_use_or(users: Users, last_use: Callable[[], sp.csr_array], rows: np.ndarray, otherwise: Explain) -> Explain:
    def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
        uses, age = (values_at(matrix[rows], row, items) for matrix in (users.uses, last_use()))
        own = phrase("posted it ", counted(uses, "time"), ", last within ", counted(np.ceil(age), "day"))
        return either(uses > 0, own, otherwise(row, items))

    return explain


def bll_scorer(users: Users, popularity: Popularity) -> Scorer:
    """Score by each user's normalised base-level activation, plus a weight times overall popularity."""
    prior, last_use = popularity.priors[HALF_LIVES[0]], cache(users.last_use)

    @cache
    def activation(decay: float) -> sp.csr_array:
        levels = users.summed((users.ages + _AN_HOUR) ** -decay)
        return scale_rows(levels, ratio(np.ones(levels.shape[0]), levels.sum(axis=1), 0))

    def score(rows: np.ndarray, variant: Variant) -> Scores:
        scale = np.full(len(rows), variant["crowd"] / max(prior.values.sum(), 1e-300))
        explain = _own_use_or(users, last_use, rows, popularity.explain)
        return SparseScores(activation(variant["decay"])[rows], prior, scale, np.zeros(len(rows)), explain)

    return Scorer(users, users.has_history, score)


class Bll(Model[Popularity]):
    """Base-level learning (Kowald et al. 2017), in which a use fades as a power of its age.

    Overall popularity stands in for the followees' use, and the variant's `crowd` is its weight.
    """

    name = "bll"
    needs_core: ClassVar[bool] = False

    def variants(self, settings: ModelSettings) -> list[Variant]:
        return grid(decay=(1.0, 0.5, 1.7), crowd=(1.0, 0.3, 3.0))

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[Popularity]:
        return fit_popularity(snapshot)

    def score(self, users: Users, state: Popularity) -> Scorer:
        return bll_scorer(users, state)


def tifu_rows(users: Users, half_life: float) -> sp.csr_array:
    """Return unit rows of the square roots of the time-decayed counts. Shape (users, hashtags)."""
    return unit_rows(capped(users.decayed(half_life).sqrt(), _TIFU_HASHTAGS))


class TifuKnn(Model[dict[float, Neighbourhood]]):
    """After Hu et al. 2020: a user's time-decayed frequencies, mixed with the mean of the nearest users'."""

    name = "tifu-knn"
    needs_core: ClassVar[bool] = False

    def variants(self, settings: ModelSettings) -> list[Variant]:
        return grid(half_life=(14, 60), k=(150, 30), own=(0.15, 0.5))

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[dict[float, Neighbourhood]]:
        """The state is each user's neighbours, by half-life."""
        k, by_half_life = max(variant["k"] for variant in variants), {}
        for half_life in {variant["half_life"] for variant in variants}:
            rows = partial(tifu_rows, half_life=half_life)
            by_half_life[half_life] = neighbourhoods(snapshot, cosine_neighbours(snapshot, rows, k), rows)
        return gathered(by_half_life)

    def score(self, users: Users, state: dict[float, Neighbourhood]) -> Scorer:
        return _tifu_scorer(users, state)


def _tifu_scorer(users: Users, by_half_life: dict[float, Neighbourhood]) -> Scorer:
    own, last_use = cache(partial(tifu_rows, users)), cache(users.last_use)
    posted = cache(lambda half_life: binarise(by_half_life[half_life].rows))
    no_prior = HashtagPrior.of(np.zeros(users.uses.shape[1]), 0)

    def score(rows: np.ndarray, variant: Variant) -> Scores:
        half_life, k, share = variant["half_life"], variant["k"], variant["own"]
        nearest = binarise(by_half_life[half_life].weights(rows, k))

        def others(row: np.ndarray, items: np.ndarray) -> pa.Array:
            count = values_at(nearest @ posted(half_life), row, items)
            return phrase("posted by ", counted(count, "user"), f" among the {k} with the most similar recent hashtags")

        mixed = share * own(half_life)[rows] + (1 - share) / k * (nearest @ by_half_life[half_life].rows)
        return SparseScores.of(mixed, no_prior, _own_use_or(users, last_use, rows, others))

    return Scorer(users, users.has_history, score)
