"""The posts that a search found: a page of them, their timeline, and all of them as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from spark_hashtags.common.spreadsheets import inert
from spark_hashtags.common.weeks import DAY, WEEK
from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record
from spark_hashtags.serve.index import Hits

COLUMNS = ("post_id", "user_id", "user_name", "created_at", "text", "hashtags", "language", "is_repost")
_STEPS = (60, 600, 3_600, DAY, WEEK, 4 * WEEK, 52 * WEEK)
_MOST_BINS = 800
_MONDAY = 4 * DAY  # the first of 1970
_CSV_ROWS = 20_000  # at a time


def records(stored: Stored, posts: pa.Table) -> list[Record]:
    """With the handle of an author whom the post gives only by id."""
    rows = posts.to_pylist()
    unnamed = {row["user_id"] for row in rows if not row["user_name"]}
    names = stored.names(unnamed) if unnamed else {}
    return [row | {"user_name": row["user_name"] or names.get(row["user_id"])} for row in rows]


def timelines(*series: np.ndarray, origin: int | None = None) -> tuple[int, list[int], list[np.ndarray]]:
    """The width of a bin in seconds, each bin's start, and each series' counts, from times in microseconds.

    Weeks start on Monday, unless the first bin is to start at `origin`.
    """
    filled = [times for times in series if len(times)]
    if not filled:
        return DAY, [], [np.zeros(0, int) for _ in series]
    first = min(times.min() for times in filled) // 10**6 if origin is None else origin
    last = max(times.max() for times in filled) // 10**6
    step = next((step for step in _STEPS if last - first < step * _MOST_BINS), _STEPS[-1])
    origin = int(first - (first - _MONDAY) % step) if origin is None else origin
    starts = list(range(origin, last + 1, step))
    counts = [np.bincount((times - origin * 10**6) // (step * 10**6), minlength=len(starts)) for times in series]
    return step, starts, counts


def page(stored: Stored, hits: Hits, offset: int, limit: int, *, newest_first: bool) -> Record:
    numbers = hits.in_order(offset + limit, newest_first=newest_first)[offset:]
    step, starts, (counts,) = timelines(hits.times)
    return {
        "total": len(hits),
        "offset": offset,
        "posts": records(stored, hits.posts(numbers, COLUMNS)),
        "bin_seconds": step,
        "timeline": [
            {"start": datetime.fromtimestamp(start, UTC), "posts": posts}
            for start, posts in zip(starts, counts.tolist(), strict=True)
        ],
    }


def as_csv(stored: Stored, hits: Hits, *, newest_first: bool) -> Iterator[bytes]:
    numbers = hits.in_order(len(hits), newest_first=newest_first)
    yield "\ufeff".encode() + csv_lines([COLUMNS])  # the mark tells Excel that it is UTF-8
    for start in range(0, len(numbers), _CSV_ROWS):
        rows = records(stored, hits.posts(numbers[start : start + _CSV_ROWS], COLUMNS))
        yield csv_lines(list(row.values()) for row in rows)


def csv_lines(rows: Iterable[Sequence[Any]]) -> bytes:
    def cell(value: Any) -> Any:
        if isinstance(value, datetime):
            return value.replace(tzinfo=None).isoformat() + "Z"
        if isinstance(value, list):
            value = " ".join(map(str, value))
        return inert(value) if isinstance(value, str) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()
