"""The negative binomial by mean and shape. Its reference is in `scipy.stats`, which is slow to import."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammaln, nbdtrik, xlog1py


def log_probability(count: np.ndarray, mean: np.ndarray, shape: np.ndarray) -> np.ndarray:
    success = shape / (shape + mean)
    ways = gammaln(shape + count) - gammaln(count + 1) - gammaln(shape)
    return ways + shape * np.log(success) + xlog1py(count, -success)


def quantile(share: float | np.ndarray, mean: np.ndarray, shape: ArrayLike) -> np.ndarray:
    """The least count k with P(X <= k) >= share, where P(X <= k) = I_success(shape, k + 1)."""
    success = np.divide(shape, np.add(shape, mean))
    nearest = np.where(success < 1, np.rint(nbdtrik(share, shape, success)), 0)  # of the continuous inverse
    return nearest + (betainc(shape, nearest + 1, success) < share)
