"""Test one wave of adoptions for social influence by a stratified permutation test, in plain NumPy.

If nobody influences anybody, then among similar people it does not matter who adopted when, and the real order of
adoption is one more shuffle.
"""

from typing import NamedTuple, SupportsFloat

import numpy as np
import pandas as pd
from scipy.stats import rankdata

_ACTIVITY_BANDS = 4
_CELLS = 2_000_000  # shuffles x edges at a time
_FIRST_SHUFFLES, _HOPELESS = 199, 0.15  # a p-value above this after the first shuffles needs no more
# A planted wave counts as found if it beats 19 shuffles of itself, which is an exact test at 5%.
_PLANTED_SHARE, _PLANTED_WAVES, _PLANTED_SHUFFLES = 0.5, 20, 19


class Outcome(NamedTuple):
    """The observed mean exposure, its mean over the shuffles, the one-sided p-value, and the power."""

    lag_seconds: int
    exposure: float
    shuffled_exposure: float
    p_value: float
    power: float


def strata(groups: pd.Series, activity: pd.Series) -> np.ndarray:
    """Assign each adopter a stratum by group and band of earlier activity, with the silent apart. Shape (adopters,).

    Busy users adopt early and have more ties to each other, which would otherwise pass for influence.
    """
    group = pd.factorize(groups, sort=True, use_na_sentinel=False)[0]
    band = np.ceil(activity.where(activity > 0).groupby(group).rank(pct=True) * _ACTIVITY_BANDS).fillna(0)
    return group * (_ACTIVITY_BANDS + 1) + band.to_numpy(np.int64)


def lag_of(times: np.ndarray) -> int:
    """Return half the interquartile range of the times: minutes for a burst, and days for a slow spread."""
    early, late = np.quantile(times, (0.25, 0.75))
    return max(1, round((late - early) / 2) or int(np.ptp(times)))


def exposures(
    times: np.ndarray, places: np.ndarray, follower: np.ndarray, followee: np.ndarray, lag: int
) -> np.ndarray:
    """Return the mean over adopters of ln(1 + the mean closeness of their followees), for each row of `times`.

    A followee who adopted earlier is close if the wait is short beside the lag, and if few others adopted in between.
    Both fall as 1 / x, so no time scale of influence is assumed. `times` and their ranks, `places`, have shape
    (shuffles, adopters), and `follower` and `followee` have shape (edges,).
    """
    adopters = times.shape[1]
    wait = times[:, follower] - times[:, followee]
    row, edge = np.nonzero(wait > 0)
    cell = row * adopters + follower[edge]
    places_apart = places.take(cell) - places.take(row * adopters + followee[edge])
    closeness = 0.5 * lag / (wait[row, edge] + lag / 100) + 0.1 * adopters / places_apart
    followees = np.maximum(np.bincount(follower, minlength=adopters), 1)
    return np.log1p(np.bincount(cell, closeness, times.size).reshape(times.shape) / followees).mean(axis=1)


def plant(
    times: np.ndarray, follower: np.ndarray, followee: np.ndarray, lag: int, rng: np.random.Generator
) -> np.ndarray:
    """Make a random half of the adopters follow one of the rest, if they have a tie to any, by a tenth of the lag."""
    is_swayed = rng.random(len(times)) < _PLANTED_SHARE
    edges = rng.permutation(np.flatnonzero(is_swayed[follower] & ~is_swayed[followee]))
    swayed, first = np.unique(follower[edges], return_index=True)
    planted = times.copy()
    planted[swayed] = times[followee[edges[first]]] + 1 + rng.exponential(lag / 10, len(swayed)).astype(np.int64)
    return planted


def shuffle_test(
    times: np.ndarray,
    stratum: np.ndarray,
    follower: np.ndarray,
    followee: np.ndarray,
    shuffles: int,
    seed: int,
    with_power: bool = True,
) -> Outcome:
    """Compare the observed exposure with that under shuffles of the times within each stratum.

    `times` (in seconds) and `stratum` have shape (adopters,), and the edges are indices into them. The power is the
    share of shuffles of this wave in which planted influence is found.
    """
    rng, lag = np.random.default_rng(seed), lag_of(times)
    by_stratum = np.argsort(stratum, kind="stable")
    at_once = max(1, _CELLS // max(len(follower), len(times)))

    def orders(count: int) -> np.ndarray:
        """Whose time each adopter gets. Shape (count, adopters)."""
        drawn = np.empty((count, len(times)), np.intp)
        drawn[:, by_stratum] = np.argsort(stratum + rng.random(drawn.shape), axis=1)
        return drawn

    def measured(waves: np.ndarray, count: int) -> np.ndarray:
        """Each wave's own exposure, and then that of `count` shuffles of it. Shape (waves, 1 + count)."""
        places = rankdata(waves, axis=1)
        found = []
        for first in range(0, len(waves) * (1 + count), at_once):
            wave, shuffle = np.divmod(np.arange(first, min(first + at_once, len(waves) * (1 + count))), 1 + count)
            order = orders(len(wave))
            order[shuffle == 0] = np.arange(len(times))
            order += wave[:, None] * len(times)
            found.append(exposures(waves.take(order), places.take(order), follower, followee, lag))
        return np.concatenate(found).reshape(len(waves), 1 + count)

    def p_values(seen: np.ndarray) -> np.ndarray:
        return (seen >= seen[:, :1] - 1e-12).mean(axis=1)

    power: SupportsFloat = np.nan
    if with_power:
        planted = np.array([plant(times[order], follower, followee, lag, rng) for order in orders(_PLANTED_WAVES)])
        power = np.mean(p_values(measured(planted, _PLANTED_SHUFFLES)) < 1.5 / (1 + _PLANTED_SHUFFLES))
    seen = measured(times[None], min(shuffles, _FIRST_SHUFFLES))
    if shuffles > _FIRST_SHUFFLES and p_values(seen)[0] <= _HOPELESS:
        seen = np.hstack([seen, measured(times[None], shuffles - _FIRST_SHUFFLES)[:, 1:]])
    return Outcome(lag, float(seen[0, 0]), float(seen[0, 1:].mean()), float(p_values(seen)[0]), float(power))
