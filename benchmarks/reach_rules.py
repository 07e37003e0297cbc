"""Fit the reach model's built-in rules.

    python benchmarks/reach_rules.py WAREHOUSES > spark_hashtags/forecast/reach/rules.toml

WAREHOUSES holds `congress` and `trolls`. Only posts from before the periods that judge the model are used.
"""

import sys
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa
from hazard_archives import by_second, read_uses
from scipy.optimize import minimize
from scipy.special import expit

from spark_hashtags.data.coverage import DAY, HOUR, second_of
from spark_hashtags.forecast.reach.examples import Examples, Grid
from spark_hashtags.forecast.reach.model import MEAN, QUANTILES, TERMS, local_examples, rule_terms

UNTIL = {"congress": datetime(2020, 6, 1, tzinfo=UTC), "trolls": datetime(2015, 10, 15, tzinfo=UTC)}
STEADY_WEIGHT = 0.15
GRIDS = {"hours": (HOUR, DAY), "days": (DAY, 7 * DAY)}


def examples_of(folder, name, grid):
    return local_examples(by_second(read_uses(f"{folder}/{name}")), Grid(second_of(UNTIL[name]), *grid))


def steady_examples(grid):
    """Synthetic hashtags of 10 to 300 users a period, of which the real archives have too few."""
    rng, period, periods = np.random.default_rng(0), max(grid[1], DAY), 16
    parts = []
    for number, size in enumerate(np.geomspace(10, 300, 40).round().astype(int)):
        counts = rng.poisson(size * rng.lognormal(0, 0.2, periods))
        phase = rng.vonmises(rng.uniform(-np.pi, np.pi), 1, counts.sum()) / (2 * np.pi) % 1
        seconds = ((np.repeat(np.arange(periods), counts) + phase) * period).astype(np.int64)
        users = rng.integers(3 * size, size=len(seconds)).astype(str)
        parts.append(pa.table({"hashtag": [str(number)] * len(users), "user_id": users, "second": seconds}))
    examples = local_examples(pa.concat_tables(parts), Grid(periods * period, *grid))
    return examples._replace(draws=examples.draws * STEADY_WEIGHT)


def fit_rule(examples):
    """Minimise the Poisson loss for the mean, and a smoothed pinball loss for each quantile."""
    terms, posters = rule_terms(examples.features), examples.posters
    weight = examples.draws / (examples.users + 1) / examples.draws.sum()

    def poisson(rule):
        mean = terms @ rule
        return weight @ (mean - posters * np.log(mean)), terms.T @ (weight * (1 - posters / mean))

    def pinball(rule, share):
        excess = (terms @ rule - posters) / 0.25
        loss = 0.25 * weight @ (np.logaddexp(0, excess) - share * excess)
        return loss, terms.T @ (weight * (expit(excess) - share))

    def solve(loss, least):
        bounds = [(least, None)] + [(0, None)] * len(TERMS)
        return minimize(loss, np.full(len(bounds), 0.1), jac=True, bounds=bounds, tol=1e-12).x

    quantiles = {name: solve(partial(pinball, share=share), 0) for name, share in QUANTILES.items()}
    return {MEAN: solve(poisson, 0.01)} | quantiles


if __name__ == "__main__":
    print("# The reach model's built-in rules. benchmarks/reach_rules.py writes this file.")
    print(f"# The terms: 1, {', '.join(TERMS)}.")
    for section, grid in GRIDS.items():
        print(f"\n[{section}]")
        parts = [steady_examples(grid), *(examples_of(sys.argv[1], archive, grid) for archive in UNTIL)]
        for name, values in fit_rule(Examples.joined(parts)).items():
            print(f"{name} = {(values.round(2) + 0).tolist()}")
