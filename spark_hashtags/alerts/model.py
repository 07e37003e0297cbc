"""The chance that a hashtag surges within a day: a built-in rule, trees that correct it, and a calibration.

    score = terms of the rule . weights + trust x trees
    logit p = a + b (score - 1)

The weights and the trust are fitted to recent examples that the trees had not seen. So where an archive changes its
character the trees lose their say, and the rule takes over.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit

from spark_hashtags.alerts.features import COLUMN
from spark_hashtags.common.forest import Forest

# Fitted to the US Congress's posts before 2020 and the Internet Research Agency's before 2015-10-15.
RULE = (1.39, 0.61, 2.13, 0.84, 0.30, 0.29, 0.12, -1.68)
FIRST_TRUST = 0.0  # trees have no say until they have done well on examples that they had not seen
FIRST_CALIBRATION = (0.7, 1.0)


def rule_terms(features: np.ndarray) -> np.ndarray:
    """From shape (instants, FEATURES) to (instants, RULE)."""

    def of(name: str) -> np.ndarray:
        return features[:, COLUMN[name]].astype(float)

    pace = [np.log(of(name) + 0.02) for name in ("last_hour", "arrivals_6h", "arrivals_15m")]
    share = of("share")
    return np.column_stack([np.ones(len(share)), np.log(share), share**2, *pace, np.log(of("posts_each")), of("usual")])


@lru_cache(maxsize=4)
def _forest(trees: str) -> Forest:
    return Forest(trees)


@dataclass(frozen=True)
class WarningModel:
    """Plain data. With its defaults it is the built-in rule."""

    trees: str = ""  # in LightGBM's text format
    weights: tuple[float, ...] = (*RULE, FIRST_TRUST)
    calibration: tuple[float, ...] = FIRST_CALIBRATION

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "WarningModel":
        """From the JSON of `dataclasses.asdict`."""
        return cls(stored["trees"], tuple(stored["weights"]), tuple(stored["calibration"]))

    def correction(self, features: np.ndarray) -> np.ndarray:
        """What the trees would add to the built-in rule's log odds."""
        if not self.trees or not len(features):
            return np.zeros(len(features))
        return _forest(self.trees).scores(list(np.ascontiguousarray(features.T)))

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        terms = np.column_stack([rule_terms(features), self.correction(features)])
        score = (terms * self.weights).sum(axis=1)  # a matrix product rounds differently with the number of rows
        intercept, slope = self.calibration
        return expit(intercept + slope * (score - 1)).round(4).clip(max=0.99)


# Models in order of time, each with the second from which it is in force.
Schedule = list[tuple[int, WarningModel]]


def probabilities(schedule: Schedule, seconds: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Score each instant with the model that was in force at it."""
    in_force = np.searchsorted([start for start, _ in schedule], seconds, "right") - 1
    found = np.zeros(len(seconds))
    for number in np.unique(in_force):
        rows = np.flatnonzero(in_force == number)
        found[rows] = schedule[number][1].probabilities(features[rows])
    return found
