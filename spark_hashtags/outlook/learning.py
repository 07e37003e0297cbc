"""Learn P(users >= k) from the archive's earlier weeks, and forecast with it.

One classifier answers for every k and every week ahead, so the mean, median, interval and chance of a rise agree.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from spark_hashtags.common.forest import Forest, grow_trees
from spark_hashtags.outlook.distribution import Survival, prior_logit, rise_threshold, rule, thresholds
from spark_hashtags.outlook.features import ArchiveActivity, Evidence, threshold_features
from spark_hashtags.outlook.history import Cases, HashtagHistory

TRAINING_ORIGINS = 156
SAMPLE_CASES = 60_000
FEWEST_QUESTIONS = 1_000  # to learn from
_THRESHOLD_SHARE = 0.35
_CASES_AT_ONCE = 20_000
_ROUNDS = 250
_PARAMETERS = {
    "learning_rate": 0.07,
    "num_leaves": 31,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.25,
    "lambda_l2": 30,
    "bin_construct_sample_cnt": 200_000,
}


class Examples(NamedTuple):
    """A sample of questions "did this case have k users or more?". All but `features` have shape (questions,)."""

    features: pd.DataFrame
    prior: np.ndarray
    answer: np.ndarray
    importance: np.ndarray  # of the case, as known at its origin
    size: np.ndarray  # to which the case's chance of being sampled is proportional
    priority: np.ndarray  # size over a uniform draw; the sample is the cases with the highest

    def where(self, kept: np.ndarray) -> "Examples":
        return Examples(self.features.iloc[kept], *(column[kept] for column in self[1:]))

    def plus(self, other: "Examples") -> "Examples":
        """The sample of both blocks together, in an order that does not depend on the blocks."""
        both = Examples(
            pd.concat([self.features, other.features]), *map(np.concatenate, zip(self[1:], other[1:], strict=True))
        )
        order = np.argsort(-both.priority, kind="stable")
        return both.where(order[both.priority[order] >= _lowest(np.unique(both.priority))])


def _lowest(priorities: np.ndarray) -> float:
    """The priority of the last case in the sample, or 0 if all fit."""
    return float(np.partition(priorities, -SAMPLE_CASES)[-SAMPLE_CASES]) if len(priorities) >= SAMPLE_CASES else 0.0


def _uniform(keys: np.ndarray) -> np.ndarray:
    return ((pd.util.hash_array(keys) >> np.uint64(12)) + 0.5) / 2.0**52


def _is_distinct(k: np.ndarray) -> np.ndarray:
    return np.diff(k, axis=1, prepend=0) > 0


def draw_questions(
    history: HashtagHistory, archive: ArchiveActivity, cutoff: int, weeks_ahead: int, families: Collection[str]
) -> Examples:
    """Draw this block's part of a priority sample of the cases whose outcomes are known at the week `cutoff`."""
    origins = range(min(cutoff, max(cutoff - TRAINING_ORIGINS, archive.first_week + 1)), cutoff + 1)
    cases = Cases._make(map(np.concatenate, zip(*(history.cases(o, weeks_ahead) for o in origins), strict=True)))
    cases = cases.where(cases.target < cutoff)
    users, outcome, ahead = history.weekly["users"], history.users(cases), cases.target - cases.origin
    known = np.maximum(users.at(cases.row, cases.origin - 1), users.at(cases.row, cases.target - 52))
    # Large hashtags, the first week and recent origins matter most. Surprises are sampled more, and weigh less.
    importance = np.sqrt(1 + np.minimum(known, 100)) / (1 + ahead) ** 2 * 0.5 ** ((cutoff - cases.origin) / 156)
    size = importance * np.sqrt(1 + np.abs(outcome - known).clip(max=100))
    names = pd.util.hash_array(history.hashtags, categorize=False)
    keys = names[cases.row] + (((cutoff - cases.origin) * 64 + ahead) * 64).astype(np.uint64)
    priority = size / _uniform(keys)
    chosen = np.flatnonzero(priority >= _lowest(priority))

    evidence = Evidence(history, archive, cases.where(chosen))
    k = thresholds(evidence)
    draws = _uniform((keys[chosen, None] + np.arange(1, k.shape[1] + 1, dtype=np.uint64)).ravel()).reshape(k.shape)
    case, column = np.nonzero(
        _is_distinct(k) & ((draws < _THRESHOLD_SHARE) | (k == rise_threshold(evidence.usual)[:, None]))
    )
    k, row = k[case, column], chosen[case]
    features = pd.DataFrame(threshold_features(evidence, families, case, k))
    prior = prior_logit(rule(evidence)[case], k)
    found = Examples(features, prior, outcome[row] >= k, importance[row], size[row], priority[row])
    return found.plus(found.where(np.arange(0)))


class OutlookModel(NamedTuple):
    """Trees that correct the prior. A short archive gives none, and then the prior stands."""

    forest: Forest | None
    families: tuple[str, ...]
    trees: str | None = None  # the forest in LightGBM's text format

    @classmethod
    def of(cls, trees: str | None, families: tuple[str, ...]) -> "OutlookModel":
        return cls(Forest(trees) if trees else None, families, trees)

    def forecast(
        self, history: HashtagHistory, archive: ArchiveActivity, cases: Cases
    ) -> Iterator[tuple[Evidence, Survival]]:
        """Yield batches of the cases, each with its distributions."""
        for first in range(0, len(cases.row), _CASES_AT_ONCE):
            evidence = Evidence(history, archive, cases.where(slice(first, first + _CASES_AT_ONCE)))
            k = thresholds(evidence)
            logits, distinct = prior_logit(rule(evidence)[:, None], k), _is_distinct(k)
            if self.forest:
                features = threshold_features(evidence, self.families, np.nonzero(distinct)[0], k[distinct])
                logits += self.forest.scores(list(features.values()))[np.cumsum(distinct) - 1].reshape(k.shape)
            yield evidence, Survival.of(k, logits)


def learn(questions: Examples, families: tuple[str, ...]) -> OutlookModel:
    count = len(questions.answer)
    if count < FEWEST_QUESTIONS:
        return OutlookModel(None, families)
    # A case was sampled with the chance min(1, size / lowest priority).
    weight = questions.importance * np.maximum(1, _lowest(np.unique(questions.priority)) / questions.size)
    rounds = min(_ROUNDS, round(count**0.5))
    trees = grow_trees(
        questions.features.to_numpy(), questions.answer, rounds, _PARAMETERS, questions.prior, weight / weight.mean()
    )
    return OutlookModel.of(trees, families)
