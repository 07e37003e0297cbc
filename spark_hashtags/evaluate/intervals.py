"""Compute 95% percentile intervals by the bootstrap."""

import numpy as np

RESAMPLES = 1_000
_CELLS = 4_000_000


def resampled_ratios(numerators: np.ndarray, denominators: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return sum(numerators) / sum(denominators) over resampled rows (units, figures). Shape (RESAMPLES, figures)."""
    units, generator = len(numerators), np.random.default_rng(seed)
    parts = []
    for draws in np.array_split(np.arange(RESAMPLES), min(RESAMPLES, 1 + RESAMPLES * units // _CELLS)):
        picks = generator.integers(units, size=(len(draws), units)) + units * np.arange(len(draws))[:, None]
        weights = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        with np.errstate(invalid="ignore", divide="ignore"):
            parts.append((weights @ numerators) / (weights @ denominators))
    return np.vstack(parts)


def ratio_interval(numerators: np.ndarray, denominators: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return each ratio as (value, low, high).

    Shape (figures, 3). A unit, such as a user, is resampled with all that belongs to it.
    """
    low, high = np.nanquantile(resampled_ratios(numerators, denominators, seed), [0.025, 0.975], axis=0)
    return np.column_stack([numerators.sum(axis=0) / denominators.sum(axis=0), low, high])


def mean_interval(values: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return (mean, low, high) of each column of a (units, figures) array. Shape (figures, 3)."""
    return ratio_interval(values, np.ones((len(values), 1)), seed)
