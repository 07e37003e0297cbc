"""The priors of the hazard model's coefficients. benchmarks/hazard_priors.py fits the means."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from spark_hashtags.forecast.hcwmf.settings import Matrix

FROM_FACTORS = ("factor_habit", "factor_hours")


class GaussianPrior(NamedTuple):
    """Independent normal priors on one regression's coefficients, with `spread` as their standard deviation."""

    means: dict[str, float]  # in the order of the features
    spread: float  # of an archive's coefficients about these means

    @property
    def mean(self) -> Matrix:
        return np.array(list(self.means.values()))

    def spreads(self, fixed: Collection[str] = ()) -> Matrix:
        """Return each coefficient's standard deviation, which is 0 for the `fixed` ones. Shape (features,)."""
        return np.array([0.0 if name in fixed else self.spread for name in self.means])


# Learned in this order: a size is fitted given its timing. The factors have no weight until an archive gives them some.
PRIORS = {
    "who": GaussianPrior(
        {
            "habit": 0.75,
            "devotion": 0.11,
            "posts": 0.11,
            "once": -0.73,
            "depth": 0.56,
            "original": 0.49,
            "factor_habit": 0.0,
            "just_posted": 0.4,
            "excited": 0.47,
            "own_hours": 0.42,
            "factor_hours": 0.0,
        },
        0.15,
    ),
    "returners_timing": GaussianPrior(
        {
            "own_rhythm": -0.24,
            "regulars_rhythm": 0.94,
            "archive_rhythm": 0.38,
            "weekday": 0.49,
            "fading": -0.57,
            "burst_fading": -0.44,
            "surge": -0.01,
            "last_bin": 0.15,
        },
        0.15,
    ),
    "returners_size": GaussianPrior(
        {"constant": 0.0, "burst": -0.12, "lull": -0.32, "surge": 1.11, "returning": 0.87, "arriving": -0.06}, 0.1
    ),
    "newcomers_timing": GaussianPrior(
        {
            "own_rhythm": 0.03,
            "regulars_rhythm": 0.6,
            "archive_rhythm": 0.24,
            "weekday": 0.33,
            "fading": 0.48,
            "burst_fading": -0.83,
            "surge": -0.03,
            "last_bin": 0.2,
        },
        0.15,
    ),
    "newcomers_size": GaussianPrior(
        {"constant": -0.55, "burst": -0.19, "lull": -0.43, "surge": 1.33, "returning": -0.29, "arriving": 0.8}, 0.1
    ),
}
SHAPE = 1.2  # of the negative binomial that gives the intervals
