"""From bins to the whole horizon: each user's chance of posting at all, and the number of distinct posters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from spark_hashtags.forecast.hazard import negative_binomial
from spark_hashtags.forecast.hcwmf.settings import Matrix

FRAILTY_SHAPE = 1.0  # of the gamma-distributed factor that all of a user's bins share
TOTAL_SHAPE_RATIO = 1.5  # a total over the horizon is steadier than one bin
_SHARES = np.array([0.1, 0.5, 0.9])
_USUAL_BINS, _USUAL_WEIGHT = 1.2, 10  # in which a newcomer posts; and as how many newcomers that guess counts


def chance_at_all(probabilities: Matrix, shape: float = FRAILTY_SHAPE) -> Matrix:
    """Return the chance of a post in any bin, from shape (users, bins) to (users,).

    1 - prod(1 - p) would be too high, because a user's bins rise and fall together. With a shared gamma factor of
    shape a, P(no post) = (1 + rate / a)^-a, and the rates of the bins add.
    """
    rates = np.expm1(-np.log1p(-probabilities.clip(max=1 - 1e-12)) / shape)
    return -np.expm1(-shape * np.log1p(rates.sum(1)))


def bins_a_newcomer(posters: Sequence[float], distinct: Sequence[float], horizon: int) -> float:
    """Estimate in how many bins a newcomer posts, from the newcomers' posters and distinct users after each origin."""
    return min(horizon, (sum(posters) + _USUAL_WEIGHT * _USUAL_BINS) / (sum(distinct) + _USUAL_WEIGHT))


class Reach(NamedTuple):
    """A hashtag's distinct posters over the whole horizon, as the columns of `forecast_reach`."""

    posters: float
    newcomers: float
    low: float
    median_posters: float
    high: float


class Target(NamedTuple):
    """The reach model's forecast of one hashtag, which the bins and the users are to add up to."""

    posters: float
    quantiles: Matrix  # low, median and high
    evidence: float  # from 0 to 1: how much of it was learned from this archive


def reconcile(
    odds: Matrix, newcomers: float, bin_shape: float, live: float, target: Target | None
) -> tuple[float, Reach]:
    """Find the log of the factor on every user's odds, and on the newcomers, at which they add up to the target.

    `odds` is the `score_histogram` of the users' odds of posting at all. A live event keeps the hazard model's own
    total as far as the archive is too short to teach another, since its priors know conferences.
    """
    users, summed = odds[:, odds[0, :, 0] > 0, 0]
    logits = np.log(summed / users)

    def total(shift: float) -> float:
        return float(users @ expit(logits + shift) + newcomers * np.exp(shift))

    posters = total(0)
    quantiles = negative_binomial.quantile(_SHARES, np.array(posters), TOTAL_SHAPE_RATIO * bin_shape)
    if target:
        own = live * (1 - target.evidence)
        posters = posters**own * target.posters ** (1 - own)
        quantiles = np.round(own * quantiles + (1 - own) * target.quantiles)
    lowest, highest = -40.0, 40.0
    for _ in range(60):
        shift = (lowest + highest) / 2
        lowest, highest = (lowest, shift) if total(shift) > posters else (shift, highest)
    return shift, Reach(posters, newcomers * float(np.exp(shift)), *quantiles.tolist())
