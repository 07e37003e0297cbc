"""The posts before a cutoff, counted by day: what each week holds, and how much of it was collected."""

import bisect
import statistics
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pyspark.sql import DataFrame

from spark_hashtags.common.digest import digest
from spark_hashtags.common.weeks import DAY, before, first_day, week_of, week_of_day
from spark_hashtags.warehouse.post_days import Day, count_days

_GAP_SHARE = 0.05  # a day with less of the usual day's posts than this is a gap in collection,
_GAP_USUAL = 20  # unless the usual day has fewer posts than this, when chance alone empties days
_USUAL_DAYS = 287  # the usual day is the median of this many days with posts around it, as archives grow


class Week(NamedTuple):
    number: int
    posts: int
    days: float
    reason: str | None

    @property
    def partial(self) -> bool:
        return self.days < 7

    @property
    def collected(self) -> bool:
        return self.days > 0 or self.posts > 0


@dataclass(frozen=True)
class Calendar:
    """The weeks that are profiled, and the one before them."""

    weeks: tuple[Week, ...]
    previous: Week

    @property
    def first(self) -> int:
        return self.weeks[0].number


@dataclass(frozen=True)
class Census:
    as_of: datetime
    days: dict[int, Day]  # by days since 1970; only days with posts

    def total(self, field: str, since_week: int | None = None) -> int:
        start = min(self.days, default=0) if since_week is None else first_day(since_week)
        return sum(getattr(counts, field) for day, counts in self.days.items() if day >= start)

    def weeks_with(self, field: str) -> set[int]:
        return {week_of_day(day) for day, counts in self.days.items() if getattr(counts, field)}

    def fingerprints(self, method: str) -> dict[int, int]:
        """For each week with posts, a number that changes when they or the method do."""
        by_week: dict[int, list[object]] = {}
        for day, counts in sorted(self.days.items()):
            by_week.setdefault(week_of_day(day), [method]).append((counts.posts, counts.fingerprint))
        return {week: digest(content) for week, content in by_week.items()}

    def calendar(self, weeks: int | None = None) -> Calendar:
        """The last whole weeks (by default all) and any part of a week after them, from the archive's start at most."""
        cutoff, start = self.as_of.timestamp() / DAY, min(self.days)
        current = week_of(self.as_of)
        first = week_of_day(start) if weeks is None else max(current - weeks, week_of_day(start))
        stop = current + (cutoff > first_day(current))
        days = sorted(self.days)

        def describe(week: int) -> Week:
            low = max(0, min(bisect.bisect(days, first_day(week)) - _USUAL_DAYS // 2, len(days) - _USUAL_DAYS))
            usual = statistics.median(self.days[day].posts for day in days[low : low + _USUAL_DAYS])
            posts, covered, reasons = 0, 0.0, []
            for day in range(first_day(week), first_day(week + 1)):
                found = self.days.get(day, Day(0)).posts
                posts += found
                share = min(max(cutoff - day, 0.0), 1.0)
                if day < start:
                    reasons.append("archive starts")
                elif share * usual >= _GAP_USUAL and found < _GAP_SHARE * share * usual:
                    reasons.append("gap")
                else:
                    covered += share
                if share < 1:
                    reasons.append("cutoff")
            return Week(week, posts, covered, ", ".join(dict.fromkeys(reasons)) or None)

        return Calendar(tuple(map(describe, range(first, stop))), describe(first - 1))


def take_census(posts: DataFrame, as_of: datetime) -> Census:
    """From any frame of posts. Jobs take the stored counts of `PostDays` instead."""
    return Census(as_of, count_days(before(posts, as_of)))
