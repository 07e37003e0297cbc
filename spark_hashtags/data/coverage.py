"""When posts were being collected, and how many there were. All times are whole seconds since 1970."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

HOUR, DAY = 3_600, 86_400
SLOT = 300  # posts are counted by five minutes
_NOT_YET = 2**34
Gap = tuple[datetime, datetime]


def second_of(moment: datetime) -> int:
    """A time without a zone is UTC."""
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() // 1)


@dataclass(frozen=True)
class Coverage:
    """The start of an archive, its gaps, and its posts with a hashtag in each slot.

    Its `clock` stands still during a gap. A window of 24 hours on that clock therefore always holds 24 hours of
    collection, and a gap looks neither like silence nor, when it ends, like a rise. A day on the clock lasts
    `period` seconds, so that what is written for days serves longer periods too.
    """

    gaps: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # disjoint (start, end), in order
    start: int = _NOT_YET  # of the first slot that has a post
    slots: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # their starts, in order
    posts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    period: int = DAY

    def with_gaps(self, gaps: Iterable[Gap], not_before: int = -_NOT_YET) -> "Coverage":
        """Add gaps, which may overlap or repeat. Their parts before `not_before` are ignored."""
        given = ((max(second_of(start), not_before), second_of(end)) for start, end in gaps)
        merged: list[list[int]] = []
        for start, end in sorted([*map(tuple, self.gaps.tolist()), *given]):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            elif start < end:
                merged.append([start, end])
        return replace(self, gaps=np.array(merged, np.int64).reshape(-1, 2))

    def with_posts(self, seconds: np.ndarray, counts: np.ndarray | None = None) -> "Coverage":
        """Count a post, or `counts` of them, at each of these times."""
        if not len(seconds):
            return self
        slots, place = np.unique(np.concatenate([self.slots, seconds // SLOT * SLOT]), return_inverse=True)
        posts = np.bincount(place, np.concatenate([self.posts, np.ones(len(seconds)) if counts is None else counts]))
        start = self.start if len(self.slots) else int(slots[0])  # a late post does not move it
        return replace(self, start=start, slots=slots, posts=posts.astype(np.int64))

    def trimmed(self, clock: int) -> "Coverage":
        """Forget the counts from before this time on the clock, except for the newest."""
        first = min(np.searchsorted(self.clock(self.slots), clock), max(len(self.slots) - 1, 0))
        return replace(self, slots=self.slots[first:], posts=self.posts[first:])

    def clock(self, seconds: np.ndarray | int) -> np.ndarray:
        return self._collected(seconds) * DAY // self.period

    def _collected(self, seconds: np.ndarray | int) -> np.ndarray:
        """Each time less the gaps before it."""
        starts, ends = self.gaps.T
        lost = np.concatenate([[0], np.cumsum(ends - starts)])
        begun = np.searchsorted(starts, seconds, "right")
        still_to_come = np.maximum(np.concatenate([[-_NOT_YET], ends])[begun] - seconds, 0)
        return np.asarray(seconds - lost[begun] + still_to_come)

    def missing(self, start: np.ndarray | int, end: np.ndarray | int) -> np.ndarray:
        """The seconds of gaps in each period."""
        return np.asarray(end - start - (self._collected(end) - self._collected(start)))

    def in_gap(self, seconds: np.ndarray) -> np.ndarray:
        return self.missing(seconds, seconds + 1) > 0

    def age(self, seconds: np.ndarray | int) -> np.ndarray:
        """For how long posts had been collected at each time, on the clock."""
        return np.asarray(self.clock(seconds) - self.clock(self.start))

    def posts_before(self, seconds: np.ndarray, span: int) -> np.ndarray:
        """The posts of the last `span` on the clock, in the slots that were complete at each time."""
        running = np.concatenate([[0], np.cumsum(self.posts)])
        end = seconds // SLOT * SLOT
        first = np.searchsorted(self.clock(self.slots), self.clock(end) - span)
        return running[np.searchsorted(self.slots, end)] - running[first]
