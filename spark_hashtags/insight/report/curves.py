"""Reduce a hashtag's hourly counts to what a chart can show, in plain NumPy."""

from collections.abc import Sequence

import numpy as np

HOUR = 3_600
WINDOW_HOURS = 14 * 24
_POINTS = 200


def busiest_window(hours: np.ndarray, posts: np.ndarray, users: np.ndarray) -> list[list[int]]:
    """Return [start, posts, users] for each hour of the busiest two weeks.

    `hours` are sorted, and counted from 1970.
    """
    totals = np.concatenate([[0], np.cumsum(posts)])
    stops = np.searchsorted(hours, hours + WINDOW_HOURS)
    best = int(np.argmax(totals[stops] - totals[:-1]))
    inside = slice(best, stops[best])
    every = np.arange(hours[best] - 1, hours[inside][-1] + 1)  # from the quiet hour before, so that one post is a line
    dense = np.zeros((len(every), 3), np.int64)
    dense[:, 0] = every * HOUR
    dense[hours[inside] - every[0], 1:] = np.column_stack([posts[inside], users[inside]])
    return dense.tolist()


def cumulative(hours: Sequence[int], counts: Sequence[int], first: int, last: int) -> list[list[int]]:
    """Return [time, total before it] at even steps from the start of the hour `first` to the end of `last`."""
    marks = np.unique(np.linspace(first, last + 1, _POINTS).round().astype(np.int64))
    totals = np.concatenate([[0], np.cumsum(counts)])[np.searchsorted(hours, marks)]
    return np.column_stack([marks * HOUR, totals]).astype(np.int64).tolist()
