"""What the warning model knows of a hashtag when a new user takes it up. Counts are shares of its bar."""

import numpy as np

from spark_hashtags.alerts.events import Events
from spark_hashtags.alerts.levels import Levels
from spark_hashtags.data.coverage import DAY, HOUR
from spark_hashtags.data.window import Window

YEAR = 365 * DAY
SURGE_MEMORY = 4 * YEAR
_ARRIVALS = {"5m": 300, "15m": 900, "3h": 3 * HOUR, "6h": 6 * HOUR, "12h": 12 * HOUR}
_WAITS = (2, 3, 5)
FEATURES = (
    *("share", "users", "usual", "last_hour", "posts_each", "yesterday", "last_week", "newcomers"),
    *(f"arrivals_{name}" for name in _ARRIVALS),
    *(f"wait_{place}" for place in _WAITS),
    *("hour", "weekday", "days_since_surge", "surges", "days_from_anniversary"),
)
COLUMN = {name: place for place, name in enumerate(FEATURES)}


def features_at(window: Window, surges: Events, levels: Levels) -> np.ndarray:
    """Shape (instants, FEATURES)."""
    tag, second, clock, users, usual, bar = levels
    counts = window.at(tag, clock)
    waits = counts.waits(max(_WAITS))
    columns = {
        "share": users / bar,
        "users": users,
        "usual": usual / bar,
        "last_hour": counts.users(HOUR) / bar,
        "posts_each": counts.uses(DAY) / users,
        "yesterday": counts.daily_users(DAY, DAY) / bar,
        "last_week": counts.daily_users(DAY, 6 * DAY) / bar,
        "newcomers": counts.newcomers(DAY) / users,
        **{f"arrivals_{name}": counts.arrivals(span) / bar for name, span in _ARRIVALS.items()},
        **{f"wait_{place}": waits[:, place - 1] for place in _WAITS},
        "hour": second % DAY / HOUR,
        "weekday": (second // DAY + 3) % 7,
        "days_since_surge": np.minimum(surges.around(tag, second)[0], SURGE_MEMORY) / DAY,
        "surges": surges.count(tag, second, SURGE_MEMORY),
        "days_from_anniversary": np.minimum(*surges.around(tag, second - YEAR)).clip(max=60 * DAY) / DAY,
    }
    return np.column_stack([columns[name] for name in FEATURES]).astype(np.float32)
