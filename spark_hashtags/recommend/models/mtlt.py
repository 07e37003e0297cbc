"""MTLT: a user adopts a hashtag the more readily, the more of their followees have."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark import RDD
from scipy.special import expit

from spark_hashtags.recommend.blocks import fetch, find
from spark_hashtags.recommend.models.base import Model, Scorer, Variant
from spark_hashtags.recommend.models.threshold import MOST_FOLLOWEES, Counts, Followees, count_trials, fit_thresholds
from spark_hashtags.recommend.reasons import counted, either, phrase
from spark_hashtags.recommend.scores import Prior, SparseScores
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.sparse import pattern, values_at, with_values
from spark_hashtags.recommend.users import Users


class Diffusion(NamedTuple):
    followees: RDD[Followees]
    counts: Counts
    parameters: np.ndarray  # hashtags x (alpha, beta)


def diffusion(past: Snapshot) -> Diffusion:
    def make() -> Diffusion:
        core, everyone = past.vocabulary.core_size, past.settings.mtlt_trials == "all"
        groups = past.users.zip(past.edges).map(lambda both: (both[0].keys, both[0].in_core, both[1]))
        followees = followees_of(past, groups, core)

        def count(block: tuple[Users, Followees]) -> Counts:
            users, theirs = block
            eligible = (users.posted | everyone) & users.in_core[:, None]
            return count_trials(theirs, users.first_use(), eligible, core, everyone)

        counts = past.users.zip(followees).map(count).treeReduce(Counts.plus, depth=1 + (past.blocks > 64))
        return Diffusion(followees, counts, fit_thresholds(counts, past.settings.mtlt_shrinkage))

    return past.shared("diffusion", make)


def followees_of(past: Snapshot, groups: RDD[tuple[np.ndarray, np.ndarray, pa.Table]], hashtags: int) -> RDD[Followees]:
    """For groups of (sorted keys, which of them are wanted, their edges), and the vocabulary's first `hashtags`."""

    def link(group: tuple[np.ndarray, np.ndarray, pa.Table]) -> tuple[np.ndarray, sp.csr_array]:
        keys, wanted, edges = group
        row = find(keys, edges["key"].to_numpy())
        kept = np.append(wanted, False)[row]
        others, column = np.unique(edges["other"].to_numpy()[kept], return_inverse=True)
        return others, sp.csr_array((edges["age"].to_numpy()[kept], (row[kept], column)), (len(keys), len(others)))

    def first_uses(users: Users) -> tuple[np.ndarray, sp.csr_array]:
        ages = users.first_use()[:, :hashtags]
        ages.resize(users.uses.shape)
        return users.keys, ages

    links = past.keep(groups.map(link))
    return past.keep(links.values().zip(fetch(links.keys(), past.users.map(first_uses))).map(Followees._make))


def mtlt_score(followees: Followees, parameters: np.ndarray) -> Callable[[np.ndarray], SparseScores]:
    """It ranks only the hashtags to which the user has been exposed: in a threshold model nothing else activates."""
    active, no_prior = pattern(followees.first_use), Prior.of(np.zeros(len(parameters)), 0)

    def score(rows: np.ndarray) -> SparseScores:
        exposure = pattern(followees.edges[rows]) @ active
        alpha, beta = parameters[exposure.indices].T

        def explain(row: np.ndarray, tags: np.ndarray) -> pa.Array:
            count = values_at(exposure, row, tags)
            return either(count > 0, phrase("posted by ", counted(count, "followee")), "no followee has posted it")

        chance = expit(alpha * np.log1p(np.minimum(exposure.data, MOST_FOLLOWEES)) + beta)
        return SparseScores.of(with_values(exposure, chance), no_prior, explain)

    return score


class Mtlt(Model):
    name = "mtlt"
    uses_mtlt: ClassVar[bool] = True

    def fit(self, past: Snapshot, variants: Sequence[Variant]) -> RDD[Scorer]:
        fitted = diffusion(past)
        parameters = past.broadcast(fitted.parameters)

        def scorer(block: tuple[Users, Followees]) -> Scorer:
            score = mtlt_score(block[1], parameters.value)
            return Scorer(block[0], block[0].in_core, lambda rows, _: score(rows))

        return past.users.zip(fitted.followees).map(scorer)
