"""Fit binomial regressions with a Gaussian prior. All of the hazard model's regressions take this form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from spark_hashtags.forecast.activity import Indices
from spark_hashtags.forecast.hcwmf.settings import Matrix

_LEVELS, _LOWEST, _LEVEL_WIDTH = 56, -12, 0.5
_FREE = 1e-6  # precision of a group's intercept: only enough to keep it finite


class RegressionData(NamedTuple):
    """The observations of a binomial regression. All but `features` have shape (cases,)."""

    features: Matrix  # cases x features
    offset: Matrix
    successes: Matrix
    trials: Matrix
    group: Indices | None = None  # each group has a free intercept, so only differences within it matter

    @classmethod
    def counts(
        cls, features: Matrix, offset: Matrix, seen: Matrix, shape: float, grouped: bool = False
    ) -> "RegressionData":
        """Express negative binomial counts with a log mean as `seen` successes and `shape` failures."""
        return cls(features, offset - np.log(shape), seen, seen + shape, np.zeros(len(seen), int) if grouped else None)

    def times(self, weight: float) -> "RegressionData":
        """Multiply the weight of every observation."""
        return self._replace(successes=weight * self.successes, trials=weight * self.trials)

    @classmethod
    def stack(cls, parts: Sequence["RegressionData"]) -> "RegressionData":
        """Concatenate the parts, keeping their groups distinct."""
        groups, first = [], 0
        for part in parts:
            if part.group is not None:
                groups.append(first + part.group)
                first += part.group.max(initial=-1) + 1
        features, offset, successes, trials = (np.concatenate([part[column] for part in parts]) for column in range(4))
        return cls(features, offset, successes, trials, np.concatenate(groups) if groups else None)


def regress(parts: Sequence[RegressionData], mean: Matrix, spread: Matrix) -> Matrix:
    """Find the MAP coefficients by damped Newton steps.

    Shape (features,). `mean` and `spread` are the prior's mean and standard deviation; a spread of 0 fixes its
    coefficient.
    """
    if not any(len(part.offset) for part in parts):
        return mean
    features, offset, successes, trials, group = RegressionData.stack(parts)
    X, offset = features * spread, offset + features @ mean  # so that the prior is the standard normal
    member = sp.csr_array((0, len(X)))
    if group is not None:
        member = sp.csr_array((np.ones(len(X)), (group, np.arange(len(X)))))

    def cost(b: Matrix, a: Matrix) -> float:
        z = offset + X @ b + a @ member
        return float(trials @ np.logaddexp(0, z) - successes @ z + (b @ b + _FREE * a @ a) / 2)

    b, a = np.zeros(len(mean)), np.log((member @ successes + 1e-3) / (member @ (trials * expit(offset)) + 1e-3))
    before = cost(b, a)
    for _ in range(100):
        p = expit(offset + X @ b + a @ member)
        error, curvature = trials * p - successes, trials * p * (1 - p)
        weighted = X * curvature[:, None]
        on_b, on_a = X.T @ error + b, member @ error + _FREE * a
        cross, own = member @ weighted, member @ curvature + _FREE
        # The intercepts' block of the Hessian is diagonal, so they are eliminated first.
        reduced = X.T @ weighted + np.eye(len(b)) - cross.T @ (cross / own[:, None])
        move_b = np.linalg.solve(reduced, on_b - cross.T @ (on_a / own))
        move_a = (on_a - cross @ move_b) / own
        gain, step = on_b @ move_b + on_a @ move_a, 1.0
        while (after := cost(b - step * move_b, a - step * move_a)) > before and step * gain > 1e-6:
            step /= 2
        b, a, before = b - step * move_b, a - step * move_a, after
        if gain < 1e-10:
            break
    return mean + spread * b


def score_histogram(scores: Matrix) -> Matrix:
    """Count the users at each level of score, and sum their odds: from shape (users, bins) to (2, levels, bins)."""
    bins = scores.shape[1]
    level = np.clip((scores - _LOWEST) / _LEVEL_WIDTH, 0, _LEVELS - 1).astype(np.intp)
    cell = (level * bins + np.arange(bins)).ravel()
    sums = [np.bincount(cell, weights, _LEVELS * bins) for weights in (None, np.exp(scores).ravel())]
    return np.reshape(sums, (2, _LEVELS, bins))


def _levels(histogram: Matrix) -> tuple[Matrix, Matrix]:
    users, odds = histogram
    return users, np.log(np.divide(odds, users, out=np.ones_like(odds), where=users > 0))


def expected_successes(histogram: Matrix, intercept: Matrix) -> Matrix:
    """For each bin, add up the users' expit(score + intercept)."""
    users, scores = _levels(histogram)
    return (users * expit(scores + intercept)).sum(0)


def intercepts(histogram: Matrix, expected: Matrix) -> Matrix:
    """For each bin, find by bisection the `a` at which the users' expit(score + a) add up as expected."""
    users, scores = _levels(histogram)
    low, high = np.full(len(expected), -100.0), np.full(len(expected), 100.0)
    for _ in range(50):
        middle = (low + high) / 2
        over = (users * expit(scores + middle)).sum(0) > expected
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    return (low + high) / 2
