"""Estimate the cycles of the day and the week. Bins are numbered from the origin, so the past is negative."""

from typing import NamedTuple

import numpy as np

from spark_hashtags.forecast.carry import DAY, HOUR, WEEK
from spark_hashtags.forecast.hcwmf.settings import Matrix

_MEMORY = 3  # half-life of a rhythm, in cycles
_UNSEEN_WEIGHT = 0.1  # in bins: a time that was never observed is taken to be average
_FLOOR = 0.03
_LONGEST_PERIOD = 288


def decay(bins: int, half_life: float) -> Matrix:
    """Return exponentially decaying weights, oldest first; the newest is 1. Shape (bins,)."""
    return 0.5 ** (np.arange(bins)[::-1] / half_life)


class Seasonality(NamedTuple):
    """The cycle of a grid of bins: the day; with bins of a day or more, the week; and with longer ones, none."""

    bin_seconds: int

    @property
    def cycle(self) -> float:
        """The length of the cycle, in bins."""
        return max(1, (DAY if self.bin_seconds < DAY else WEEK) / self.bin_seconds)

    @property
    def period(self) -> int:
        """The cycle in whole bins, or the first part of it if the bins are very short."""
        return min(round(self.cycle), _LONGEST_PERIOD)

    def nearness(self, lag: Matrix, width: float) -> Matrix:
        """Apply a periodic Gaussian kernel, which is 1 at a lag of whole cycles.

        `width` is in hours, or in thirds of a bin when the cycle is the week.
        """
        unit = max(HOUR / self.bin_seconds, 1 / 2) if self.bin_seconds < DAY else 1 / 3
        return np.exp(-0.5 * (((lag + self.cycle / 2) % self.cycle - self.cycle / 2) / (width * unit)) ** 2)

    def memory(self, bins: int) -> Matrix:
        return decay(bins, _MEMORY * self.cycle)

    def rhythm(self, series: Matrix, width: float, first: int, stop: int) -> Matrix:
        """Return a seasonal index: the series at the same time of past cycles, over its mean. Shape (stop - first,)."""
        series = np.trim_zeros(series, "f")
        recency = self.memory(len(series))
        if recency @ series == 0:
            return np.ones(stop - first)
        near = self.nearness(np.arange(first + 1, stop + len(series), dtype=float), width)
        relative = series / np.average(series, weights=recency)
        seen, weight = (np.convolve(near, values, "valid") for values in (recency * relative, recency))
        return (seen + _UNSEEN_WEIGHT) / (weight + _UNSEEN_WEIGHT) + _FLOOR

    def weekday(self, series: Matrix, first: int, stop: int) -> Matrix:
        """Return the log of each bin's weekday effect, against the same hours of other days. Shape (stop - first,).

        It counts only as far as the last two weeks agree, so that one burst is not taken for a weekly event.
        """
        if self.bin_seconds >= DAY or len(series) * self.bin_seconds < 2 * WEEK:
            return np.zeros(stop - first)
        edges = np.arange(-len(series), 1) * self.bin_seconds / HOUR
        hourly = np.diff(np.interp(np.arange(-336, 1), edges, np.append(0, np.cumsum(series)))).reshape(2, 168)
        smooth = np.log(sum(np.roll(hourly, shift, axis=1) for shift in range(-3, 4)) + 10).reshape(2, 7, 24)
        weeks = (smooth - np.median(smooth, axis=1, keepdims=True)).reshape(2, 168)
        agreed = np.median([*weeks, np.zeros(168)], axis=0)
        return agreed[((np.arange(first, stop) + 0.5) * self.bin_seconds // HOUR).astype(int) % 168]
