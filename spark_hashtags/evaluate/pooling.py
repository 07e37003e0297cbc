"""Figures of users who were judged several times, as at several cutoffs."""

from collections.abc import Sequence

import numpy as np

from spark_hashtags.evaluate.intervals import resampled_ratios


def weighted_means(
    keys: Sequence[np.ndarray], values: Sequence[np.ndarray], weights: np.ndarray, seed: int
) -> np.ndarray:
    """Figures x (value, low, high) of sum_t weights_t mean(values_t), where values_t is users x figures.

    A user is resampled with all of their rows, since one user's rows are not independent.
    """
    everyone, width = np.unique(np.concatenate(keys)), values[0].shape[1]
    tops, bottoms = np.zeros((2, len(everyone), len(keys), width))
    for time, (evaluated, figures) in enumerate(zip(keys, values, strict=True)):
        rows = np.searchsorted(everyone, evaluated)
        tops[rows, time], bottoms[rows, time] = figures, 1
    draws = resampled_ratios(tops.reshape(len(everyone), -1), bottoms.reshape(len(everyone), -1), seed)
    low, high = np.nanquantile(weights @ draws.reshape(len(draws), len(keys), width), [0.025, 0.975], axis=0)
    return np.column_stack([weights @ (tops.sum(axis=0) / bottoms.sum(axis=0)), low, high])


def mean_of_means(keys: Sequence[np.ndarray], values: Sequence[np.ndarray], seed: int) -> np.ndarray:
    return weighted_means(keys, values, np.full(len(keys), 1 / len(keys)), seed)
