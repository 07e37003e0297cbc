"""The priors of the hazard model's coefficients. benchmarks/hazard_priors.py fits the means, in `prior_means.toml`."""

import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from spark_hashtags.forecast.carry import DAY
from spark_hashtags.forecast.hcwmf.settings import Matrix

FROM_FACTORS = ("factor_habit", "factor_hours")  # they have no weight until an archive gives them some
SHAPE = 1.2  # of the negative binomial that gives the intervals
# Of an archive's coefficients about the means. They are learned in this order: a size is fitted given its timing.
SPREADS = {
    "who": 0.07,
    "returners_timing": 0.05,
    "returners_size": 0.04,
    "newcomers_timing": 0.05,
    "newcomers_size": 0.04,
}
Means = Mapping[str, Mapping[str, float]]  # by regression, in the order of its features


class GaussianPrior(NamedTuple):
    """Independent normal priors on one regression's coefficients, with `spread` as their standard deviation."""

    means: Mapping[str, float]
    spread: float

    @property
    def mean(self) -> Matrix:
        return np.array(list(self.means.values()))

    def spreads(self, fixed: Collection[str] = ()) -> Matrix:
        """Return each coefficient's standard deviation, which is 0 for the `fixed` ones. Shape (features,)."""
        return np.array([0.0 if name in fixed else self.spread for name in self.means])


Priors = Mapping[str, GaussianPrior]


def grid_of(bin_seconds: int) -> str:
    """There is one set of means for bins of under a day, and one for longer bins."""
    return "hours" if bin_seconds < DAY else "days"


def priors_from(means: Means) -> Priors:
    return {name: GaussianPrior(means[name], spread) for name, spread in SPREADS.items()}


@cache
def built_in_priors(bin_seconds: int) -> Priors:
    return priors_from(tomllib.loads((files(__package__) / "prior_means.toml").read_text())[grid_of(bin_seconds)])
