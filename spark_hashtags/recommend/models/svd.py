"""Biased SVD, and the eight variants in which a pattern stands in for the user's or the hashtag's factors."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark import RDD

from spark_hashtags.dimensions.patterns import PATTERNS
from spark_hashtags.recommend.models.base import Model, Scorer, Variant
from spark_hashtags.recommend.models.descent import Pull, Side, descend, epoch
from spark_hashtags.recommend.neighbours.spaces import hashtag_vectors, user_vectors
from spark_hashtags.recommend.reasons import phrase
from spark_hashtags.recommend.scores import FactorScores
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.lineage import Iteration

START_SPREAD = 0.1


class _Block(NamedTuple):
    ratings: sp.csr_array  # users x the core's hashtags
    users: dict[str, Side]  # by model
    pulls: dict[str, Pull]


class Svd(Model):
    def __init__(self, side: str | None = None, space: str = "") -> None:
        self.name, self.patterns, self.space = f"svd-{side}-{space}" if side else "svd", side, space

    def fit(self, past: Snapshot, variants: Sequence[Variant]) -> RDD[Scorer]:
        blocks, hashtags = past.shared("svd", lambda: _train(past))
        name, mean, shared = self.name, _mean_rating(past), past.broadcast(hashtags[self.name])
        basis = f"the {self.patterns}'s weekly profile ({self.space})" if self.patterns else "latent factors"

        def scorer(both: tuple[Users, _Block]) -> Scorer:
            users, mine, theirs = both[0], both[1].users[name], shared.value
            columns = np.column_stack([theirs.factors, theirs.bias, np.ones(len(theirs.bias))])

            def score(rows: np.ndarray, variant: Variant) -> FactorScores:
                own = np.column_stack([mine.factors[rows], np.ones(len(rows)), mean + mine.bias[rows]])

                def explain(row: np.ndarray, tags: np.ndarray) -> pa.Array:
                    rating = np.einsum("nd,nd->n", own[row], columns[tags]).round(2)
                    return phrase("a rating of ", rating, f" is predicted from {basis} and how often its users post it")

                return FactorScores(own, columns, users.uses.shape[1], explain)

            return Scorer(users, users.in_core, score)

        return past.users.zip(blocks).map(scorer)


SVD_MODELS = (Svd(), *(Svd(side, space) for space in PATTERNS for side in ("user", "hashtag")))


def _mean_rating(past: Snapshot) -> float:
    return past.vocabulary.core_ratings.sum() / past.vocabulary.core_users.sum()


def _train(past: Snapshot) -> tuple[RDD[_Block], dict[str, Side]]:
    """All the variants that the run wants, together, since an epoch is a Spark job however little it does."""
    core, mean = past.vocabulary.core_size, _mean_rating(past)
    blocks, hashtags = past.users.map(lambda users: _Block(users.ratings[:, :core], {}, {})), {}
    for model in SVD_MODELS:
        if model.name in past.models:
            users, hashtags[model.name] = _start(past, model)
            blocks = blocks.zip(users).map(partial(_with_users, model.name))
    states = Iteration(blocks, past.sources.scratch)
    for _ in range(past.settings.epochs):
        pulls = states.step(
            partial(_epoch, mean, hashtags), lambda state: state.map(lambda block: block.pulls).reduce(_added)
        )
        hashtags = {name: descend(side, pulls[name]) for name, side in hashtags.items()}
    return past.keep(states.current), hashtags


def _start(past: Snapshot, model: Svd) -> tuple[RDD[Side], Side]:
    """Learned factors start at 0, but for plain SVD's hashtags. Patterns are scaled to a mean squared length of 1."""
    core = past.vocabulary.core_size
    if model.patterns == "user":
        vectors = user_vectors(past, model.space)[0].map(lambda block: block.astype(float))
        squares = past.users.zip(vectors).map(lambda both: (both[1][both[0].in_core] ** 2).sum(axis=0)).reduce(np.add)
        length = np.sqrt(squares.sum() / past.vocabulary.users_in_core) or 1.0
        users = vectors.map(lambda block: Side(np.zeros(len(block)), block / length, True))
        return users, Side(np.zeros(core), np.zeros((core, len(squares))), False)
    if model.patterns == "hashtag":
        factors = hashtag_vectors(past, model.space)[0].astype(float)
        factors /= np.sqrt((factors**2).sum() / core) or 1.0
    else:
        factors = np.random.default_rng(past.settings.seed).normal(0, START_SPREAD, (core, past.settings.factors))
    width = factors.shape[1]
    users = past.users.map(lambda block: Side(np.zeros(len(block.keys)), np.zeros((len(block.keys), width)), False))
    return users, Side(np.zeros(core), factors, model.patterns == "hashtag")


def _with_users(name: str, both: tuple[_Block, Side]) -> _Block:
    return both[0]._replace(users=both[0].users | {name: both[1]})


def _epoch(mean: float, hashtags: dict[str, Side], block: _Block) -> _Block:
    results = {name: epoch(block.ratings, mean, users, hashtags[name]) for name, users in block.users.items()}
    return _Block(block.ratings, *({name: result[part] for name, result in results.items()} for part in (0, 1)))  # type: ignore[arg-type]


def _added(one: dict[str, Pull], other: dict[str, Pull]) -> dict[str, Pull]:
    return {name: pull.plus(other[name]) for name, pull in one.items()}
