"""A hashtag's users at an instant, its usual users, and the bar at which it surges."""

from typing import NamedTuple

import numpy as np

from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.data.coverage import DAY, HOUR, SLOT, Coverage
from spark_hashtags.data.window import MEMORY, Window

QUIET = 3 * DAY  # after a surge, in which the hashtag cannot surge again
_LOWEST_FLOOR = 20
_SUBJECT_SHARE = 0.8
_WEEK = MEMORY - DAY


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
    counts = window.at(tags, clock)
    usual = counts.daily_users(_WEEK, DAY) / (_WEEK / DAY)
    young = np.flatnonzero(coverage.age(seconds) < MEMORY)
    young = young[~is_subject(window, coverage, tags[young], seconds[young])]
    usual[young] = _usual_so_far(window, coverage, tags[young], seconds[young])
    bar = np.maximum(settings.floor or default_floor(coverage, seconds), settings.factor * usual)
    return Levels(tags, seconds, clock, counts.users(DAY), usual, bar)


def default_floor(coverage: Coverage, seconds: np.ndarray) -> np.ndarray:
    """A fifth of the square root of the daily posts with a hashtag: 20 at 10,000 or fewer, and 200 at a million."""
    hours, hour = np.unique(seconds // HOUR * HOUR, return_inverse=True)
    daily = coverage.posts_before(hours, _WEEK) * DAY / coverage.age(hours).clip(DAY // 4, _WEEK)
    return np.maximum(_LOWEST_FLOOR, np.round(np.sqrt(daily) / 5))[hour]


def is_subject(window: Window, coverage: Coverage, tags: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Whether the archive seems to be about the hashtag, so that its start is the hashtag's and not the collector's.

    That is so if nearly all of the posts so far have the hashtag, and no gap is on record.
    """
    slot = (seconds + 1) // SLOT * SLOT  # the end of the last complete one
    own = window.at(tags, coverage.clock(slot) - 1).uses(MEMORY)
    has_gap = coverage.missing(coverage.start - DAY, seconds) > 0
    return (own > 0) & (own >= _SUBJECT_SHARE * coverage.posts_before(slot, MEMORY)) & ~has_gap


def _usual_so_far(window: Window, coverage: Coverage, tags: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The daily rate in the part of the week that was seen or, in the first two days, in the first half of the time."""
    age = coverage.age(seconds).clip(min=2)
    ago = np.minimum(DAY, age // 2)
    seen = window.at(tags, coverage.clock(seconds)).daily_users(MEMORY - ago, ago)
    return np.where(age >= HOUR, seen * DAY / (age - ago), np.inf)
