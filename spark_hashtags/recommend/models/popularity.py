"""Models that give every user the same ranking."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.sparse import with_values
from spark_hashtags.recommend.models.base import Model, Scorer, Variant, grid
from spark_hashtags.recommend.reasons import counted, either, phrase
from spark_hashtags.recommend.scores import Explain, HashtagPrior, Scores, SparseScores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks

HALF_LIVES = (7, 2, 28)  # days
_LATELY_DAYS = 28


def same_for_all(rows: np.ndarray, prior: HashtagPrior, explain: Explain) -> Scores:
    return SparseScores.of(sp.csr_array((len(rows), len(prior.values))), prior, explain)


class TopPopularity(Model[HashtagPrior]):
    """Ranks hashtags by their number of users in the core."""

    name = "top-popularity"

    def values(self, snapshot: Snapshot) -> np.ndarray:
        return snapshot.vocabulary.core_users.astype(float)

    def reason(self, values: np.ndarray) -> pa.Array:
        return phrase("posted by ", counted(values, "user"), " of the core")

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[HashtagPrior]:
        return snapshot.in_every_block(HashtagPrior.of(self.values(snapshot), snapshot.vocabulary.core_size))

    def score(self, users: Users, state: HashtagPrior) -> Scorer:
        def scores(rows: np.ndarray, variant: Variant) -> Scores:
            return same_for_all(rows, state, lambda _, items: self.reason(state.values[items]))

        return Scorer(users, users.in_core, scores)


class AverageAdoption(TopPopularity):
    """Ranks hashtags by their mean number of uses per user in the core."""

    name = "average-adoption"

    def values(self, snapshot: Snapshot) -> np.ndarray:
        return ratio(snapshot.vocabulary.core_uses, snapshot.vocabulary.core_users, 0)

    def reason(self, values: np.ndarray) -> pa.Array:
        return phrase("its users post it ", counted(values, "time"), " on average")


class Popularity:
    """Each hashtag's time-decayed number of users. A user counts for 1 - exp(-decayed uses), so for at most 1."""

    def __init__(self, sums: np.ndarray, by_language: dict[str, sp.csr_array]) -> None:
        self.by_language = by_language  # among each language's users, at the first half-life. Shape (1, hashtags)
        self.priors = {half_life: HashtagPrior.of(row) for half_life, row in zip(HALF_LIVES, sums, strict=False)}
        self._lately = sums[-1]

    def explain(self, rows: np.ndarray, items: np.ndarray) -> pa.Array:
        recent = phrase("posted by ", counted(self._lately[items], "user"), f" in the last {_LATELY_DAYS} days")
        return either(self._lately[items] > 0, recent, "among the most recently popular, though not posted lately")


def fit_popularity(snapshot: Snapshot) -> Blocks[Popularity]:
    """Sum the popularity over all blocks, and broadcast it. The result is cached."""

    def sums(users: Users) -> np.ndarray:
        weights = [-np.expm1(-users.decayed(half_life).data) for half_life in HALF_LIVES]
        weights.append(users.last_use().data <= _LATELY_DAYS)
        return np.array([np.bincount(users.uses.indices, one, users.uses.shape[1]) for one in weights], float)

    def by_language(users: Users) -> dict[str, sp.csr_array]:
        decayed = users.decayed(HALF_LIVES[0])
        weights = with_values(decayed, -np.expm1(-decayed.data))
        known = set(users.languages[users.has_history].tolist()) - {""}
        return {language: sp.csr_array([1.0 * (users.languages == language)]) @ weights for language in known}

    def fit() -> Blocks[Popularity]:
        total, languages = np.zeros(1), dict[str, sp.csr_array]()
        for overall, own in snapshot.users.map(lambda users: (sums(users), by_language(users))).stream():
            total = total + overall
            languages |= {name: row + languages[name] if name in languages else row for name, row in own.items()}
        return snapshot.in_every_block(Popularity(total, languages))

    return snapshot.cached("popularity", fit)


class RecentPopularity(Model[Popularity]):
    """Ranks hashtags by their time-decayed number of users."""

    name = "recent-popularity"
    needs_core: ClassVar[bool] = False

    def variants(self, settings: ModelSettings) -> list[Variant]:
        return grid(half_life=HALF_LIVES)

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[Popularity]:
        return fit_popularity(snapshot)

    def score(self, users: Users, state: Popularity) -> Scorer:
        def scores(rows: np.ndarray, variant: Variant) -> Scores:
            return same_for_all(rows, state.priors[variant["half_life"]], state.explain)

        return Scorer(users, users.has_history, scores)
