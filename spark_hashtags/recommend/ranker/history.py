"""Hold the posts of a group of users in a form that can be read as of any earlier time.

Times are ages: days before the run's cutoff. A `Span` (newest, oldest] holds the ages above one and up to the other,
so reading as of `days_back` days earlier means using only spans from `days_back` on.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.arrays import find, ratio
from spark_hashtags.common.sparse import values_at, with_values
from spark_hashtags.recommend.models.threshold import Followees
from spark_hashtags.recommend.ranker.words import WORDS
from spark_hashtags.runtime.arrow import matrix

YEAR = 365.25
PROFILE_DAYS = 56


class Span(NamedTuple):
    """The ages in the interval (newest, oldest], in days."""

    newest: float
    oldest: float = np.inf

    def earlier(self, days: float) -> "Span":
        return Span(self.newest + days, self.oldest + days)

    def within(self, sorted_ages: np.ndarray) -> slice:
        """Return the slice of the ascending ages that lie in the span."""
        return slice(*np.searchsorted(sorted_ages, self, "right"))

    def holds(self, ages: np.ndarray) -> np.ndarray:
        return (self.newest < ages) & (ages <= self.oldest)


def last(days: float) -> Span:
    return Span(0, days)


def years_ago(years: int, first_day: float = 0, last_day: float = 28) -> Span:
    """Return the span of the coming days `first_day` to `last_day`, in an earlier year."""
    return Span(years * YEAR - last_day, years * YEAR - first_day)


def entries_within(ages: sp.csr_array, span: Span) -> sp.csr_array:
    """Return a 0/1 matrix of the entries, which are ages, that lie in the span."""
    kept = with_values(ages, span.holds(ages.data).astype(np.float32))
    kept.eliminate_zeros()
    return kept


class UseLog:
    """Every use of a hashtag, newest first.

    `pair` and `age` have shape (uses,). `row` and `item` name the distinct (user, hashtag) pairs, and have shape
    (pairs,).
    """

    def __init__(self, row: np.ndarray, item: np.ndarray, age: np.ndarray, shape: tuple[int, int]) -> None:
        cells, pair = np.unique(row * shape[1] + item, return_inverse=True)
        self.pair, self.age = pair.astype(np.int32), age
        self.row, self.item = np.divmod(cells, shape[1])
        self.pairs = sp.csr_array((np.arange(1, len(cells) + 1), (self.row, self.item)), shape)
        self._use_ages: dict[float, tuple[np.ndarray, np.ndarray]] = {}  # for the time last asked about

    def pair_index(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return the index of each (user, hashtag) among the pairs, or -1 if it has none. Shape (rows,)."""
        return values_at(self.pairs, rows, items) - 1

    def count(self, span: Span) -> np.ndarray:
        """Count each pair's uses in the span. Shape (pairs,)."""
        return np.bincount(self.pair[span.within(self.age)], minlength=len(self.row))

    def decayed(self, days_back: float, half_life: float, *, once_a_day: bool = False) -> np.ndarray:
        """Count each pair's uses with exponential time decay, as of `days_back`. Shape (pairs,)."""
        part = Span(days_back, days_back + 12 * half_life).within(self.age)
        weights = np.exp2((days_back - self.age[part]) / half_life)
        return np.bincount(self.pair[part], weights * self._ends_day[part] if once_a_day else weights, len(self.row))

    @cached_property
    def _ends_day(self) -> np.ndarray:
        """Mark each pair's last use in each day of age. Shape (uses,)."""
        marks = np.zeros(len(self.pair), bool)
        marks[np.unique(np.ceil(self.age).astype(np.int64) * len(self.row) + self.pair, return_index=True)[1]] = True
        return marks

    def last_and_first_use(self, days_back: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the days since each pair's last and first use, or NaN without one. Shape (pairs,) each."""
        if days_back not in self._use_ages:
            part, (newest, oldest) = (
                Span(days_back).within(self.age),
                np.full((2, len(self.row)), [[np.inf], [-np.inf]]),
            )
            np.minimum.at(newest, self.pair[part], self.age[part])
            np.maximum.at(oldest, self.pair[part], self.age[part])
            newest[np.isinf(newest)] = oldest[np.isinf(oldest)] = np.nan
            self._use_ages = {days_back: (newest - days_back, oldest - days_back)}
        return self._use_ages[days_back]

    def days_idle(self, days_back: float) -> np.ndarray:
        """Return the days since each user last posted any hashtag, or NaN without one. Shape (users,)."""
        idle = np.full(self.pairs.shape[0], np.nan)
        np.fmin.at(idle, self.row, self.last_and_first_use(days_back)[0])
        return idle

    def latest(self, days_back: float, half_life: float) -> np.ndarray:
        """Like `decayed`, but as of each user's last use, so that it does not fade in a silence. Shape (pairs,)."""
        part = Span(days_back).within(self.age)
        pair, start = self.pair[part], days_back + self.days_idle(days_back)[self.row]
        halvings = (self.age[part] - start[pair]) / half_life
        return np.bincount(pair[halvings < 12], np.exp2(-halvings[halvings < 12]), len(self.row))

    def by_user(self, values: np.ndarray) -> np.ndarray:
        """Sum a value for each pair by user. Shape (users,)."""
        return np.bincount(self.row, values, self.pairs.shape[0])

    def by_hashtag(self, values: np.ndarray) -> np.ndarray:
        """Sum a value for each pair by hashtag. Shape (hashtags,)."""
        return np.bincount(self.item, values, self.pairs.shape[1])

    def matrix(self, values: np.ndarray) -> sp.csr_array:
        """Lay out a value for each pair as a sparse matrix. Shape (users, hashtags)."""
        found = with_values(self.pairs, values.astype(np.float32))
        found.eliminate_zeros()
        return found


class WeeklyDimensions(NamedTuple):
    """The interior dimensions of each subject's weeks with posts. `values` has shape (rows, dimensions)."""

    row: np.ndarray
    age: np.ndarray  # of the week's end
    values: np.ndarray

    @classmethod
    def of(cls, row: np.ndarray, table: pa.Table, width: int) -> "WeeklyDimensions":
        age = table["age"].to_numpy()
        order = np.lexsort((row, age))
        return cls(row[order], age[order], matrix(table["dimensions"], width)[order])

    def means(self, days_back: float, subjects: int) -> np.ndarray:
        """Average the last weeks that had ended by then; NaN without any. Shape (subjects, dimensions)."""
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
    """The posts, followees and weekly dimensions of the users with these sorted `keys`."""

    keys: np.ndarray
    uses: UseLog
    author: np.ndarray  # of each post, newest first
    age: np.ndarray
    items: sp.csr_array  # posts x hashtags
    words: sp.csr_array  # posts x WORDS
    followees: Followees
    profiles: WeeklyDimensions

    @classmethod
    def of(
        cls, keys: np.ndarray, posts: pa.Table, followees: Followees, profiles: WeeklyDimensions, hashtags: int
    ) -> "History":
        """Build a history from `posts` with rows (key, age, items, words)."""
        posts = posts.take(np.lexsort((posts["key"].to_numpy(), posts["age"].to_numpy())))
        author, age, items = (
            find(keys, posts["key"].to_numpy()),
            posts["age"].to_numpy(),
            _sets(posts["items"], hashtags),
        )
        post = np.repeat(np.arange(len(age)), np.diff(items.indptr))
        uses = UseLog(author[post], items.indices, age[post], (len(keys), hashtags))
        return cls(keys, uses, author, age, items, _sets(posts["words"], WORDS), followees, profiles)

    def posts(self, span: Span) -> np.ndarray:
        """Count each user's posts in the span. Shape (users,)."""
        return np.bincount(self.author[span.within(self.age)], minlength=len(self.keys))

    def posts_of(self, rows: np.ndarray, span: Span) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of these users' posts in the span, and each one's place in `rows`, which ascends."""
        part = span.within(self.age)
        place = np.full(len(self.keys), -1)
        place[rows] = np.arange(len(rows))
        author = place[self.author[part]]
        return part.start + np.flatnonzero(author >= 0), author[author >= 0]

    def word_counts(self, span: Span) -> sp.csr_array:
        """Count each user's posts in the span that contain each word. Shape (users, WORDS)."""
        part = span.within(self.age)
        author = self.author[part]
        posts = sp.csr_array(
            (np.ones(len(author), np.float32), (author, np.arange(len(author)))), (len(self.keys), len(author))
        )
        return posts @ self.words[part]
