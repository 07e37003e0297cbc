"""Draw training examples: a hashtag at an earlier origin, and the users who followed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spark_hashtags.data.coverage import DAY, Coverage
from spark_hashtags.data.window import Segment, Window
from spark_hashtags.forecast.reach.features import describe

EXAMPLES = 24_000
_HALF_LIFE = 365  # periods
_LATE_SHARE, _LATEST = 0.1, 5  # some origins are up to this many periods after a use, so that silence is learned too


class Examples(NamedTuple):
    """All but `features` have shape (examples,)."""

    tag: np.ndarray
    origin: np.ndarray
    draws: np.ndarray
    users: np.ndarray  # of the last period
    features: np.ndarray
    posters: np.ndarray  # over the horizon

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """In an order that does not depend on the parts."""
        whole = cls._make(map(np.concatenate, zip(*parts, strict=True)))
        order = np.lexsort((whole.tag, whole.origin))
        return whole.take(order)

    def take(self, chosen: np.ndarray) -> "Examples":
        return Examples._make(column[chosen] for column in self)


class Grid(NamedTuple):
    """The origins are whole bins before `until`. All in seconds."""

    until: int
    bin: int
    horizon: int

    @property
    def period(self) -> int:
        return max(self.horizon, DAY)

    def recency(self, seconds: np.ndarray) -> np.ndarray:
        return 0.5 ** ((self.until - seconds) / (_HALF_LIFE * self.period))


def draw_examples(
    uses: Segment, coverage: Coverage, grid: Grid, hashtag_share: float = 1, eligible: np.ndarray | bool = True
) -> Examples:
    """Draw origins in the period after random uses, so that a hashtag is drawn in proportion to its users then.

    The draws follow from hashes, so the examples of some hashtags do not depend on the others. The `eligible` uses are
    those of `hashtag_share` of the archive's hashtags.
    """
    rate = EXAMPLES / max(1, hashtag_share * float(coverage.posts @ grid.recency(coverage.slots)))
    repeats = int(np.clip(np.ceil(rate), 1, 6))  # a short archive is drawn from at more origins
    firsts = np.repeat(np.flatnonzero(uses.is_daily_first & eligible), repeats)
    tags, users, seconds = (uses.rows[name].to_numpy()[firsts] for name in ("tag", "user", "second"))
    seeds = (tags * 1_000_003 + users) * 1_000_003 + seconds * repeats + np.arange(len(firsts)) % repeats
    chance, lag, lateness = (pd.util.hash_array(seeds * 3 + stream) / 2.0**64 for stream in range(3))
    wait = lag * grid.period * np.where(lateness < _LATE_SHARE, _LATEST, 1)
    origins = grid.until - (grid.until - 1 - seconds - wait.astype(np.int64)) // grid.bin * grid.bin
    is_drawn = (chance < rate / repeats * grid.recency(seconds)) & (origins + grid.horizon <= grid.until)
    pairs, draws = np.unique(np.column_stack([tags, origins])[is_drawn], axis=0, return_counts=True)

    is_known = coverage.missing(pairs[:, 1], pairs[:, 1] + grid.horizon) <= grid.horizon / 20
    is_known &= coverage.age(pairs[:, 1]) >= 2 * DAY
    tags, origins = pairs[is_known].T
    window = Window([uses])
    ahead = window.at(tags, coverage.clock(origins + grid.horizon - 1))
    posters = ahead.users(grid.horizon * DAY // grid.period)
    return Examples(tags, origins, draws[is_known], *describe(window, coverage, tags, origins), posters)
