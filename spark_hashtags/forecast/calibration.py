"""Find how strongly habit bears on a user's odds, by a logistic fit to what followed earlier origins.

    logit p = a + b log(habit) + c log(rhythm) + e log(bins ahead)

Forecasts keep b. The other terms stand in for each bin's intercept, which the expected number of posters then sets.
Habits are grouped into fine levels, so the evidence is a small table of counts however many users there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from spark_hashtags.forecast.activity import Indices
from spark_hashtags.forecast.hcwmf.settings import Matrix

LEVELS, _LEVELS_PER_E = 160, 8
# With no evidence the score is read as odds. The spreads say how far evidence may move each coefficient.
_PRIOR, _PRIOR_SPREAD = np.array([0.0, 1.0, 1.0, 0.0]), np.array([0.3, 0.2, 0.2, 0.1])
# Cells of one origin rise and fall together, so many posts there are worth no more than this many separate ones.
_MOST_POSTS_AN_ORIGIN = 50
_LEAST_SLOPE = 0.1


def habit_level(habit: Matrix, floor: float) -> Indices:
    """Quantise habits into LEVELS steps on a logarithmic scale."""
    return np.minimum(np.rint(_LEVELS_PER_E * np.log1p(habit / floor)), LEVELS - 1).astype(np.intp)


class CalibrationData(NamedTuple):
    """The counts of what followed one earlier origin, by level of habit."""

    users: Matrix  # levels
    posts: Matrix  # levels x bins ahead: those of the users who posted
    floor: float  # added to every habit, so that none is zero
    rhythm: Matrix  # bins ahead

    def cells(self) -> tuple[Matrix, Matrix, Matrix]:
        """Return the features (cells, 4), users and posters of each occupied (level, bin ahead)."""
        level = np.flatnonzero(self.users)
        log_habit = np.log(self.floor) + level[:, None] / _LEVELS_PER_E
        lead = np.log(np.arange(1, len(self.rhythm) + 1))
        features = np.stack(np.broadcast_arrays(1.0, log_habit, np.log(self.rhythm), lead), axis=-1)
        return features.reshape(-1, 4), np.repeat(self.users[level], len(lead)), self.posts[level].ravel()

    def average_precision(self) -> float | None:
        """Return the average precision of habit times rhythm, uncalibrated, or None if nobody posted."""
        features, users, posts = self.cells()
        if not posts.any():
            return None
        _, tie = np.unique(-np.round(features @ _PRIOR, 9), return_inverse=True)
        ranked, hits = np.bincount(tie, users), np.bincount(tie, posts)
        return float(hits @ (np.cumsum(hits) / np.cumsum(ranked)) / hits.sum())


class Calibration(NamedTuple):
    """The coefficients a, b, c and e of the module's equation."""

    intercept: float
    habit: float
    rhythm: float
    lead: float


def calibrate(origins: Sequence[CalibrationData]) -> tuple[Calibration, float]:
    """Find the MAP coefficients by damped Newton steps, and return them with their negative log posterior."""
    if not origins:
        return Calibration(*_PRIOR.tolist()), 0.0
    parts = []
    for origin in origins:
        features, users, posts = origin.cells()
        weight = _MOST_POSTS_AN_ORIGIN / max(_MOST_POSTS_AN_ORIGIN, posts.sum())
        parts.append((features, weight * users, weight * posts))
    features, users, posts = map(np.concatenate, zip(*parts, strict=True))
    # The prior on the intercept holds at the typical cell, so that it does not fight the slopes.
    centre = np.eye(4)
    centre[0] = users @ features / users.sum()
    precision = centre.T @ np.diag(_PRIOR_SPREAD**-2) @ centre

    def cost(beta: Matrix) -> float:
        logit, offset = features @ beta, beta - _PRIOR
        return float(users @ np.logaddexp(0, logit) - posts @ logit + offset @ precision @ offset / 2)

    beta = _PRIOR
    for _ in range(100):
        p = expit(features @ beta)
        gradient = features.T @ (users * p - posts) + precision @ (beta - _PRIOR)
        move = np.linalg.solve(features.T @ (features * (users * p * (1 - p))[:, None]) + precision, gradient)
        while gradient @ move > 1e-6 and cost(beta - move) > cost(beta):
            move /= 2
        beta = beta - move
        if np.abs(move).max() < 1e-12:
            break
    beta[1:3] = np.maximum(beta[1:3], _LEAST_SLOPE)  # a fluke must not turn the ranking upside down
    return Calibration(*beta.tolist()), cost(beta)
