"""A hashtag's users at an instant, its usual users, and the bar at which it surges."""

from typing import NamedTuple

import numpy as np

from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.data.coverage import DAY, HOUR, Coverage
from spark_hashtags.data.usual import WEEK, usual_users
from spark_hashtags.data.window import Window

QUIET = 3 * DAY  # after a surge, in which the hashtag cannot surge again
_LOWEST_FLOOR = 20


class Levels(NamedTuple):
    """Each array has shape (instants,)."""

    tag: np.ndarray
    second: np.ndarray
    clock: np.ndarray
    users: np.ndarray  # distinct, in the last 24 hours
    usual: np.ndarray  # daily users in the week before those; infinite while that is unknown
    bar: np.ndarray

    def take(self, chosen: np.ndarray) -> "Levels":
        return Levels._make(column[chosen] for column in self)


def levels_at(
    window: Window, coverage: Coverage, settings: AlertSettings, tags: np.ndarray, seconds: np.ndarray
) -> Levels:
    clock = coverage.clock(seconds)
    usual = usual_users(window, coverage, tags, seconds)
    bar = np.maximum(settings.floor or default_floor(coverage, seconds), settings.factor * usual)
    return Levels(tags, seconds, clock, window.at(tags, clock).users(DAY), usual, bar)


def default_floor(coverage: Coverage, seconds: np.ndarray) -> np.ndarray:
    """A fifth of the square root of the daily posts with a hashtag: 20 at 10,000 or fewer, and 200 at a million."""
    hours, hour = np.unique(seconds // HOUR * HOUR, return_inverse=True)
    daily = coverage.posts_before(hours, WEEK) * DAY / coverage.age(hours).clip(DAY // 4, WEEK)
    return np.maximum(_LOWEST_FLOOR, np.round(np.sqrt(daily) / 5))[hour]
