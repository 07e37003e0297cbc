"""Test the forecasters on each conference of hazard_archives.toml, with priors that were fitted without it.

    python benchmarks/hazard_conferences.py WAREHOUSES

The origins are the hours in which a conference reached 40, 60 and 80% of its posts. The cells are every earlier poster
times the next 24 hours.
"""

import sys

import numpy as np
import pandas as pd
from hazard_archives import binned, by_second, fit_factors, read_archives
from hazard_priors import examples_of, means_for
from scipy.special import expit

from spark_hashtags.data.coverage import DAY, HOUR, second_of
from spark_hashtags.data.window import Window, hashed
from spark_hashtags.evaluate.cell_scores import CellPredictions
from spark_hashtags.forecast.hazard.fitting import targets_of
from spark_hashtags.forecast.hazard.model import forecast_hazard, habit_intercepts
from spark_hashtags.forecast.hazard.priors import priors_from
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.reach.distributed import ReachForecast
from spark_hashtags.forecast.reach.examples import Grid
from spark_hashtags.forecast.reach.features import describe
from spark_hashtags.forecast.reach.model import fit_reach, indexed

SHARES = (0.4, 0.6, 0.8)


def rules(history, horizon):
    """Past count; and recent count times the hashtag's activity within an hour of that time on past days."""
    history = history[:, np.argmax(history.any(0)) :]
    age, crowd = np.arange(history.shape[1], 0, -1), history.sum(0)
    recency = np.exp(-age / 24)
    near = np.isin((age + np.arange(horizon)[:, None]) % 24, (23, 0, 1)) * recency
    rhythm = near @ crowd / np.maximum(near.sum(1), 1e-9) + 0.1 * crowd.mean()
    return {
        "past count": np.outer(history.sum(1), np.ones(horizon)),
        "habit x rhythm": np.outer(history @ recency, rhythm),
    }


def reach_of(archive, tag, origin):
    uses, grid = by_second(archive.uses), Grid(second_of(origin), HOUR, DAY)
    segment, coverage = indexed(uses, grid)
    model = fit_reach(uses, origin)
    features = describe(Window([segment]), coverage, hashed([tag]), np.array([grid.until])).features
    return ReachForecast(model, [tag], model.estimate(features), follows_gap=False)


def trial(archive, origin, priors):
    grid, (tag,) = archive.grid, archive.hashtags(origin)
    panels, habits, all_uses = fit_factors(archive.uses, origin, [tag], grid, HcwmfSettings())
    targets = targets_of(reach_of(archive, tag, origin))
    (panel,), forecasts = panels.panels, forecast_hazard(panels, [tag], all_uses, grid, priors=priors, targets=targets)
    hazard, (U, row_of, _) = forecasts[tag], panel.factors[0]
    ((users, scores),) = panel.scores(hazard.context, hazard.coefficients["who"])
    habit = habits[tag].logit(U)[row_of[users], None] + habit_intercepts(panels, habits, forecasts)[tag]
    models = {"hcwmf": expit(habit), "hazard": expit(scores + hazard.intercepts)}

    bins = grid.history + grid.horizon
    seen = binned(archive.uses[archive.uses.hashtag == tag], origin + grid.horizon_length, bins, grid.bin_seconds)
    everyone = pd.crosstab(seen.user_id, seen.bin).reindex(columns=range(bins), fill_value=0).clip(upper=1)
    history, truth = np.hsplit(everyone.loc[panel.user_ids.take(users).to_pylist()].to_numpy(), [grid.history])
    figures = {}
    for name, cells in (rules(history, grid.horizon) | models).items():
        scored = CellPredictions(np.zeros(truth.size, int), truth.ravel(), cells.ravel())
        figures[name] = scored.average_precision()[0]
        figures |= {f"{name}: log loss": scored.log_loss()[0]} if name in models else {}

    yesterday, today = everyone.iloc[:, -48:-24], everyone.iloc[:, -24:]
    posters, people = today.sum().to_numpy(), today.any(axis=1).sum()
    reach = hazard.reach
    for name, by_hour, distinct in (
        ("hazard", hazard.posters, reach.posters),
        ("yesterday", yesterday.sum().to_numpy(), yesterday.any(axis=1).sum()),
    ):
        figures[f"{name}: error in an hour"] = np.abs(by_hour - posters).mean()
        figures[f"{name}: error in the sum"] = abs(by_hour.sum() - posters.sum())
        figures[f"{name}: error in distinct posters"] = abs(distinct - people)
    return figures | {
        "sum": posters.sum(),
        "hazard: sum": hazard.posters.sum(),
        "distinct posters": people,
        "hazard: distinct posters": reach.posters,
        "hours in the interval": np.mean((hazard.quantile(0.1) <= posters) & (posters <= hazard.quantile(0.9))),
        "distinct posters in the interval": float(reach.low <= people <= reach.high),
    }


def leave_each_out(archives, examples, shares=SHARES):
    trials = {}
    for archive in (archive for archive in archives if archive.conference):
        priors = priors_from(means_for("hours", [other for other in archives if other is not archive], examples))
        trials |= {(archive.name, origin): trial(archive, origin, priors) for origin in archive.hours_at(shares)}
    return pd.DataFrame(trials).T


if __name__ == "__main__":
    archives = [archive for archive in read_archives(sys.argv[1]) if archive.grid.bin == "1h"]
    table = leave_each_out(archives, {archive.name: examples_of(archive) for archive in archives})
    precision = table[["past count", "habit x rhythm", "hcwmf", "hazard"]]
    print(precision.round(3), precision.groupby(level=0).mean().round(3), table.mean().round(3), sep="\n\n")
