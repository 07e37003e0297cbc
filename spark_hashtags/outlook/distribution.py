"""A count's distribution, given as its survival function S(k) = P(users >= k) at a few thresholds k."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from spark_hashtags.common.arrays import ratio
from spark_hashtags.outlook.features import Evidence, mean, median, peak

RISE_USERS, RISE_FACTOR = 5, 3  # a rise has at least these users, and this many times the mean of the last four weeks
COVERAGE = 0.8
_AROUND_LEVEL, _AROUND_SEASON = (0.25, 0.5, 0.75, 1, 1.25, 1.75), (0.5, 1, 1.5)
_PRIOR_SLOPE = 2.0


def rise_threshold(usual: np.ndarray) -> np.ndarray:
    return np.ceil(np.maximum(RISE_USERS, RISE_FACTOR * usual))


def rule(evidence: Evidence) -> np.ndarray:
    """The forecast that needs no learning: mostly the lower of the last week and the recent level."""
    last, level = evidence.past[:, 0], evidence.level
    return 0.75 * np.fmin(last, level) + 0.1 * np.fmax(last, level)


def prior_logit(centre: np.ndarray, k: np.ndarray) -> np.ndarray:
    """The logit of S(k) for a log-logistic around the rule. Trees learn what to add to it."""
    return _PRIOR_SLOPE * np.log((centre + 0.2) / (k - 0.5))


def thresholds(evidence: Evidence) -> np.ndarray:
    """Choose the k at which to evaluate S, in rising order and with repeats. Shape (cases, thresholds)."""
    level = np.fmax(evidence.level, mean(evidence.past[:, :2]))
    season = np.nan_to_num(np.fmax(evidence.season[:, 0], median(evidence.season)))
    rise = rise_threshold(evidence.usual)
    top = 9 * np.fmax.reduce([rise, season, peak(evidence.past[:, :4])])
    near = [np.outer(level, _AROUND_LEVEL), np.outer(season, _AROUND_SEASON), np.tile([1, 2, 3], (len(level), 1))]
    return np.sort(np.ceil(np.column_stack([*near, rise, top / 3, top])).clip(1), axis=1)


class Survival(NamedTuple):
    """S(k) at each case's thresholds, with shapes (cases, thresholds). Between them its logit is linear in log k."""

    k: np.ndarray  # rising, from 1
    share: np.ndarray

    @classmethod
    def of(cls, k: np.ndarray, logits: np.ndarray) -> "Survival":
        """Trees may let S rise with k, so take the middle of the falling curves just above and below theirs."""
        below, above = np.minimum.accumulate(logits, axis=1), np.maximum.accumulate(logits[:, ::-1], axis=1)[:, ::-1]
        return cls(k, expit(((below + above) / 2).clip(-30, 30)))

    def _between(self, x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """`np.interp` for each case."""
        right = np.minimum((xs < x[:, None]).sum(1), xs.shape[1] - 1)
        left, case = np.maximum(right - 1, 0), np.arange(len(x))
        along = ratio(x - xs[case, left], xs[case, right] - xs[case, left], 1).clip(0, 1)
        return ys[case, left] + along * (ys[case, right] - ys[case, left])

    def at(self, k: np.ndarray) -> np.ndarray:
        """Return S(k). Shape (cases,)."""
        inside = expit(self._between(np.log(k.clip(1)), np.log(self.k), logit(self.share)))
        return np.where(k < 1, 1, inside)

    def exceeded(self, share: np.ndarray | float) -> np.ndarray:
        """Return the largest whole k with S(k) >= share, which is the quantile 1 - share. Shape (cases,)."""
        share = np.broadcast_to(share, len(self.k))
        k = np.exp(self._between(-logit(share), -logit(self.share), np.log(self.k)))
        return np.where(self.share[:, 0] >= share, np.floor(k + 1e-9), 0)

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Return whole bounds that hold COVERAGE of the mass. What the low end cannot leave out, the high end does."""
        low = self.exceeded((1 + COVERAGE) / 2)
        return low, self.exceeded(self.at(low) - COVERAGE)

    def mean(self) -> np.ndarray:
        """Return the sum of S(k) over k. Strictly between two thresholds, S is the mean of a power law through them."""
        area, width = self.k * self.share, np.diff(np.log(self.k))
        slope = np.diff(np.log(area))
        logarithmic_mean = np.where(np.abs(slope) > 1e-9, ratio(np.diff(area), slope), area[:, 1:])
        step = np.diff(self.k)
        between = ratio(logarithmic_mean * width, step, 0) * (step - 1)
        return (between + self.share[:, :-1] * (step > 0)).sum(1) + self.share[:, -1]
