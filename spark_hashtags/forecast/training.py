"""Fit, extrapolate and calibrate hCWMF, for any number of hashtags at once.

The same code runs on the driver, over shards spread across executors, and inside one task, over shards in memory.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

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
_FLOOR_SHARE = 0.04  # of the mean habit


class Shards(Protocol):
    """A set of shards, in memory or on the executors."""

    def aggregate(self, statistic: ShardStatistic) -> dict[FitKey, Matrix]:
        """Sum a statistic over all shards, by fit."""

    def sweep(self, requests: Mapping[FitKey, SweepRequest], settings: HcwmfSettings) -> dict[FitKey, BinSums]:
        """Update the user factors of the fits that have a request, and return their per-bin sums."""


def total(parts: Iterable[tuple[FitKey, T]], add: Callable[[T, T], T]) -> dict[FitKey, T]:
    """Add up the parts that have the same key."""
    totals: dict[FitKey, T] = {}
    for key, part in parts:
        totals[key] = add(totals[key], part) if key in totals else part
    return totals


class LocalShards:
    """Shards in this process's memory."""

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
    """The driver's side of the factorisation of one hashtag at one origin."""

    users: int
    posters: Matrix  # posters in each bin, from the first bin that has any
    trainer: Trainer

    def floor(self, weights: Matrix) -> float:
        """Return the small habit that is added to every user's, so that none is zero."""
        return max(_FLOOR_SHARE * float(weights @ self.posters) / self.users, 1e-12)


class Habit(NamedTuple):
    """Turns a user's factors into their term of the logit."""

    carried: Matrix  # d: the recency-weighted mean of V
    floor: float
    slope: float

    def logit(self, U: Matrix) -> Matrix:
        return self.slope * np.log(U @ self.carried + self.floor)


@dataclass(frozen=True)
class HashtagForecast:
    """The hCWMF forecast of one hashtag, without its users' factors."""

    hashtag: str
    fit: Fit
    half_life: float
    habit: Habit
    rhythm: Matrix
    calibration: Calibration
    origins: int  # earlier origins that had any history
    precision: float | None  # mean average precision at those
    baseline_precision: float | None  # likewise for each user's recent posts in place of the factors


def train(
    shards: Shards,
    origins: tuple[int, ...],
    history: int,
    settings: HcwmfSettings,
    on_sweep: Callable[[Mapping[FitKey, Fit]], None] = lambda fits: None,
) -> dict[FitKey, Fit]:
    """Fit every hashtag at every origin that has any history, with one pass over the shards a sweep."""
    fits = {}
    for key, counts in shards.aggregate(lambda shard: shard.poster_counts(origins, history)).items():
        if users := int(counts[-1]):
            posters = np.trim_zeros(counts[:-1], "f")  # the loss does not depend on bins before the first post
            fits[key] = Fit(users, posters, Trainer(f"#{key.hashtag}", posters, settings))
    while requests := {key: fit.trainer.request for key, fit in fits.items() if not fit.trainer.finished}:
        for key, sums in shards.sweep(requests, settings).items():
            fits[key].trainer.update(sums)
        on_sweep(fits)
    return fits


def extend(shards: Shards, fits: Mapping[FitKey, Fit], settings: ForecastSettings) -> list[HashtagForecast]:
    """Extrapolate each hashtag's newest fit, with the half-life and calibration that suit its earlier fits best."""
    half_lives = (settings.half_life,) if settings.half_life else HALF_LIVES
    estimators = {
        key: _habit_estimators(fit, half_lives, min(key.origin, settings.horizon))
        for key, fit in fits.items()
        if key.origin
    }
    evidence: dict[str, list[list[CalibrationData]]] = {key.hashtag: [] for key in fits}  # origins x estimators
    for key, outcomes in sorted(shards.aggregate(lambda shard: shard.outcomes(estimators)).items()):
        future_rhythm = rhythm(fits[key].posters, estimators[key].bins_ahead, settings.bin_seconds)
        by_estimator = zip(outcomes, estimators[key].floors, strict=True)
        evidence[key.hashtag].append(
            [CalibrationData(one[:, -1], one[:, :-1], floor, future_rhythm) for one, floor in by_estimator]
        )
    return [
        _extend_one(key.hashtag, fit, half_lives, evidence[key.hashtag], settings)
        for key, fit in fits.items()
        if key.origin == 0
    ]


def _habit_estimators(fit: Fit, half_lives: tuple[float, ...], bins_ahead: int) -> HabitEstimators:
    """Make one estimator for each half-life, and last the baseline, which uses no factors."""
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
    tried = [calibrate([by_estimator[estimator] for by_estimator in origins]) for estimator in range(len(half_lives))]
    best = min(range(len(tried)), key=lambda index: tried[index][1] + (_CLEARLY_BETTER if index else 0))
    weights = recency_weights(len(fit.posters), half_lives[best])

    def mean_precision(estimator: int) -> float | None:
        found = [
            precision
            for by_estimator in origins
            if (precision := by_estimator[estimator].average_precision()) is not None
        ]
        return float(np.mean(found)) if found else None

    return HashtagForecast(
        hashtag=hashtag,
        fit=fit,
        half_life=half_lives[best],
        habit=Habit(weights @ fit.trainer.V, fit.floor(weights), tried[best][0].habit),
        rhythm=rhythm(fit.posters, settings.horizon, settings.bin_seconds),
        calibration=tried[best][0],
        origins=len(origins),
        precision=mean_precision(0),  # not the chosen half-life's, which these same origins would flatter
        baseline_precision=mean_precision(-1),
    )
