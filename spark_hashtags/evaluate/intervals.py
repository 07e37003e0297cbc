"""95% intervals by the bootstrap."""

import numpy as np

RESAMPLES = 1_000
_CELLS = 4_000_000


def resampled_ratios(tops: np.ndarray, bottoms: np.ndarray, seed: int = 0) -> np.ndarray:
    """RESAMPLES x figures: sum(tops) / sum(bottoms), with the rows (units x figures) drawn with replacement."""
    units, generator = len(tops), np.random.default_rng(seed)
    parts = []
    for draws in np.array_split(np.arange(RESAMPLES), min(RESAMPLES, 1 + RESAMPLES * units // _CELLS)):
        picks = generator.integers(units, size=(len(draws), units)) + units * np.arange(len(draws))[:, None]
        weights = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        with np.errstate(invalid="ignore", divide="ignore"):
            parts.append((weights @ tops) / (weights @ bottoms))
    return np.vstack(parts)


def ratio_interval(tops: np.ndarray, bottoms: np.ndarray, seed: int = 0) -> np.ndarray:
    """Figures x (value, low, high). A unit, such as a user, is resampled with all that belongs to it."""
    low, high = np.nanquantile(resampled_ratios(tops, bottoms, seed), [0.025, 0.975], axis=0)
    return np.column_stack([tops.sum(axis=0) / bottoms.sum(axis=0), low, high])


def mean_interval(values: np.ndarray, seed: int = 0) -> np.ndarray:
    """Figures x (mean, low, high), from units x figures."""
    return ratio_interval(values, np.ones((len(values), 1)), seed)
