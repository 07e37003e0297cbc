"""Test one wave of adoptions for social influence by a stratified permutation test, in plain NumPy.

If nobody influences anybody, then among similar people it does not matter who adopted when, and the real order of
adoption is one more shuffle.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

_ACTIVITY_BANDS = 4
_CELLS = 2_000_000  # shuffles x edges at a time


class Outcome(NamedTuple):
    """The observed mean exposure, its mean over the shuffles, and the one-sided p-value."""

    lag_seconds: int
    exposure: float
    shuffled_exposure: float
    p_value: float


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


def exposures(times: np.ndarray, follower: np.ndarray, followee: np.ndarray, lag: int) -> np.ndarray:
    """Return the mean of ln(1 + followees who adopted within the lag before), for each row of `times`.

    `times` has shape (shuffles, adopters), and `follower` and `followee` have shape (edges,).
    """
    wait = times[:, follower] - times[:, followee]
    row, edge = np.nonzero((wait > 0) & (wait <= lag))
    counts = np.bincount(row * times.shape[1] + follower[edge], minlength=times.size).reshape(times.shape)
    return np.log1p(counts).mean(axis=1)


def shuffle_test(
    times: np.ndarray, stratum: np.ndarray, follower: np.ndarray, followee: np.ndarray, shuffles: int, seed: int
) -> Outcome:
    """Compare the observed exposure with that under shuffles of the times within each stratum.

    `times` (in seconds) and `stratum` have shape (adopters,), and the edges are indices into them.
    """
    rng, lag = np.random.default_rng(seed), lag_of(times)
    members = [np.flatnonzero(stratum == code) for code in np.unique(stratum)]
    at_once = max(1, _CELLS // max(len(follower), len(times)))
    batches = []
    for done in range(0, shuffles, at_once):
        orders = np.tile(times, (min(at_once, shuffles - done), 1))
        for alike in members:
            orders[:, alike] = rng.permuted(orders[:, alike], axis=1)
        batches.append(exposures(orders, follower, followee, lag))
    real, shuffled = exposures(times[None], follower, followee, lag)[0], np.concatenate(batches)
    as_high = np.count_nonzero(shuffled >= real - 1e-12)
    return Outcome(lag, float(real), float(shuffled.mean()), (1 + as_high) / (1 + shuffles))
