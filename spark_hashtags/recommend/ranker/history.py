"""The record of a group of users, which can be read as of any earlier time.

Times are ages: days before the run's cutoff. A `Span` (newest, oldest] holds the ages above one and up to the other,
so reading as of `days_back` days earlier means using only spans from `days_back` on.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.arrays import find, ratio
from spark_hashtags.recommend.models.threshold import Followees
from spark_hashtags.recommend.ranker.words import WORDS
from spark_hashtags.recommend.sparse import values_at, with_values
from spark_hashtags.runtime.arrow import matrix

YEAR = 365.25
PROFILE_DAYS = 56


class Span(NamedTuple):
    newest: float
    oldest: float = np.inf

    def earlier(self, days: float) -> "Span":
        return Span(self.newest + days, self.oldest + days)

    def within(self, sorted_ages: np.ndarray) -> slice:
        return slice(*np.searchsorted(sorted_ages, self, "right"))

    def holds(self, ages: np.ndarray) -> np.ndarray:
        return (self.newest < ages) & (ages <= self.oldest)


def last(days: float) -> Span:
    return Span(0, days)


def years_ago(years: int, first_day: float = 0, last_day: float = 28) -> Span:
    """Those of the coming days, in an earlier year."""
    return Span(years * YEAR - last_day, years * YEAR - first_day)


def entries_within(ages: sp.csr_array, span: Span) -> sp.csr_array:
    """1 where the entry, which is an age, lies in the span."""
    kept = with_values(ages, span.holds(ages.data).astype(np.float32))
    kept.eliminate_zeros()
    return kept


class UseLog:
    """Uses of hashtags, newest first. Results have a value for each (user, hashtag) pair, in the order of `pairs`."""

    def __init__(self, row: np.ndarray, tag: np.ndarray, age: np.ndarray, shape: tuple[int, int]) -> None:
        cells, pair = np.unique(row * shape[1] + tag, return_inverse=True)
        self.pair, self.age = pair.astype(np.int32), age
        self.row, self.tag = np.divmod(cells, shape[1])
        self.pairs = sp.csr_array((np.arange(1, len(cells) + 1), (self.row, self.tag)), shape)
        self._extremes: dict[float, tuple[np.ndarray, np.ndarray]] = {}  # for the time last asked about

    def place(self, rows: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """Of each pair, or -1."""
        return values_at(self.pairs, rows, tags) - 1

    def count(self, span: Span) -> np.ndarray:
        return np.bincount(self.pair[span.within(self.age)], minlength=len(self.row))

    def decayed(self, days_back: float, half_life: float) -> np.ndarray:
        part = Span(days_back, days_back + 12 * half_life).within(self.age)
        return np.bincount(self.pair[part], np.exp2((days_back - self.age[part]) / half_life), len(self.row))

    def extremes(self, days_back: float) -> tuple[np.ndarray, np.ndarray]:
        """Days since the last use and since the first; NaN without one."""
        if days_back not in self._extremes:
            part, (newest, oldest) = (
                Span(days_back).within(self.age),
                np.full((2, len(self.row)), [[np.inf], [-np.inf]]),
            )
            np.minimum.at(newest, self.pair[part], self.age[part])
            np.maximum.at(oldest, self.pair[part], self.age[part])
            newest[np.isinf(newest)] = oldest[np.isinf(oldest)] = np.nan
            self._extremes = {days_back: (newest - days_back, oldest - days_back)}
        return self._extremes[days_back]

    def by_user(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.row, values, self.pairs.shape[0])

    def by_hashtag(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.tag, values, self.pairs.shape[1])

    def matrix(self, values: np.ndarray) -> sp.csr_array:
        found = with_values(self.pairs, values.astype(np.float32))
        found.eliminate_zeros()
        return found


class WeeklyDimensions(NamedTuple):
    """The interior dimensions of subjects' weeks with posts."""

    row: np.ndarray
    age: np.ndarray  # of the week's end
    values: np.ndarray

    @classmethod
    def of(cls, row: np.ndarray, table: pa.Table, width: int) -> "WeeklyDimensions":
        age = table["age"].to_numpy()
        order = np.lexsort((row, age))
        return cls(row[order], age[order], matrix(table["dimensions"], width)[order])

    def means(self, days_back: float, subjects: int) -> np.ndarray:
        """Over the last weeks that had ended by then; NaN without any."""
        part = slice(*np.searchsorted(self.age, [days_back, days_back + PROFILE_DAYS]))
        row, values = self.row[part], self.values[part].T
        sums = [
            [np.bincount(row, one, subjects) for one in kind] for kind in (np.nan_to_num(values), ~np.isnan(values))
        ]
        return ratio(np.array(sums[0], float), np.array(sums[1], float)).T.astype(np.float32)


def _sets(lists: pa.ChunkedArray, width: int) -> sp.csr_array:
    column = lists.combine_chunks()
    offsets = column.offsets.to_numpy()
    members = column.flatten().to_numpy()
    return sp.csr_array((np.ones(len(members), np.int8), members.copy(), offsets - offsets[0]), (len(column), width))


@dataclass(frozen=True)
class History:
    keys: np.ndarray
    uses: UseLog
    author: np.ndarray  # of each post, newest first
    age: np.ndarray
    tags: sp.csr_array  # posts x hashtags
    words: sp.csr_array  # posts x WORDS
    followees: Followees
    profiles: WeeklyDimensions

    @classmethod
    def of(
        cls, keys: np.ndarray, posts: pa.Table, followees: Followees, profiles: WeeklyDimensions, hashtags: int
    ) -> "History":
        """`posts` has rows (key, age, tags, words)."""
        posts = posts.take(np.lexsort((posts["key"].to_numpy(), posts["age"].to_numpy())))
        author, age, tags = find(keys, posts["key"].to_numpy()), posts["age"].to_numpy(), _sets(posts["tags"], hashtags)
        post = np.repeat(np.arange(len(age)), np.diff(tags.indptr))
        uses = UseLog(author[post], tags.indices, age[post], (len(keys), hashtags))
        return cls(keys, uses, author, age, tags, _sets(posts["words"], WORDS), followees, profiles)

    def posts(self, span: Span) -> np.ndarray:
        return np.bincount(self.author[span.within(self.age)], minlength=len(self.keys))

    def wording(self, span: Span) -> sp.csr_array:
        """Users x WORDS: in how many posts."""
        part = span.within(self.age)
        author = self.author[part]
        posts = sp.csr_array(
            (np.ones(len(author), np.float32), (author, np.arange(len(author)))), (len(self.keys), len(author))
        )
        return posts @ self.words[part]
