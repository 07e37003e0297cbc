"""Small NumPy steps that several kernels share."""

import numpy as np


def ratio(top: np.ndarray | float, bottom: np.ndarray | float, otherwise: float = np.nan) -> np.ndarray:
    """top / bottom, and `otherwise` where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, otherwise, float), where=bottom != 0)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges joined: starts (7, 2) and lengths (2, 3) give 7, 8, 2, 3, 4."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def find(held: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The position of each wanted key among the sorted `held`, or -1 if it is not there. Shaped like `wanted`."""
    if not len(held):
        return np.full(wanted.shape, -1)
    position = np.searchsorted(held, wanted).clip(max=len(held) - 1)
    return np.where(held[position] == wanted, position, -1)


def to_bits(values: np.ndarray, bits: int) -> np.ndarray:
    """Round to so many significant bits, so that the rounding noise of a sum seldom changes a value."""
    fraction, exponent = np.frexp(values.astype(float))
    return np.ldexp(np.rint(fraction * 2**bits), exponent - bits)
