"""Blend the networks with EASE, and calibrate the blend, by how they did at times that the networks had not seen.

In a short archive the label windows overlap, so a network that has learned from one time knows most answers of the
next. It would seem better than it is, and be trusted too far. So a fold's training times are purged of that overlap.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

Columns = Mapping[str, np.ndarray]
_FOLDS, _LIST_LENGTH, _PRECISION = 4, 10, 10
# Features that enter as log(value + floor), with their floors. The first kind orders a user's hashtags.
_RIVALS = {"neighbours/ease_lately_over_best": 0.02}
# The second kind only calibrates. With so low a floor, `uses` tells the user's own hashtags from new ones.
_CALIBRATING = {
    **dict.fromkeys(("recency/user_hashtags_28d", "recency/user_hashtags_112d", "recency/user_idle"), 1.0),
    "recency/uses": 1e-9,
}


def folds(days_back: np.ndarray, window: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each fold's rows to train on, and those to hold out, which are a run of times.

    If all windows overlap, nothing can be purged, and with only one time the examples are dealt out in turn.
    """
    times = np.unique(days_back)
    if len(times) == 1:
        fold = np.arange(len(days_back)) % _FOLDS
        return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in range(_FOLDS)]
    runs = np.array_split(times, min(_FOLDS, len(times)))
    distances = [np.maximum(run[0] - days_back, days_back - run[-1]) for run in runs]
    gap = window if any(distance.max() >= window for distance in distances) else 1
    found = [(np.flatnonzero(distance >= gap), np.flatnonzero(distance <= 0)) for distance in distances]
    return [(seen, unseen) for seen, unseen in found if len(seen)]


class Term(NamedTuple):
    """weight * (log(feature + floor) - mean)."""

    feature: str
    floor: float
    mean: float
    weight: float

    def log_odds(self, columns: Columns) -> np.ndarray:
        return self.weight * (np.log(columns[self.feature].astype(float) + self.floor) - self.mean)


class Stack(NamedTuple):
    """intercept + slope * the networks' log odds + the terms."""

    intercept: float
    slope: float
    terms: Sequence[Term]

    def log_odds(self, of_networks: np.ndarray, columns: Columns) -> np.ndarray:
        return sum((term.log_odds(columns) for term in self.terms), self.intercept + self.slope * of_networks)


def fit_stack(held_out: np.ndarray, columns: Columns, labels: np.ndarray, user_posted: np.ndarray) -> Stack:
    """All have shape (examples,). `user_posted` is how many hashtags each one's user went on to post."""
    rivals, calibrating = (_terms(floors, columns) for floors in (_RIVALS, _CALIBRATING))
    scores = np.column_stack([held_out, *(term.log_odds(columns) for term in rivals)])
    shares = _blend(scores, labels, user_posted)
    inputs = np.column_stack([scores @ shares, *(term.log_odds(columns) for term in calibrating)])
    intercept, (slope, *weights) = _fit_logistic(inputs, labels, np.ones(len(labels)), signed=1)
    of_networks, *weights = np.round([*(slope * shares), *weights], 4).tolist()
    terms = [term._replace(weight=weight) for term, weight in zip([*rivals, *calibrating], weights, strict=True)]
    return Stack(round(intercept, 4), of_networks, terms)


def _terms(floors: Mapping[str, float], columns: Columns) -> list[Term]:
    """Those whose features the model has, each with a weight of 1."""
    terms = [Term(name, floor, 0, 1) for name, floor in floors.items() if name in columns]
    return [term._replace(mean=round(float(term.log_odds(columns).mean()), 4)) for term in terms]


def _blend(scores: np.ndarray, labels: np.ndarray, user_posted: np.ndarray) -> np.ndarray:
    """Weigh the columns of `scores` by how well they order each user's hashtags. The weights add up to 1.

    The networks also foretell how much a user will post, which orders nothing, so that is given to the regression. Each
    example counts as it does in nDCG, where a user who posts much has no more say than the others.
    """
    active = user_posted > 0
    size, ideal = np.log(user_posted[active]), np.cumsum(1 / np.log2(2 + np.arange(_LIST_LENGTH)))
    importance = 1 / ideal[np.minimum(user_posted[active], _LIST_LENGTH).astype(int) - 1]
    inputs, count = np.column_stack([scores[active], size, size**2]), scores.shape[1]
    weights = _fit_logistic(inputs, labels[active], importance, signed=count)[1][:count] if active.any() else [0]
    return weights / np.sum(weights) if np.sum(weights) > 0 else np.eye(count)[0]


def _fit_logistic(
    inputs: np.ndarray, labels: np.ndarray, importance: np.ndarray, signed: int
) -> tuple[float, np.ndarray]:
    """Return the intercept and the weights. The first `signed` are not negative, and the prior is (1, 0, 0, ...)."""
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    design = np.column_stack([(inputs - mean) / scale, np.ones(len(labels))])
    importance, prior = importance / importance.sum(), np.eye(design.shape[1])[0] * scale[0]
    precision = np.append(_PRECISION / scale**2, 0) / len(labels)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = design @ weights, precision * (weights - prior)
        loss = importance @ (np.logaddexp(0, odds) - labels * odds) + pull @ (weights - prior) / 2
        return loss, (importance * (expit(odds) - labels)) @ design + pull

    bounds = [(0 if column < signed else None, None) for column in range(design.shape[1])]
    found = minimize(cost, prior, jac=True, bounds=bounds, tol=1e-10).x
    return float(found[-1] - found[:-1] @ (mean / scale)), found[:-1] / scale
