"""The weekly and daily counts of one block of hashtags, and which hashtags are worth a forecast."""

import re
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_hashtags.common.anniversaries import RULES, Rule
from spark_hashtags.common.arrays import find, ranges
from spark_hashtags.common.weeks import DAY

HISTORY_WEEKS = 370  # seven years
DAY_COLUMNS = tuple(f"day{number}" for number in range(7))
ALIVE_WEEKS = 4  # a hashtag is alive for this long after a post
YEAR_DAYS = (365, 730, 1096)  # back to the same date in earlier years
_LONGEST_YEAR = 385
_SEASON_USERS, _SEASON_DRIFT = 3, 3  # it is in season if it had these users within these weeks, in an earlier year
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_ENDING = re.compile(r"(?:(days?)|(week)|(month))$")  # in English, these hint at how long an occasion lasts
_STRIDE = 1 << 16  # more than any span of days, in both directions


def family_of(hashtag: str) -> str:
    """The name without its years, which #iwd2021 and #iwd2022 share."""
    return _YEAR.sub("", hashtag)


class SparseSeries:
    """Time series that are mostly zero, one a row. Values with the same row and time are added."""

    def __init__(self, row: np.ndarray, time: np.ndarray, value: np.ndarray) -> None:
        kept = value != 0
        self._keys, position = np.unique(row[kept].astype(np.int64) * _STRIDE + time[kept], return_inverse=True)
        self._values = np.bincount(position, value[kept]).astype(np.float32)

    def window(self, rows: np.ndarray, first: np.ndarray, length: int) -> np.ndarray:
        """Return each row's `length` values from its own `first` time on. Shape (rows, length)."""
        start = rows.astype(np.int64) * _STRIDE + first
        low = np.searchsorted(self._keys, start)
        sizes = np.searchsorted(self._keys, start + length) - low
        found, row = ranges(low, sizes), np.repeat(np.arange(len(rows)), sizes)
        window = np.zeros((len(rows), length), np.float32)
        window[row, self._keys[found] - start[row]] = self._values[found]
        return window

    def at(self, rows: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Return each row's value at its own time. Shape (rows,)."""
        return np.append(self._values, np.float32(0))[find(self._keys, rows.astype(np.int64) * _STRIDE + time)]


class Echoes(NamedTuple):
    """Earlier years' users, moved to the weeks in which one rule of the calendar would bring them back."""

    users: list[SparseSeries]  # from one year earlier, from two, ...
    agreement: SparseSeries  # how many of them did come back on their very day


class Cases(NamedTuple):
    """Things to forecast: a hashtag's users in the week `target`, from the weeks before `origin`. Shapes (cases,)."""

    row: np.ndarray
    origin: np.ndarray
    target: np.ndarray

    def where(self, kept: np.ndarray | slice) -> "Cases":
        return Cases._make(column[kept] for column in self)


class HashtagHistory:
    """Some hashtags' rows of `weekly_counts`. It must hold whole families."""

    def __init__(self, counts: pa.Table, end: datetime) -> None:
        counts = counts.sort_by([("hashtag", "ascending"), ("week", "ascending")])  # so that sums round alike
        row, self.hashtags = pd.factorize(counts["hashtag"].to_numpy())
        families = [family_of(tag) for tag in self.hashtags]
        self.family = pd.factorize(np.array(families, object))[0]
        self.name_length = np.array([len(tag) for tag in self.hashtags])
        self.ending = np.array([found.lastindex if (found := _ENDING.search(name)) else 0 for name in families])
        self.year = np.array([int(found[0]) if (found := _YEAR.search(tag)) else np.nan for tag in self.hashtags])
        self._row, self._week, self._users = row, counts["week"].to_numpy(), counts["users"].to_numpy()
        self.first_week = np.zeros(len(self.hashtags), int)
        np.minimum.at(self.first_week, row, self._week)
        self.weekly = {
            name: SparseSeries(row, self._week, counts[name].to_numpy())
            for name in counts.column_names
            if name not in ("hashtag", "week", *DAY_COLUMNS)
        }
        self.family_weekly = SparseSeries(self.family[row], self._week, self._users)
        by_day = np.column_stack([counts[name].to_numpy() for name in DAY_COLUMNS])
        entry, weekday = np.nonzero(by_day)
        row, day = row[entry], 7 * self._week[entry] + weekday
        self.daily = SparseSeries(row, day, by_day[entry, weekday])
        # Each week's distinct users are shared out over its days, so that any seven days give about theirs.
        users = by_day[entry, weekday] * (self._users / by_day.sum(1))[entry]
        self.echoes = [self._echoes(rule, round(end.timestamp() / DAY), row, day, users) for rule in RULES]

    def _echoes(self, rule: Rule, day_0: int, row: np.ndarray, day: np.ndarray, users: np.ndarray) -> Echoes:
        first = -7 * HISTORY_WEEKS
        next_year = rule(day_0 + np.arange(first, _LONGEST_YEAR * len(YEAR_DAYS))) - day_0
        later, weeks, came_back = day, [], []
        for _ in YEAR_DAYS:
            later = next_year[later - first]
            weeks.append(later // 7)
            came_back.append(np.minimum(self.daily.at(row, later), self.daily.at(row, day)))
        agreement = SparseSeries(np.tile(row, len(weeks)), np.concatenate(weeks), np.concatenate(came_back))
        return Echoes([SparseSeries(row, week, users) for week in weeks], agreement)

    def activity(self) -> np.ndarray:
        """Sum the users of all hashtags in each week. Shape (HISTORY_WEEKS,)."""
        return np.bincount(self._week + HISTORY_WEEKS, self._users, HISTORY_WEEKS)

    def cases(self, origin: int, weeks_ahead: int) -> Cases:
        """Each of the coming weeks, for the hashtags that are alive at the origin or in season after it."""
        age = origin - self._week
        wanted = (age > 0) & (age <= ALIVE_WEEKS)
        for days in YEAR_DAYS:
            ahead = round(days / 7) - age
            wanted |= (self._users >= _SEASON_USERS) & (ahead >= -_SEASON_DRIFT) & (ahead < weeks_ahead + _SEASON_DRIFT)
        rows = np.repeat(np.unique(self._row[wanted]), weeks_ahead)
        return Cases(rows, np.full(len(rows), origin), origin + np.arange(len(rows)) % weeks_ahead)

    def users(self, cases: Cases) -> np.ndarray:
        """The outcomes. Shape (cases,)."""
        return self.weekly["users"].at(cases.row, cases.target)
