"""MTLT: a user adopts a hashtag the more readily, the more of their followees have."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame
from scipy.special import expit

from spark_hashtags.common.arrays import find
from spark_hashtags.common.sparse import binarise, values_at, with_values
from spark_hashtags.recommend.models.base import Model, Request, Scorer, Variant
from spark_hashtags.recommend.models.threshold import (
    MOST_FOLLOWEES,
    Followees,
    TrialCounts,
    count_trials,
    fit_thresholds,
)
from spark_hashtags.recommend.reasons import counted, either, phrase
from spark_hashtags.recommend.routing import fetch
from spark_hashtags.recommend.scores import HashtagPrior, SparseScores
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import MTLT_PARAMETERS
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.warehouse.schema import Table


class MtltFit(NamedTuple):
    """The fitted model of a whole snapshot, with the counts that it was fitted to."""

    followees: Blocks[Followees]
    counts: TrialCounts
    parameters: np.ndarray  # hashtags x (alpha, beta)


class MtltState(NamedTuple):
    """All that MTLT needs to score one block."""

    followees: Followees
    parameters: np.ndarray  # hashtags x (alpha, beta)


def fit_mtlt(snapshot: Snapshot) -> MtltFit:
    """Count the trials in every block, and fit each hashtag's thresholds. The result is cached."""

    def make() -> MtltFit:
        core, everyone = snapshot.vocabulary.core_size, snapshot.settings.mtlt_trials == "all"
        groups = snapshot.users.map(lambda users, edges: (users.keys, users.in_core, edges), snapshot.edges)
        followees = followees_of(snapshot, groups, core)

        def count(users: Users, theirs: Followees) -> TrialCounts:
            eligible = (users.posted | everyone) & users.in_core[:, None]
            return count_trials(theirs, users.first_use(), eligible, core, everyone)

        counts = snapshot.users.map(count, followees).reduce(TrialCounts.plus)
        return MtltFit(followees, counts, fit_thresholds(counts, snapshot.settings.mtlt_shrinkage))

    return snapshot.cached("diffusion", make)


def followees_of(
    snapshot: Snapshot, groups: Blocks[tuple[np.ndarray, np.ndarray, pa.Table]], hashtags: int
) -> Blocks[Followees]:
    """Fetch the followees' first uses of the vocabulary's first `hashtags` hashtags.

    Each group is (sorted keys, a mask of the wanted ones, their edges).
    """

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

    links = groups.map(link).checkpoint()
    fetched = fetch(links.map(itemgetter(0)), snapshot.users.map(first_uses))
    return links.map(itemgetter(1)).map(Followees, fetched).checkpoint(release=True)


def mtlt_score(state: MtltState) -> Callable[[np.ndarray], SparseScores]:
    """Return a function that scores rows by their probability of adoption.

    It ranks only the hashtags to which the user has been exposed: in a threshold model nothing else activates.
    """
    followees, parameters = state
    active, no_prior = binarise(followees.first_use), HashtagPrior.of(np.zeros(len(parameters)), 0)

    def score(rows: np.ndarray) -> SparseScores:
        exposure = binarise(followees.edges[rows]) @ active
        alpha, beta = parameters[exposure.indices].T

        def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
            count = values_at(exposure, row, items)
            return either(count > 0, phrase("posted by ", counted(count, "contact")), "no contact has posted it")

        chance = expit(alpha * np.log1p(np.minimum(exposure.data, MOST_FOLLOWEES)) + beta)
        return SparseScores.of(with_values(exposure, chance), no_prior, explain)

    return score


class Mtlt(Model[MtltState]):
    """The threshold model of adoption, with a logistic curve for each hashtag."""

    name = "mtlt"
    tables = (MTLT_PARAMETERS,)

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[MtltState]:
        fitted = fit_mtlt(snapshot)
        return fitted.followees.map(MtltState, snapshot.in_every_block(fitted.parameters))

    def score(self, users: Users, state: MtltState) -> Scorer:
        scores = mtlt_score(state)
        return Scorer(users, users.in_core, lambda rows, _: scores(rows))

    def extra_rows(self, snapshot: Snapshot, request: Request) -> dict[Table, DataFrame]:
        fitted, core = fit_mtlt(snapshot), snapshot.vocabulary.core_size
        columns = {
            "hashtag": snapshot.vocabulary.names,
            "alpha": fitted.parameters[:, 0],
            "beta": fitted.parameters[:, 1],
        }
        counts = {name: cells.sum(axis=1).astype(np.int64) for name, cells in fitted.counts._asdict().items()}
        return {MTLT_PARAMETERS: snapshot.spark.createDataFrame(pa.table(columns | counts).slice(0, core))}
