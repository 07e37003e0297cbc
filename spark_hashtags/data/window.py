"""Count each hashtag's uses and distinct users in windows that end at any instant, as uses keep arriving.

Every count is a difference of two ranks in a sorted array of (hashtag, time). A user is in the window of width w from
max(use, previous use + w) until use + w, so distinct users are starts less ends. Ranks add up over separately sorted
segments, so new uses form a new segment and segments of like size are merged, as in a log-structured merge tree.
Adding or asking about n uses then costs O(n log n), however many are held.

Times are whole seconds on a `Coverage`'s clock.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.common.arrays import find
from spark_hashtags.data.coverage import DAY

MEMORY = 8 * DAY  # no feature looks further back
_TIME_BITS = 38
_NEVER = -(2**36)
_LARGEST_MERGE = 500_000  # rows, which bounds the longest pause
_ORDER = ("tag", "clock", "second", "micros", "user", "post_id")


def hashed(names: pa.Array | pa.ChunkedArray | Sequence[str]) -> np.ndarray:
    """A 64-bit key for each name, which is the same in every process."""
    if isinstance(names, pa.ChunkedArray):
        names = names.combine_chunks()
    coded = pc.dictionary_encode(pa.array(names, pa.string()))
    keys = pd.util.hash_array(coded.dictionary.to_numpy(zero_copy_only=False), categorize=False)
    return keys.view(np.int64)[coded.indices.to_numpy()]


def keys_of(known: np.ndarray, tags: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A number that sorts by the hashtag's place among the sorted `known`, unknown ones first, and then by time."""
    return (find(known, tags).astype(np.int64) << _TIME_BITS) + times


def _pairs(rows: pa.Table) -> np.ndarray:
    return rows["tag"].to_numpy() * 1_000_003 + rows["user"].to_numpy()  # wraps around, and so is a hash


def _in_order(rows: pa.Table) -> pa.Table:
    return rows.sort_by([(name, "ascending") for name in _ORDER if name in rows.column_names]).combine_chunks()


class Segment:
    """Uses in order of hashtag and time. `previous` is the time of the same user's last use of that hashtag."""

    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows
        tags = rows["tag"].to_numpy()
        self.clock = rows["clock"].to_numpy()
        self.tags = tags[np.diff(tags, prepend=~tags[:1]) != 0]
        self.uses = keys_of(self.tags, tags, self.clock)
        self._previous = rows["previous"].to_numpy()
        self._entries: dict[int, np.ndarray] = {}

    def __reduce__(self) -> tuple[type, tuple[pa.Table]]:
        return Segment, (self.rows,)

    @cached_property
    def is_arrival(self) -> np.ndarray:
        """The uses by someone who had not used the hashtag for a day."""
        return self.clock - self._previous >= DAY

    @cached_property
    def arrivals(self) -> np.ndarray:
        return self.uses[self.is_arrival]

    @cached_property
    def newcomers(self) -> np.ndarray:
        return self.uses[self.clock - self._previous > MEMORY]

    @cached_property
    def is_daily_first(self) -> np.ndarray:
        """Each user's first use of a day."""
        return self.clock // DAY != self._previous // DAY

    @cached_property
    def daily_users(self) -> np.ndarray:
        return self.uses[self.is_daily_first]

    @cached_property
    def median_clock(self) -> float:
        return float(np.median(self.clock))

    @cached_property
    def latest(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of (hashtag, user), and the time of each one's last use."""
        pairs, last = np.unique(_pairs(self.rows)[::-1], return_index=True)
        return pairs, self.clock[::-1][last]

    def entries(self, span: int) -> np.ndarray:
        """When each use begins to be the one that keeps its user in a window of this width."""
        if span not in self._entries:
            self._entries[span] = np.sort(self.uses + np.maximum(self._previous + span - self.clock, 0))
        return self._entries[span]


class Counts:
    """Counts for some hashtags, each up to and including an instant of its own. Results have shape (instants,)."""

    def __init__(self, segments: Sequence[Segment], tags: np.ndarray, clock: np.ndarray) -> None:
        self._size = len(tags)
        self._parts = [(segment, keys_of(segment.tags, tags, clock)) for segment in segments]

    def _between(self, marks: str, span: np.ndarray | int, ago: np.ndarray | int) -> np.ndarray:
        total = np.zeros(self._size, np.int64)
        for segment, now in self._parts:
            keys = getattr(segment, marks)
            total += keys.searchsorted(now - ago, "right") - keys.searchsorted(now - ago - span, "right")
        return total

    def uses(self, span: np.ndarray | int, ago: np.ndarray | int = 0) -> np.ndarray:
        """The uses in the `span` that ended `ago` before each instant."""
        return self._between("uses", span, ago)

    def arrivals(self, span: int, ago: int = 0) -> np.ndarray:
        """The uses by someone who had not used the hashtag for a day."""
        return self._between("arrivals", span, ago)

    def newcomers(self, span: int, ago: int = 0) -> np.ndarray:
        """The uses by someone who had not used the hashtag for eight days."""
        return self._between("newcomers", span, ago)

    def daily_users(self, span: np.ndarray | int, ago: np.ndarray | int = 0) -> np.ndarray:
        """Each day's distinct users, added up."""
        return self._between("daily_users", span, ago)

    def users(self, span: int, ago: int = 0) -> np.ndarray:
        """The distinct users. `span` is at most as long as uses are kept."""
        total = np.zeros(self._size, np.int64)
        for segment, now in self._parts:
            total += segment.entries(span).searchsorted(now - ago, "right")
            total -= segment.uses.searchsorted(now - ago - span, "right")
        return total

    def waits(self, count: int, marks: str = "arrivals", longest: int = DAY) -> np.ndarray:
        """The seconds since the last `count` arrivals or uses, latest first. Shape (instants, count)."""
        waits = [np.full((self._size, count), longest)]
        for segment, now in self._parts:
            if len(keys := getattr(segment, marks)):
                place = keys.searchsorted(now, "right")[:, None] - 1 - np.arange(count)
                waits.append(np.where(place >= 0, now[:, None] - keys.take(place, mode="clip"), longest))
        return np.sort(np.hstack(waits), axis=1)[:, :count]


class Window:
    """The uses of hashtags, as they arrive."""

    def __init__(self, segments: Sequence[Segment] = ()) -> None:
        self.segments = list(segments)

    def add(self, uses: pa.Table, clock: np.ndarray) -> Segment:
        """Add rows with `hashtag`, `user_id` and any other columns, and return them as a segment.

        A late use is dropped if a later one of the same user and hashtag is held already.
        """
        keys = {"tag": hashed(uses["hashtag"]), "user": hashed(uses["user_id"]), "clock": clock}
        for name, values in keys.items():
            uses = uses.append_column(name, pa.array(values, pa.int64()))
        rows = _in_order(uses)
        pairs = _pairs(rows)
        clock = rows["clock"].to_numpy()
        previous = np.full(len(rows), _NEVER)
        for segment in self.segments:
            place = find(segment.latest[0], pairs)
            previous = np.where(place >= 0, np.maximum(previous, segment.latest[1][place]), previous)
        is_kept = previous <= clock
        order = np.argsort(pairs, kind="stable")
        again = np.flatnonzero(np.diff(pairs[order]) == 0)
        previous[order[again + 1]] = np.maximum(previous[order[again + 1]], clock[order[again]])
        rows = rows.append_column("previous", pa.array(previous))
        added = Segment(rows if is_kept.all() else rows.filter(is_kept))
        if len(added.rows):
            self.segments.append(added)
        return added

    def compact(self, oldest: int) -> None:
        """Merge segments of like size, and drop those uses before `oldest` that make up half of a segment."""
        kept: list[Segment] = []
        for segment in self.segments:
            if segment.median_clock < oldest:
                segment = Segment(segment.rows.filter(segment.clock >= oldest))
            while kept and _worth_merging(len(kept[-1].rows), len(segment.rows)):
                segment = Segment(_in_order(pa.concat_tables([kept.pop().rows, segment.rows])))
            if len(segment.rows):
                kept.append(segment)
        self.segments = kept

    def at(self, tags: np.ndarray, clock: np.ndarray) -> Counts:
        return Counts(self.segments, tags, clock)

    def rows(self, tag: int, after: int, until: int) -> pa.Table:
        """One hashtag's uses in (after, until], in order. The window must not be empty."""
        parts = []
        for segment in self.segments:
            ends = keys_of(segment.tags, np.array([tag, tag]), np.array([after, until]))
            first, stop = segment.uses.searchsorted(ends, "right")
            parts.append(segment.rows.slice(first, stop - first))
        return parts[0] if len(parts) == 1 else _in_order(pa.concat_tables(parts))

    def alive(self, after: int) -> dict[int, str]:
        """The key and name of each hashtag that has a use after this time."""
        names: dict[int, str] = {}
        for segment in self.segments:
            last = np.append(np.flatnonzero(np.diff(segment.rows["tag"].to_numpy())), len(segment.rows) - 1)
            recent = segment.clock[last] > after
            tags = segment.tags[recent].tolist()
            names.update(zip(tags, segment.rows["hashtag"].take(last[recent]).to_pylist(), strict=True))
        return names


def _worth_merging(older: int, newer: int) -> bool:
    return older <= 2 * newer and older + newer <= _LARGEST_MERGE
