"""From bins to the whole horizon: each user's chance of posting at all, and the number of distinct posters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_hashtags.forecast.hazard import negative_binomial
from spark_hashtags.forecast.hcwmf.settings import Matrix

FRAILTY_SHAPE = 1.0  # of the gamma-distributed factor that all of a user's bins share
TOTAL_SHAPE_RATIO = 1.5  # a total over the horizon is steadier than one bin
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
    high: float

    @classmethod
    def of(cls, returners: float, newcomers: float, bin_shape: float) -> "Reach":
        mean = np.array(returners + newcomers)
        low, high = (negative_binomial.quantile(share, mean, TOTAL_SHAPE_RATIO * bin_shape) for share in (0.1, 0.9))
        return cls(float(mean), newcomers, float(low), float(high))
