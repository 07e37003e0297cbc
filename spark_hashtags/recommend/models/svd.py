"""Biased SVD, and the eight variants in which a pattern stands in for the user's or the hashtag's factors."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.dimensions.patterns import PATTERNS
from spark_hashtags.recommend.models.base import Model, Scorer, Variant
from spark_hashtags.recommend.models.descent import GradientSums, SideParameters, descend, epoch
from spark_hashtags.recommend.neighbours.spaces import hashtag_vectors, user_vectors
from spark_hashtags.recommend.reasons import phrase
from spark_hashtags.recommend.scores import FactorScores
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks, gathered

START_SPREAD = 0.1


class _SvdBlock(NamedTuple):
    """The ratings and parameters of one block during training."""

    ratings: sp.csr_array  # users x the core's hashtags
    users: dict[str, SideParameters]  # by model


class SvdState(NamedTuple):
    """All that one SVD model needs to score one block."""

    users: SideParameters
    hashtags: SideParameters
    mean: float


class Svd(Model[SvdState]):
    """Biased matrix factorisation. With a `side`, that side's factors are fixed to the pattern `space`."""

    def __init__(self, side: str | None = None, space: str = "") -> None:
        self.name, self.patterns, self.space = f"svd-{side}-{space}" if side else "svd", side, space

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[SvdState]:
        blocks, hashtags = snapshot.cached("svd", lambda: _train(snapshot))
        name, mean = self.name, _mean_rating(snapshot)
        return blocks.map(lambda b, side: SvdState(b.users[name], side, mean), snapshot.in_every_block(hashtags[name]))

    def score(self, users: Users, state: SvdState) -> Scorer:
        mine, theirs, mean = state
        basis = f"the {self.patterns}'s weekly profile ({self.space})" if self.patterns else "latent factors"
        columns = np.column_stack([theirs.factors, theirs.bias, np.ones(len(theirs.bias))])

        def scores(rows: np.ndarray, variant: Variant) -> FactorScores:
            own = np.column_stack([mine.factors[rows], np.ones(len(rows)), mean + mine.bias[rows]])

            def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
                rating = np.einsum("nd,nd->n", own[row], columns[items]).round(2)
                return phrase("a rating of ", rating, f" is predicted from {basis} and how often its users post it")

            return FactorScores(own, columns, users.uses.shape[1], explain)

        return Scorer(users, users.in_core, scores)


SVD_MODELS = (Svd(), *(Svd(side, space) for space in PATTERNS for side in ("user", "hashtag")))


def _mean_rating(snapshot: Snapshot) -> float:
    return snapshot.vocabulary.core_ratings.sum() / snapshot.vocabulary.core_users.sum()


def _train(snapshot: Snapshot) -> tuple[Blocks[_SvdBlock], dict[str, SideParameters]]:
    """Train all of the run's SVD models together, since an epoch is a Spark job however little it does."""
    core, mean = snapshot.vocabulary.core_size, _mean_rating(snapshot)
    starts = {model.name: _start(snapshot, model) for model in SVD_MODELS if model.name in snapshot.models}
    hashtags = {name: side for name, (_, side) in starts.items()}
    users = gathered({name: sides for name, (sides, _) in starts.items()})
    blocks = snapshot.users.map(lambda block: block.ratings[:, :core]).map(_SvdBlock, users).checkpoint()
    for _ in range(snapshot.settings.epochs):
        previous, (blocks, parts) = blocks, blocks.advance(partial(_epoch, mean, hashtags))
        previous.release()
        gradients = reduce(_added, parts)
        hashtags = {name: descend(side, gradients[name]) for name, side in hashtags.items()}
    return blocks, hashtags


def _start(snapshot: Snapshot, model: Svd) -> tuple[Blocks[SideParameters], SideParameters]:
    """Learned factors start at 0, but for plain SVD's hashtags. Patterns are scaled to a mean squared length of 1."""
    core = snapshot.vocabulary.core_size
    if model.patterns == "user":
        vectors = user_vectors(snapshot, model.space)[0].map(lambda block: block.astype(float))
        squares = snapshot.users.map(lambda users, block: (block[users.in_core] ** 2).sum(axis=0), vectors).reduce(
            np.add
        )
        length = np.sqrt(squares.sum() / snapshot.vocabulary.users_in_core) or 1.0
        users = vectors.map(lambda block: SideParameters(np.zeros(len(block)), block / length, True))
        return users, SideParameters(np.zeros(core), np.zeros((core, len(squares))), False)
    if model.patterns == "hashtag":
        factors = hashtag_vectors(snapshot, model.space)[0].astype(float)
        factors /= np.sqrt((factors**2).sum() / core) or 1.0
    else:
        factors = np.random.default_rng(snapshot.settings.seed).normal(
            0, START_SPREAD, (core, snapshot.settings.factors)
        )
    width = factors.shape[1]
    users = snapshot.users.map(
        lambda block: SideParameters(np.zeros(len(block.keys)), np.zeros((len(block.keys), width)), False)
    )
    return users, SideParameters(np.zeros(core), factors, model.patterns == "hashtag")


def _epoch(
    mean: float, hashtags: dict[str, SideParameters], block: _SvdBlock
) -> tuple[_SvdBlock, dict[str, GradientSums]]:
    users, gradients = {}, {}
    for name, side in block.users.items():
        users[name], gradients[name] = epoch(block.ratings, mean, side, hashtags[name])
    return _SvdBlock(block.ratings, users), gradients


def _added(one: dict[str, GradientSums], other: dict[str, GradientSums]) -> dict[str, GradientSums]:
    return {name: sums.plus(other[name]) for name, sums in one.items()}
