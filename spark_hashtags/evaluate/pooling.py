"""Pool the metrics of users who were evaluated several times, as at several cutoffs."""

from collections.abc import Sequence

import numpy as np

from spark_hashtags.evaluate.intervals import resampled_ratios


def weighted_means(
    keys: Sequence[np.ndarray], values: Sequence[np.ndarray], weights: np.ndarray, seed: int
) -> np.ndarray:
    """Return (value, low, high) of sum_t weights_t mean(values_t), where values_t has shape (users, figures).

    A user is resampled with all of their rows, since one user's rows are not independent.
    """
    everyone, width = np.unique(np.concatenate(keys)), values[0].shape[1]
    numerators, denominators = np.zeros((2, len(everyone), len(keys), width))
    for time, (evaluated, figures) in enumerate(zip(keys, values, strict=True)):
        rows = np.searchsorted(everyone, evaluated)
        numerators[rows, time], denominators[rows, time] = figures, 1
    draws = resampled_ratios(numerators.reshape(len(everyone), -1), denominators.reshape(len(everyone), -1), seed)
    low, high = np.nanquantile(weights @ draws.reshape(len(draws), len(keys), width), [0.025, 0.975], axis=0)
    return np.column_stack([weights @ (numerators.sum(axis=0) / denominators.sum(axis=0)), low, high])


def mean_of_means(keys: Sequence[np.ndarray], values: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """Return `weighted_means` with equal weights. Shape (figures, 3)."""
    return weighted_means(keys, values, np.full(len(keys), 1 / len(keys)), seed)
