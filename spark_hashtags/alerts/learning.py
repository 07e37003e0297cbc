"""Learn the warning model from an archive's own past, a day at a time.

A day's examples are all resolved at the end of the next day (UTC). The model that they give is in force an hour after
that, which leaves a stream time to fit it aside. Nothing else decides when a model changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from spark_hashtags.alerts.events import Events
from spark_hashtags.alerts.features import FEATURES
from spark_hashtags.alerts.model import FIRST_CALIBRATION, FIRST_TRUST, RULE, Schedule, WarningModel, rule_terms
from spark_hashtags.common.forest import grow_trees
from spark_hashtags.data.coverage import DAY, HOUR, Coverage

GRACE = HOUR
_EXAMPLES_A_DAY = 3_000
_EXAMPLES_KEPT = 50_000
_FEWEST_NEW, _NEW_SHARE = 400, 0.05  # the new examples that are worth a fit
# These count the examples that a surge followed, of which one surge gives about 15.
_NEW_TO_GROW, _HALF_LIFE = 300, 1_000
_GROWTH = 0.4  # the trees are grown again once such examples have increased by this share
_ROUNDS = 45
_TREES = {"learning_rate": 0.15, "num_leaves": 8, "min_data_in_leaf": 100, "lambda_l2": 300, "feature_fraction": 0.5}
_SPREADS = (1.0, *[0.4] * (len(RULE) - 1), 0.15)  # of the weights about their built-in values
_CALIBRATION_SPREADS = (0.5, 0.2)
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
# The examples of one episode share its outcome, so this many are worth one.
_EXAMPLES_AN_EPISODE, _WARNINGS_AN_EPISODE = 10, 3


class Examples(NamedTuple):
    """Instants at which a warning could have been raised. All but `features` have shape (examples,)."""

    tag: np.ndarray
    second: np.ndarray
    features: np.ndarray
    surged: np.ndarray  # within the next 24 hours
    correction: np.ndarray  # by trees that had not seen the example

    @classmethod
    def of(cls, tag: np.ndarray, second: np.ndarray, features: np.ndarray) -> "Examples":
        return cls(tag, second, features, np.zeros(len(tag), bool), np.zeros(len(tag)))

    @classmethod
    def none(cls) -> "Examples":
        return cls.of(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, len(FEATURES)), np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls._make(map(np.concatenate, zip(cls.none(), *parts, strict=True)))

    def take(self, chosen: np.ndarray | slice) -> "Examples":
        return Examples._make(column[chosen] for column in self)

    def sampled(self) -> "Examples":
        """Keep a bounded number a day, by whole hashtags, in order of time. Samples of parts give that of the whole."""
        day = self.second // DAY
        order = np.lexsort((self.second, pd.util.hash_array(self.tag + day), day))
        kept = order[np.arange(len(order)) - np.searchsorted(day[order], day[order]) < _EXAMPLES_A_DAY]
        return self.take(kept[np.lexsort((self.tag[kept], self.second[kept]))])


@dataclass(frozen=True)
class Learner:
    """The newest model, and the examples behind it."""

    model: WarningModel = field(default_factory=WarningModel)
    examples: Examples = field(default_factory=Examples.none)
    waiting: Examples = field(default_factory=Examples.none)  # too few to be worth a fit yet
    grown_on: int = 0  # positive examples that the trees have seen
    ungrown: int = 0  # and those that have come since

    def after(self, day: Examples) -> "Learner":
        """Take in one more day's examples, and fit again if enough are new."""
        new = Examples.joined([self.waiting, day]).take(slice(-_EXAMPLES_KEPT, None))
        positives = int(new.surged.sum())
        if len(new.tag) < max(_FEWEST_NEW, _NEW_SHARE * len(self.examples.tag)):
            return replace(self, waiting=new)
        new = new._replace(correction=self.model.correction(new.features))
        examples = Examples.joined([self.examples, new]).take(slice(-_EXAMPLES_KEPT, None))
        model = _calibrated(self.model, examples)
        if self.ungrown + positives < max(_NEW_TO_GROW, _GROWTH * self.grown_on):
            return Learner(model, examples, Examples.none(), self.grown_on, self.ungrown + positives)
        start = rule_terms(examples.features) @ RULE
        trees = grow_trees(examples.features, examples.surged, _ROUNDS, _TREES, start)
        return Learner(replace(model, trees=trees), examples, Examples.none(), int(examples.surged.sum()), 0)


class Learned(NamedTuple):
    """A learner after a lesson, and the models that came of it."""

    learner: Learner
    schedule: Schedule
    until: int  # the lesson's


class Lesson(NamedTuple):
    """The examples of the whole days before `until` that a learner has not seen, in order. It is plain data."""

    learner: Learner
    examples: Examples
    until: int

    @classmethod
    def of(cls, learner: Learner, examples: Examples, until: int, coverage: Coverage) -> "Lesson":
        """Leave out the examples whose outcome a gap may have hidden."""
        is_known = coverage.missing(examples.second, examples.second + DAY) <= HOUR
        return cls(learner, examples.take(is_known), until)

    def learn(self) -> Learned:
        learner = self.learner
        schedule: Schedule = []
        examples = self.examples
        days, firsts = np.unique(examples.second // DAY, return_index=True)
        for day, first, stop in zip(days.tolist(), firsts, [*firsts[1:], None], strict=False):
            earlier = learner.model
            learner = learner.after(examples.take(slice(first, stop)))
            if learner.model is not earlier:
                schedule.append(((day + 2) * DAY + GRACE, learner.model))
        return Learned(learner, schedule, self.until)


def resolved_before(until: int) -> int:
    """The end of the last whole day whose examples are all resolved at `until`."""
    return (until // DAY - 1) * DAY


def _calibrated(model: WarningModel, examples: Examples) -> WarningModel:
    """Fit the weights to recent examples, and then the calibration to the warnings that those would have raised.

    A warning is the first time that a noisy score passes a threshold, so it comes true less often than an average
    example with that score.
    """
    age = np.cumsum(examples.surged[::-1])[::-1] / _HALF_LIFE
    recent = examples.take(age <= 3)
    weight = 0.5 ** age[age <= 3]
    terms = np.column_stack([rule_terms(recent.features), recent.correction])
    weights = _regress(terms, recent.surged, weight / _EXAMPLES_AN_EPISODE, (*RULE, FIRST_TRUST), _SPREADS)
    if weights[-1] < 0:  # trees that did worse than nothing are ignored, and not inverted
        terms[:, -1] = 0
        weights = _regress(terms, recent.surged, weight / _EXAMPLES_AN_EPISODE, (*RULE, FIRST_TRUST), _SPREADS)
    score = terms @ weights
    passed = (np.flatnonzero(score >= logit(threshold)) for threshold in _THRESHOLDS)
    raised = np.concatenate([rows[Events().spaced(recent.tag[rows], recent.second[rows], DAY)] for rows in passed])
    line = np.column_stack([np.ones(len(raised)), score[raised] - 1])
    calibration = _regress(
        line, recent.surged[raised], weight[raised] / _WARNINGS_AN_EPISODE, FIRST_CALIBRATION, _CALIBRATION_SPREADS
    )
    return replace(model, weights=weights, calibration=calibration)


def _regress(
    terms: np.ndarray, outcomes: np.ndarray, weight: np.ndarray, mean: Sequence[float], spreads: Sequence[float]
) -> tuple[float, ...]:
    """Logistic regression with a normal prior, by Newton steps of bounded length. It is rounded, for every BLAS."""
    found = np.array(mean)
    precision = np.diag(np.array(spreads) ** -2.0)
    for _ in range(100):
        p = expit(terms @ found)
        gradient = terms.T @ (weight * (p - outcomes)) + precision @ (found - mean)
        move = np.linalg.solve(terms.T @ (terms * (weight * p * (1 - p))[:, None]) + precision, gradient)
        found = found - move / max(1, 2 * np.abs(move).max())
        if np.abs(move).max() < 1e-6:
            break
    return tuple(found.round(4).tolist())
