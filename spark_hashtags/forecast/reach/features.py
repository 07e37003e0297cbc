"""What the reach model knows of a hashtag at an origin. Times are on the clock, where a period is a day."""

from typing import NamedTuple

import numpy as np

from spark_hashtags.data.coverage import DAY, HOUR, Coverage
from spark_hashtags.data.usual import history_seen, usual_users
from spark_hashtags.data.window import Window

_ARRIVALS = {"15m": 900, "1h": HOUR, "2h": 2 * HOUR, "4h": 4 * HOUR, "8h": 8 * HOUR, "16h": 16 * HOUR}
FEATURES = (
    *("level", "users_1h", "users_4h", "users_12h", "uses_15m", "uses_1h", "uses", "newcomers"),
    *(f"arrivals_{name}" for name in _ARRIVALS),
    *("day_1", "day_2", "day_6", "median_day", "steady", "usual", "week"),
    *("silence", "third_arrival", "hour", "weekday"),
)
COLUMN = {name: place for place, name in enumerate(FEATURES)}
SMOOTHING = 0.5  # users, added to every count before its logarithm


class Origins(NamedTuple):
    """Hashtags at some origins."""

    users: np.ndarray  # distinct, in the last period
    features: np.ndarray  # origins x FEATURES. `level` is the log of those users, and counts are log ratios to them


def describe(window: Window, coverage: Coverage, tags: np.ndarray, origins: np.ndarray) -> Origins:
    """Use what came before each origin. Days from before the archive began are taken to have been usual ones."""
    seconds = origins - 1
    counts = window.at(tags, coverage.clock(seconds))
    seen = history_seen(window, coverage, tags, seconds)
    users = counts.users(DAY)
    usual = usual_users(window, coverage, tags, seconds)
    usual = np.where(np.isfinite(usual), usual, users * DAY / np.maximum(seen, HOUR // 4))

    def unseen(span: int, ago: int = 0) -> np.ndarray:
        return usual * np.clip(ago + span - seen, 0, span) / DAY

    days = [counts.users(DAY, back * DAY) + unseen(DAY, back * DAY) for back in range(7)]
    quietest = np.min(days[:4], axis=0)
    level = np.log(days[0] + SMOOTHING)
    relative = {
        **{f"users_{hours}h": counts.users(hours * HOUR) + unseen(hours * HOUR) for hours in (1, 4, 12)},
        **{f"arrivals_{name}": counts.arrivals(span) + unseen(span) for name, span in _ARRIVALS.items()},
        **{f"day_{back}": days[back] for back in (1, 2, 6)},
        "uses_15m": counts.uses(900),
        "uses_1h": counts.uses(HOUR),
        "uses": counts.uses(DAY) + unseen(DAY),
        "newcomers": counts.newcomers(DAY),
        "median_day": np.median(days, axis=0),
        "steady": np.maximum(quietest - 2 * np.sqrt(quietest), 0),  # what it can be relied on to have
        "usual": usual,
        "week": counts.users(7 * DAY) + unseen(7 * DAY),
    }
    columns = {name: np.log(count + SMOOTHING) - level for name, count in relative.items()} | {
        "level": level,
        "silence": np.log1p(counts.waits(1, "uses", 7 * DAY)[:, 0] / HOUR),
        "third_arrival": np.log1p(counts.waits(3)[:, 2] / HOUR),
        "hour": origins % DAY / HOUR,
        "weekday": (origins / DAY + 3) % 7,
    }
    return Origins(users, np.column_stack([columns[name] for name in FEATURES]).astype(np.float32))
