"""When an archive starts and ends, with stray posts set aside, and which cutoffs make sense for it."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from spark_hashtags.common.weeks import DAY
from spark_hashtags.warehouse.post_days import Days

FAR = timedelta(weeks=4)  # a cutoff this long after the last post is taken for a mistake
_STRAY_SHARE = 0.01  # of the posts; one post may always be a stray
_STRAY_GAP_DAYS, _GAP_FACTOR = 90, 4  # and the gap must be this many times the longest of the last few
_RECENT_DAYS, _FEWEST_POSTS = 30, 10


@dataclass(frozen=True)
class ArchiveSpan:
    first: datetime
    last: datetime  # of the posts that are not strays
    strays: int
    last_stray: datetime

    @classmethod
    def of(cls, days: Days) -> "ArchiveSpan | None":
        """None without posts."""
        if not days:
            return None
        order = sorted(days)
        body = _days_before_strays(order, days)
        first, last, stray = (
            datetime.fromtimestamp(second, UTC)
            for second in (days[order[0]].first, days[order[body - 1]].last, days[order[-1]].last)
        )
        return cls(first, last, sum(days[day].posts for day in order[body:]), stray)

    def cut_at(self, cutoff: datetime) -> "ArchiveSpan":
        """Without saying anything of the posts from the cutoff on."""
        last = min(self.last, cutoff - timedelta(seconds=1))
        return ArchiveSpan(self.first, last, 0, last)

    @property
    def end(self) -> datetime:
        """The end of the last post's hour, which is the default cutoff."""
        return self.last.replace(minute=0, second=0) + timedelta(hours=1)

    @property
    def latest_cutoff(self) -> datetime:
        """Results of a later cutoff never displace others, in the views or in pruning."""
        return self.end + FAR


def _days_before_strays(order: list[int], days: Days) -> int:
    """Strays are a few last posts that are dated after today, or that follow a gap unlike any shortly before it."""
    total = sum(counts.posts for counts in days.values())
    body, later, tomorrow = len(order), 0, time.time() / DAY + 1
    for position in range(len(order) - 1, 0, -1):
        later += days[order[position]].posts
        few, future = later <= max(1, _STRAY_SHARE * total), order[position] > tomorrow
        if not (few or future):
            break
        usual = max((b - a for a, b in pairwise(order[max(0, position - _RECENT_DAYS) : position])), default=0)
        gap = order[position] - order[position - 1]
        if gap > max(_STRAY_GAP_DAYS, _GAP_FACTOR * usual) and (future or total - later >= _FEWEST_POSTS):
            body = position
    return body
