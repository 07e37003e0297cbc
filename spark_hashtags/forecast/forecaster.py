"""Fit, carry forward and calibrate, for any number of hashtags at once.

The same code runs on the driver, over shards spread across executors, and inside one task, over shards in memory.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from spark_hashtags.forecast.calibration import Calibration, CalibrationData, calibrate
from spark_hashtags.forecast.carry import recency_weights, rhythm
from spark_hashtags.forecast.hcwmf.kernel import BinSums
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix
from spark_hashtags.forecast.hcwmf.trainer import SweepRequest, Trainer
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.shard import FitKey, HabitEstimators, Shard

T = TypeVar("T")
ShardStatistic = Callable[[Shard], Iterable[tuple[FitKey, Matrix]]]

HALF_LIVES = (24.0, 12.0, 48.0, 96.0)  # in bins; the first stands unless another is clearly better
_CLEARLY_BETTER = 2.0  # in log posterior
_FLOOR_SHARE = 0.1  # of the mean habit


class Shards(Protocol):
    def aggregate(self, statistic: ShardStatistic) -> dict[FitKey, Matrix]:
        """The sum of every shard's answers."""

    def sweep(self, requests: Mapping[FitKey, SweepRequest], settings: HcwmfSettings) -> dict[FitKey, BinSums]:
        """Update the user factors of the fits that have orders."""


def total(parts: Iterable[tuple[FitKey, T]], add: Callable[[T, T], T]) -> dict[FitKey, T]:
    totals: dict[FitKey, T] = {}
    for key, part in parts:
        totals[key] = add(totals[key], part) if key in totals else part
    return totals


class LocalShards:
    def __init__(self, shards: Iterable[Shard]) -> None:
        self.shards = list(shards)

    def aggregate(self, statistic: ShardStatistic) -> dict[FitKey, Matrix]:
        return total((answer for shard in self.shards for answer in statistic(shard)), np.add)

    def sweep(self, requests: Mapping[FitKey, SweepRequest], settings: HcwmfSettings) -> dict[FitKey, BinSums]:
        results = [shard.sweep(requests, settings) for shard in self.shards]
        self.shards = [shard for shard, _ in results]
        return total((part for _, sums in results for part in sums.items()), BinSums.plus)


@dataclass(frozen=True)
class Fit:
    users: int
    posters: Matrix  # posters in each bin, from the first bin that has any
    trainer: Trainer

    def floor(self, weights: Matrix) -> float:
        return max(_FLOOR_SHARE * float(weights @ self.posters) / self.users, 1e-12)


@dataclass(frozen=True)
class HashtagForecast:
    """Everything about one hashtag but its users' factors."""

    hashtag: str
    fit: Fit
    half_life: float
    carried: Matrix  # d: the recency-weighted mean of V
    floor: float
    rhythm: Matrix
    calibration: Calibration
    origins: int  # earlier origins that had any history
    precision: float | None  # mean average precision at those
    baseline_precision: float | None  # likewise for each user's recent posts in place of the factors

    def user_logit(self, U: Matrix) -> Matrix:
        return self.calibration.user_logit(U @ self.carried, self.floor)


def train(
    shards: Shards,
    origins: tuple[int, ...],
    history: int,
    settings: HcwmfSettings,
    on_sweep: Callable[[Mapping[FitKey, Fit]], None] = lambda fits: None,
) -> dict[FitKey, Fit]:
    """Fit every hashtag at every origin that has any history, with one pass over the shards a sweep."""
    fits = {}
    for key, census in shards.aggregate(lambda shard: shard.census(origins, history)).items():
        if users := int(census[-1]):
            posters = np.trim_zeros(census[:-1], "f")  # the loss does not depend on bins before the first post
            fits[key] = Fit(users, posters, Trainer(f"#{key.hashtag}", posters, settings))
    while requests := {key: fit.trainer.request for key, fit in fits.items() if not fit.trainer.finished}:
        for key, sums in shards.sweep(requests, settings).items():
            fits[key].trainer.update(sums)
        on_sweep(fits)
    return fits


def extend(shards: Shards, fits: Mapping[FitKey, Fit], settings: ForecastSettings) -> list[HashtagForecast]:
    """Carry each hashtag's newest fit forward, as its earlier fits show to be best."""
    half_lives = (settings.half_life,) if settings.half_life else HALF_LIVES
    scorers = {
        key: _scorers(fit, half_lives, min(key.origin, settings.horizon)) for key, fit in fits.items() if key.origin
    }
    evidence: dict[str, list[list[CalibrationData]]] = {key.hashtag: [] for key in fits}  # origins x ways
    for key, tally in sorted(shards.aggregate(lambda shard: shard.outcomes(scorers)).items()):
        pace = rhythm(fits[key].posters, scorers[key].bins_ahead, settings.bin_seconds)
        ways = zip(tally, scorers[key].floors, strict=True)
        evidence[key.hashtag].append([CalibrationData(way[:, -1], way[:, :-1], floor, pace) for way, floor in ways])
    return [
        _extend_one(key.hashtag, fit, half_lives, evidence[key.hashtag], settings)
        for key, fit in fits.items()
        if key.origin == 0
    ]


def _scorers(fit: Fit, half_lives: tuple[float, ...], bins_ahead: int) -> HabitEstimators:
    """One way for each half-life, and last the baseline."""
    weights = np.column_stack([recency_weights(len(fit.posters), half_life) for half_life in half_lives])
    floors = np.array([fit.floor(column) for column in (*weights.T, weights[:, 0])])
    return HabitEstimators(fit.trainer.V.T @ weights, weights[:, :1], floors, bins_ahead)


def _extend_one(
    hashtag: str,
    fit: Fit,
    half_lives: tuple[float, ...],
    origins: list[list[CalibrationData]],
    settings: ForecastSettings,
) -> HashtagForecast:
    tried = [calibrate([ways[way] for ways in origins]) for way in range(len(half_lives))]
    best = min(range(len(tried)), key=lambda way: tried[way][1] + (_CLEARLY_BETTER if way else 0))
    weights = recency_weights(len(fit.posters), half_lives[best])

    def mean_precision(way: int) -> float | None:
        found = [precision for ways in origins if (precision := ways[way].average_precision()) is not None]
        return float(np.mean(found)) if found else None

    return HashtagForecast(
        hashtag=hashtag,
        fit=fit,
        half_life=half_lives[best],
        carried=weights @ fit.trainer.V,
        floor=fit.floor(weights),
        rhythm=rhythm(fit.posters, settings.horizon, settings.bin_seconds),
        calibration=tried[best][0],
        origins=len(origins),
        precision=mean_precision(0),  # not the chosen way's, which these same origins would flatter
        baseline_precision=mean_precision(-1),
    )
