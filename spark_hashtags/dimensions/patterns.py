"""Summarise a multivariate weekly series in four ways (the "patterns"), and compare them, in plain NumPy."""

import numpy as np
import pywt

PATTERNS = ("mean", "dft", "dwt", "pca")
FREQUENCIES = 4
COEFFICIENTS = 8  # the first is the mean, and is left out
_NEGLIGIBLE = 1e-12  # a variance of values that lie in [0, 1]


def summarise(series: np.ndarray) -> dict[str, np.ndarray]:
    """Return the PATTERNS and `eigenvalues` of a (subjects, dimensions, weeks) array, with a row for each subject.

    A NaN counts as its series' mean. A series of nothing else is flat, and its mean is NaN.
    """
    known = ~np.isnan(series)
    with np.errstate(invalid="ignore"):
        mean = np.where(known, series, 0).sum(axis=2) / known.sum(axis=2)
    centred = np.where(known, series - mean[..., None], 0)
    eigenvalues, eigenvectors = principal_axes(centred)
    found = {"mean": mean, "dft": dft(centred), "dwt": dwt(centred), "pca": eigenvectors, "eigenvalues": eigenvalues}
    return {name: values.reshape(len(series), np.prod(values.shape[1:])) for name, values in found.items()}


def dft(series: np.ndarray) -> np.ndarray:
    """Return the magnitudes at the lowest non-zero frequencies, over the number of weeks.

    Shape (..., FREQUENCIES). They are 0 where the series is too short.
    """
    magnitudes = np.zeros((*series.shape[:-1], FREQUENCIES))
    lowest = np.abs(np.fft.rfft(series, norm="forward")[..., 1 : FREQUENCIES + 1])
    magnitudes[..., : lowest.shape[-1]] = lowest
    return magnitudes


def resampling(weeks: int, size: int) -> np.ndarray:
    """Return the share of each of `size` equal spans that each week covers. Shape (weeks, size)."""
    week, span = np.arange(weeks)[:, None] * size, np.arange(size) * weeks
    return np.maximum(np.minimum(week + size, span + weeks) - np.maximum(week, span), 0) / weeks


def dwt(series: np.ndarray) -> np.ndarray:
    """Return Haar coefficients 2 to 8 at full depth, after resampling by area to a power of two. Shape (..., 7)."""
    weeks = series.shape[-1]
    size = max(COEFFICIENTS, 1 << (weeks - 1).bit_length())
    # The transform is linear, so it is applied once, to each week's share, rather than to every series.
    basis = np.hstack(pywt.wavedec(resampling(weeks, size), "haar"))
    return series @ np.ascontiguousarray(basis[:, 1:COEFFICIENTS])


def principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues (subjects, d), largest first, and the eigenvectors as rows (subjects, d, d).

    Each eigenvector has its largest entry positive.
    """
    values, vectors = np.linalg.eigh(centred @ centred.swapaxes(1, 2) / max(centred.shape[2] - 1, 1))
    values, vectors = values[:, ::-1], vectors.swapaxes(1, 2)[:, ::-1]
    largest = np.abs(vectors).round(9).argmax(axis=2, keepdims=True)
    kept = values > _NEGLIGIBLE
    return values * kept, vectors * np.sign(np.take_along_axis(vectors, largest, axis=2)) * kept[..., None]


def eros_weights(eigenvalue_sums: np.ndarray) -> np.ndarray:
    """Normalise each eigenvalue's sum over all subjects into weights that sum to 1. Shape (dimensions,)."""
    total = eigenvalue_sums.sum()
    return eigenvalue_sums / total if total else np.full(len(eigenvalue_sums), 1 / len(eigenvalue_sums))


def eros_similarity(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return sum_k w_k |a_k . b_k| between `pca` patterns. Shape (left rows, right rows)."""
    size = len(weights)
    similarity = np.zeros((len(left), len(right)), np.result_type(left, right))
    for k, weight in enumerate(weights):
        axis = slice(k * size, (k + 1) * size)
        similarity += float(weight) * np.abs(left[:, axis] @ right[:, axis].T)
    return similarity


def distance_similarity(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + Frobenius distance) between patterns. Shape (left rows, right rows)."""
    left, right = left.astype(float), right.astype(float)  # in single precision the subtraction loses near neighbours
    squared = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1)
    squared -= 2 * left @ right.T
    distance = np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
    return np.reciprocal(np.add(distance, 1, out=distance), out=distance)
