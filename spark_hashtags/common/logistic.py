"""Logistic regression on one variable."""

import numpy as np
from scipy.special import expit


def fit_logistic_lines(
    group: np.ndarray,
    groups: int,
    x: np.ndarray,
    trials: np.ndarray,
    successes: np.ndarray,
    centre: np.ndarray,
    precision: float,
) -> np.ndarray:
    """Fit each group's (slope, intercept), all at once, by Newton steps that are halved until they help.

    `group`, `x`, `trials` and `successes` have shape (cells,). The prior is normal, at `centre`. Shape (groups, 2).
    """

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values, groups)

    def logit(theta: np.ndarray) -> np.ndarray:
        return theta[group, 0] * x + theta[group, 1]

    def cost(theta: np.ndarray) -> np.ndarray:
        z = logit(theta)
        return summed(trials * np.logaddexp(0, z) - successes * z) + precision / 2 * ((theta - centre) ** 2).sum(axis=1)

    theta = np.tile(centre, (groups, 1))
    for _ in range(100):
        p = expit(logit(theta))
        excess, weight = trials * p - successes, trials * p * (1 - p)
        gradient = np.column_stack([summed(excess * x), summed(excess)]) + precision * (theta - centre)
        hessian = np.column_stack([summed(weight * x**power) for power in (2, 1, 1, 0)]).reshape(-1, 2, 2)
        move = np.linalg.solve(hessian * (1 + 1e-12 * np.eye(2)) + precision * np.eye(2), gradient[..., None])[..., 0]
        allowed = cost(theta) * (1 + 1e-12) + 1e-12
        while (worse := cost(theta - move) > allowed).any():
            move[worse] /= 2
        theta = theta - move
        if np.abs(move).max() < 1e-9:
            break
    return theta
