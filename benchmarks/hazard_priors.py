"""Fit the hazard model's prior means to the archives of hazard_archives.toml.

    python benchmarks/hazard_priors.py WAREHOUSES > spark_hashtags/forecast/hazard/prior_means.toml

Each example is a hashtag that the job would choose at an origin, with the whole horizon that followed.
"""

import sys

import numpy as np
from hazard_archives import fit_factors, read_archives

from spark_hashtags.forecast.hazard.logistic import regress
from spark_hashtags.forecast.hazard.model import collect_examples
from spark_hashtags.forecast.hazard.panel import WHO_FEATURES
from spark_hashtags.forecast.hazard.priors import FROM_FACTORS, SPREADS, grid_of
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import ForecastSettings

SHOCK_RATIO = 3  # these examples were not chosen for their shocks, so they are trusted further than a run's own
SPREAD = 0.5  # of the means about 0
# A group's size must not follow the log share of the other group, which has no lower bound.
LEFT_AT_ZERO = {"who": FROM_FACTORS, "returners_size": ("arriving",), "newcomers_size": ("returning",)}
NO_FACTORS = HcwmfSettings(rank=1, max_sweeps=1)  # the means of their features are 0


class OneHorizonBack(ForecastSettings):
    @property
    def origins(self):
        return 0, self.horizon


def examples_of(archive):
    settings, examples = OneHorizonBack(**archive.settings), []
    for origin in archive.training_origins():
        end = origin + settings.horizon_length
        panels, habits, all_uses = fit_factors(archive.uses, end, archive.hashtags(origin), settings, NO_FACTORS)
        for own in collect_examples(panels, list(habits), all_uses, settings, seed=0)[1].values():
            examples += own
    return examples


def fit_means(weighted):
    """Fit to (archive's weight, its examples) pairs."""
    volume, found, means = weighted[0][1][0].volume, {}, {}
    for regression in SPREADS:
        names = {"who": WHO_FEATURES, "size": volume.size, "timing": volume.timing}[regression.split("_")[-1]]
        parts = [
            one.cases(regression, found).times(one.weight(SHOCK_RATIO) * min(1, weight / len(examples)))
            for weight, examples in weighted
            for one in examples
        ]
        spreads = np.array([SPREAD * (name not in LEFT_AT_ZERO.get(regression, ())) for name in names])
        found[regression] = regress(parts, 0 * spreads, spreads)
        means[regression] = dict(zip(names, (found[regression].round(2) + 0).tolist(), strict=True))
    return means


def means_for(grid, archives, examples):
    return fit_means([(one.weight, examples[one.name]) for one in archives if grid_of(one.grid.bin_seconds) == grid])


def as_toml(archives, examples):
    lines = ["# The means of the hazard model's priors. benchmarks/hazard_priors.py writes this file."]
    for grid in ("hours", "days"):
        for regression, means in means_for(grid, archives, examples).items():
            lines += ["", f"[{grid}.{regression}]", *(f"{name} = {mean}" for name, mean in means.items())]
    return "\n".join(lines)


if __name__ == "__main__":
    archives = read_archives(sys.argv[1])
    print(as_toml(archives, {archive.name: examples_of(archive) for archive in archives}))
