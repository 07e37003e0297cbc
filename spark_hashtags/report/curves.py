"""Reduce a hashtag's hourly counts to what a chart can show, in plain NumPy."""

import numpy as np

HOUR = 3_600
WINDOW_HOURS = 14 * 24
_POINTS = 100


def around_peak(hours: np.ndarray, posts: np.ndarray, users: np.ndarray) -> list[list[int]]:
    """Return [start, posts, users] for each hour of the busiest two weeks that hold the busiest hour.

    `hours` are sorted, and counted from 1970.
    """
    totals = np.concatenate([[0], np.cumsum(posts)])
    stops = np.searchsorted(hours, hours + WINDOW_HOURS)
    peak = posts.argmax()
    holds_peak = (hours <= hours[peak]) & (stops > peak)
    best = int(np.argmax((totals[stops] - totals[:-1]) * holds_peak))
    inside = slice(best, stops[best])
    every = np.arange(hours[best] - 1, hours[inside][-1] + 1)  # from the quiet hour before, so that one post is a line
    dense = np.zeros((len(every), 3), np.int64)
    dense[:, 0] = every * HOUR
    dense[hours[inside] - every[0], 1:] = np.column_stack([posts[inside], users[inside]])
    return dense.tolist()


def chart_hours(hours: np.ndarray, posts: np.ndarray) -> np.ndarray:
    """Choose the hours at which to show running totals: even steps of time, and of posts, so that waves have detail."""
    totals = np.cumsum(posts)
    busy = hours[np.searchsorted(totals, np.linspace(0, totals[-1], _POINTS))]
    return np.unique(np.concatenate([np.linspace(hours[0], hours[-1] + 1, _POINTS).round(), busy, busy + 1])).astype(
        np.int64
    )


def cumulative(hours: np.ndarray, counts: np.ndarray, marks: np.ndarray) -> list[list[int]]:
    """Return [time, total before it] at the start of each hour of `marks`."""
    totals = np.concatenate([[0], np.cumsum(counts)])[np.searchsorted(hours, marks)]
    return np.column_stack([marks * HOUR, totals]).astype(np.int64).tolist()
