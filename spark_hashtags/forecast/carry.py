"""Extrapolate the bin factors V past the last bin.

Future bins have no data, so their factors cannot be fitted. Each is taken to be a recency-weighted mean of V's rows,
times the hashtag's rhythm at that time. A user's score is then habit (u . mean) times rhythm.
"""

import numpy as np

from spark_hashtags.forecast.hcwmf.settings import Matrix

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
_UNSEEN_WEIGHT = 0.02  # a time of day that was never observed is taken to be average
_FLOOR = 0.05  # and one that was always silent is not impossible


def recency_weights(bins: int, half_life: float) -> Matrix:
    """Return exponentially decaying weights that sum to 1, oldest first. Shape (bins,)."""
    weights = 0.5 ** (np.arange(bins)[::-1] / half_life)
    return weights / weights.sum()


def rhythm(posters: Matrix, horizon: int, bin_seconds: int) -> Matrix:
    """Return a seasonal index: the posters at the same time of past days, over their mean. Shape (horizon,).

    With bins of a day or more the cycle is the week, and with bins of a week or more there is none.
    """
    if bin_seconds >= WEEK:
        return np.ones(horizon)
    cycle, width = (DAY, max(HOUR, bin_seconds / 2)) if bin_seconds < DAY else (WEEK, bin_seconds / 3)
    recency = recency_weights(len(posters), max(48, 2 * cycle / bin_seconds))
    lag = np.arange(1, len(posters) + horizon) * bin_seconds
    nearness = np.exp(-0.5 * (((lag + cycle / 2) % cycle - cycle / 2) / width) ** 2)
    seen, weight = (np.convolve(nearness, series, "valid") for series in (recency * posters, recency))
    mean, prior = max(float(recency @ posters), 1e-300), _UNSEEN_WEIGHT * bin_seconds / cycle
    return (seen / mean + prior) / (weight + prior) + _FLOOR
