"""What each day of `posts` holds. The counts are kept in a note, so a new week costs a pass over that week alone."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import orjson
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import DAY, before
from spark_hashtags.runtime.delta_log import DeltaLog
from spark_hashtags.settings import parse_instant
from spark_hashtags.warehouse.schema import row_hash
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

PASSED_ON = ("repost", "quote")
_CONTENT = [column for column in POSTS.columns if column.name != "source"]  # from which file does not matter
_NOTE = "days"


class Day(NamedTuple):
    posts: int
    first: int = 0  # the first post's second since 1970
    last: int = 0
    uses: int = 0  # of hashtags
    reposts: int = 0
    unresolved: int = 0  # posts that name an account without its id
    fingerprint: int = 0  # of the posts' content, in any order and from any files


Days = dict[int, Day]  # by days since 1970; only days with posts


def count_days(posts: DataFrame, *, times_only: bool = False) -> Days:
    """One pass over the posts. With `times_only` it reads one column, and gives `posts`, `first` and `last`."""
    second = F.unix_seconds("created_at")
    content = (
        F.sum(F.coalesce(F.array_size("hashtags"), F.lit(0))),
        F.count_if(F.exists("interactions", lambda one: one["kind"].isin(*PASSED_ON))),
        F.count_if(F.exists("interactions", lambda one: one["user_id"].isNull())),
        F.bit_xor(row_hash(_CONTENT)),
    )
    rows = posts.groupBy(F.floor(second / DAY)).agg(
        F.count("*"), F.min(second), F.max(second), *content * (not times_only)
    )
    return {row[0]: Day(*row[1:]) for row in rows.collect()}


def noted_days(note: Callable[[str], Any], mark: tuple[int, int] | None) -> Days | None:
    """The days that the note holds, if it is of this commit of `posts`."""
    found = note(_NOTE)
    return {day: Day(*counts) for day, *counts in found["days"]} if found and tuple(found["mark"]) == mark else None


class PostDays:
    """The days of a warehouse's posts. `count_days` of the whole table is the reference."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._log = warehouse, warehouse.log(POSTS)
        note = warehouse.note(_NOTE) or {}
        self._mark = tuple(note["mark"]) if note else None
        self._days: Days = {day: Day(*counts) for day, *counts in note.get("days", ())}
        # Of a day that a cutoff splits, by cutoff: the whole day's fingerprint, and the counts before the cutoff.
        self._splits: dict[str, list] = note.get("splits", {})

    def all(self) -> Days:
        with self._warehouse.noting:
            mark = self._log.mark()
            if mark != self._mark:
                posts, added = self._warehouse.read(POSTS), self._mark and _days_added(self._log, self._mark)
                if added is None or mark is None:
                    self._days = count_days(posts) if mark else {}
                elif added:
                    self._days |= count_days(_from_day(before(posts, _start_of(max(added) + 1)), min(added)))
                self._mark = mark
                self._save()
            return self._days

    def times(self) -> Days:
        """For those who need only `posts`, `first` and `last`, and must not wait for the text to be read."""
        return (
            self._days if self._log.mark() == self._mark else count_days(self._warehouse.read(POSTS), times_only=True)
        )

    def before(self, cutoff: datetime) -> Days:
        """The counts of the posts before an instant."""
        with self._warehouse.noting:
            every, instant = self.all(), cutoff.timestamp()
            days = {day: counts for day, counts in every.items() if counts.last + 1 <= instant}
            day, name = math.floor(instant / DAY), cutoff.isoformat()
            if day in every and day not in days and every[day].first < instant:
                if self._splits.get(name, [None])[0] != every[day].fingerprint:
                    found = count_days(_from_day(before(self._warehouse.read(POSTS), cutoff), day))
                    self._splits[name] = [every[day].fingerprint, *found.get(day, ())]
                    self._save()
                if counts := self._splits[name][1:]:
                    days[day] = Day(*counts)
            return days

    def _save(self) -> None:
        days = [(day, *counts) for day, counts in self._days.items()]
        self._warehouse.write_note(_NOTE, self._mark and {"mark": self._mark, "days": days, "splits": self._splits})


def _start_of(day: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=day)


def _from_day(posts: DataFrame, day: int) -> DataFrame:
    return posts.where(F.col("created_at") >= F.lit(_start_of(day)))


def _days_added(log: DeltaLog, mark: tuple[int, ...]) -> set[int] | None:
    """The first and last day of each file appended since a commit. None if any was removed, or the log cannot say."""
    if log.mark(mark[0]) != mark:
        return None
    days = set()
    for version in range(mark[0] + 1, (log.version() or 0) + 1):
        actions = log.actions(version)
        if actions is None or any(action.get("remove", {}).get("dataChange") for action in actions):
            return None
        for file in (action["add"] for action in actions if action.get("add", {}).get("dataChange")):
            statistics = orjson.loads(file.get("stats") or "{}")
            ends = [statistics.get(end, {}).get("created_at") for end in ("minValues", "maxValues")]
            if all(ends):
                days |= {math.floor(parse_instant(end).timestamp() / DAY) for end in ends}
            elif statistics.get("numRecords") != 0:
                return None
    return days
