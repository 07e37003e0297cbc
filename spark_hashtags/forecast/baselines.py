"""The hCWMF paper's baselines that are not factorisations. Each predicts hidden cells from the others.

A cell is `user * bins + bin`. Lists of cells are sorted.
"""

import warnings
from contextlib import suppress

import numpy as np

from spark_hashtags.forecast.activity import Indices
from spark_hashtags.forecast.hcwmf.settings import Matrix


def markov(ones: Indices, hidden: Indices, shape: tuple[int, int]) -> Matrix:
    """Predict the hidden cells by a two-state Markov chain that all users share.

    Shape (hidden,). The chain runs on from the last known cell, and users start silent.
    """
    users, bins = shape
    with_next, with_previous = ones[ones % bins < bins - 1], ones[ones % bins > 0]
    unknown_steps = np.union1d(hidden[hidden % bins < bins - 1], hidden[hidden % bins > 0] - 1)
    from_one, stays = np.sum(~np.isin(with_next + 1, hidden)), np.isin(with_next + 1, ones).sum()
    from_zero = users * (bins - 1) - len(unknown_steps) - from_one
    starts = np.sum(~np.isin(with_previous - 1, hidden)) - stays
    stay, start = (stays + 0.5) / (from_one + 1), (starts + 0.5) / (from_zero + 1)

    opens_run = (np.diff(hidden, prepend=-2) > 1) | (hidden % bins == 0)
    first = np.maximum.accumulate(hidden * opens_run)
    before = np.isin(first - 1, ones) & (first % bins > 0)
    settled = start / (start + 1 - stay)
    return settled + (before - settled) * (stay - start) ** (hidden - first + 1)


def arma(ones: Indices, hidden: Indices, bins: int) -> Matrix:
    """Predict the hidden cells one step ahead by ARMA(1, 1) with a mean.

    Shape (hidden,). It is fitted to each user's series, with the hidden cells missing.
    """
    from statsmodels.tsa.arima.model import ARIMA  # it takes seconds to import

    predicted = np.zeros(len(hidden))
    for user in np.unique(hidden // bins):
        series, own = np.zeros(bins), hidden // bins == user
        series[ones[ones // bins == user] % bins] = 1
        series[hidden[own] % bins] = np.nan
        known = series[~np.isnan(series)]
        predicted[own] = known.sum() / max(1, len(known))
        if len(known) >= 10 and known.std() > 0:  # otherwise there is nothing to fit but the mean
            with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
                fitted = ARIMA(series, order=(1, 0, 1), concentrate_scale=True).fit(cov_type="none")
                predicted[own] = fitted.predict()[hidden[own] % bins]
    return predicted
