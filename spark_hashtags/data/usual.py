"""A hashtag's usual daily users, also when the archive is younger than the week that they are taken from."""

import numpy as np

from spark_hashtags.data.coverage import DAY, HOUR, SLOT, Coverage
from spark_hashtags.data.window import MEMORY, Window

WEEK = MEMORY - DAY
_SUBJECT_SHARE = 0.8


def usual_users(window: Window, coverage: Coverage, tags: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The mean daily users in the week before the last 24 hours. It is infinite, for unknown, in the first hour."""
    usual = window.at(tags, coverage.clock(seconds)).daily_users(WEEK, DAY) / (WEEK / DAY)
    young = np.flatnonzero(history_seen(window, coverage, tags, seconds) < MEMORY)
    usual[young] = _usual_so_far(window, coverage, tags[young], seconds[young])
    return usual


def history_seen(window: Window, coverage: Coverage, tags: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """How far back each hashtag's uses are known, up to MEMORY."""
    seen = coverage.age(seconds).clip(max=MEMORY)
    young = np.flatnonzero(seen < MEMORY)
    seen[young[_is_subject(window, coverage, tags[young], seconds[young])]] = MEMORY
    return seen


def _is_subject(window: Window, coverage: Coverage, tags: np.ndarray, seconds: np.ndarray) -> np.ndarray:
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
