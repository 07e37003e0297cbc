"""Choose the earlier times at which training examples are made, and how users and negatives are sampled."""

from typing import NamedTuple

import numpy as np

from spark_hashtags.data.adoptions import TEST_WEEKS

WINDOW_DAYS = 7 * TEST_WEEKS
OLDEST_DAY = 4_000
_MOST_TIMES, _FEWEST_TIMES = 26, 6
_USER_WINDOWS, _NEGATIVES, _CANDIDATES = 24_000, 250_000, 220
_OLDEST_SHARE_IGNORED = 0.01  # so few old posts do not make an archive long


class TrainingPlan(NamedTuple):
    """Features are taken at each of `days_before_cutoff`, and labels from the `window` days after it."""

    window: int
    days_before_cutoff: tuple[int, ...]
    user_share: float
    negative_share: float

    @classmethod
    def of(cls, uses_by_age: np.ndarray, users: int) -> "TrainingPlan":
        """Make a plan from the uses on each day of age.

        A short archive gets windows that overlap, and a very short one shorter windows or none.
        """
        days = int(np.searchsorted(np.cumsum(uses_by_age), (1 - _OLDEST_SHARE_IGNORED) * uses_by_age.sum())) + 1
        window = min(WINDOW_DAYS, days // 2)
        if not window:
            return cls(0, (), 0, 0)
        room, times = days - window - max(1, window // 2), np.clip(_USER_WINDOWS // users, _FEWEST_TIMES, _MOST_TIMES)
        step = next(
            (step for step in (window, window // 2) if step and room >= step * (times // 2)), max(1, window // 4)
        )
        days_before_cutoff = tuple(range(window, window + room + 1, step)[:times])
        share = min(1.0, _USER_WINDOWS / (users * len(days_before_cutoff)))
        return cls(
            window,
            days_before_cutoff,
            share,
            min(1.0, _NEGATIVES / (share * users * len(days_before_cutoff) * _CANDIDATES)),
        )
