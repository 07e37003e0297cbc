"""Backtest the forecasters against simple rules."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import SupportsFloat

import numpy as np

from spark_hashtags.evaluate import forward
from spark_hashtags.evaluate.cell_scores import CellPredictions, figure, mean_of
from spark_hashtags.evaluate.forward import ForecastTrial
from spark_hashtags.evaluate.intervals import mean_interval
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.forecast.carry import recency_weights, rhythm
from spark_hashtags.forecast.settings import HAZARD, MODELS, ForecastSettings
from spark_hashtags.settings import show_time

_BANDS = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)


def rules(trial: ForecastTrial) -> dict[str, np.ndarray]:
    """Predict by each user's share of bins with a post: overall, and of late times the rhythm.

    Shape (users, horizon).
    """
    history, horizon = trial.past.shape[1], trial.truth.shape[1]
    posters = np.trim_zeros(trial.posters[:history], "f")
    past = trial.past[:, history - len(posters) :]
    habit, future_rhythm = (
        past @ recency_weights(len(posters), 24),
        rhythm(posters, horizon, trial.hazard.context.seasonality.bin_seconds),
    )
    return {
        "past-count": np.outer(past.sum(1) / (len(posters) + 1), np.ones(horizon)),
        "habit-rhythm": -np.expm1(-np.outer(habit, future_rhythm)),
    }


def _of_users(model: str, trials: Sequence[ForecastTrial], cells: Sequence[CellPredictions]) -> Iterator[Metric]:
    events = sum(trial.events for trial in trials)
    for metric, score in {
        "average_precision": CellPredictions.average_precision,
        "log_loss": CellPredictions.log_loss,
    }.items():
        scores = [score(one) for one in cells]
        yield figure(model, metric, mean_of(scores), events, setting={"origin": "all"})
        for trial, found in zip(trials, scores, strict=True):
            yield figure(model, metric, found, trial.events, trial.hashtag, {"origin": show_time(trial.origin)})
    every = CellPredictions._make(map(np.concatenate, zip(*cells, strict=True)))
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = every.total(every.score) / every.total(every.truth)
    yield figure(model, "forecast_over_seen", excess, events, setting={"origin": "all"})
    band = np.digitize(every.score, _BANDS[1:-1])
    for number, (low, high) in enumerate(pairwise(_BANDS)):
        some, setting = every.where(band == number), {"origin": "all", "band": f"{low:g} to {high:g}"}
        if len(some.truth):
            yield Metric(model, "cells", len(some.truth), setting=setting)
            yield figure(model, "forecast_rate", some.mean(some.score), len(some.truth), setting=setting)
            yield figure(model, "seen_rate", some.mean(some.truth), int(some.truth.sum()), setting=setting)


def totals(trial: ForecastTrial) -> dict[tuple[str, str], float]:
    """Score the forecast number of posters, newcomers included, by model and metric."""
    hazard, (past, seen) = trial.hazard, np.split(trial.posters, [trial.past.shape[1]])
    last_cycle = np.resize(past[-round(hazard.context.seasonality.cycle) :], len(seen))
    found: dict[tuple[str, str], SupportsFloat] = {
        (HAZARD, "interval_holds"): np.mean((hazard.quantile(0.1) <= seen) & (seen <= hazard.quantile(0.9)))
    }
    for model, posters in {HAZARD: hazard.posters, "last-cycle": last_cycle}.items():
        found[model, "posters_error"] = np.abs(posters - seen).mean()
    found[HAZARD, "reach_error"] = abs(trial.reach.posters - trial.distinct_posters)
    found[HAZARD, "reach_holds"] = trial.reach.low <= trial.distinct_posters <= trial.reach.high
    return {key: float(value) for key, value in found.items()}


def _of_totals(trials: Sequence[ForecastTrial]) -> Iterator[Metric]:
    rows = [totals(trial) for trial in trials]
    means = mean_interval(np.array([list(row.values()) for row in rows]))
    for (model, metric), (mean, low, high) in zip(rows[0], means, strict=True):
        yield Metric(model, metric, mean, low, high, setting={"origin": "all"}, cases=len(rows))
    for trial, row in zip(trials, rows, strict=True):
        for (model, metric), value in row.items():
            setting = {"origin": show_time(trial.origin)}
            yield Metric(model, metric, value, hashtag=trial.hashtag, setting=setting, cases=1)


def run(archive: Archive) -> list[Metric]:
    trials = list(forward.trials(archive, lambda found: {model: found.probabilities(model) for model in MODELS}))
    scores = [{**trial.probabilities, **rules(trial)} for trial in trials]
    figures: list[Metric] = []
    for model in scores[0]:
        figures += _of_users(model, trials, [t.cells(s[model]) for t, s in zip(trials, scores, strict=True)])
    return [*figures, *_of_totals(trials)]


STUDY = Study(
    "forecast",
    "who posted in which bin after each origin; and the error in posters a bin, with how often the 80% interval held",
    run,
    check=forward.require_future,
    headline=lambda found: found.setting == {"origin": "all"} and found.metric != "reach_error",
    settings=forward.SETTINGS,
    cases="forecasts of a hashtag (for posters and reach) or events (for the rest)",
    test_window=lambda options: options[ForecastSettings].horizon_length,
)
