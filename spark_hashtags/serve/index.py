"""A search index of all posts. Parquet files never change, so a commit costs only the files that it adds."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spark_hashtags.report.stored import OPTING_OUT
from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.serve.segment import Criteria, Postings, Segment
from spark_hashtags.warehouse.post_days import Day, Days
from spark_hashtags.warehouse.tables.ingest import POSTS

_NAMES = ("post_id", "user_id", "user_name", "created_at", "text", "hashtags", "language", "is_repost")
SCHEMA = pa.schema(arrow_schema(POSTS.schema).field(name) for name in (*_NAMES, "quotable", "indexable"))
_SEGMENT_POSTS = 100_000
_SMALL_POSTS, _MOST_SMALL = _SEGMENT_POSTS // 4, 12
_THREADS = 4


class Shard(NamedTuple):
    """The index of some files. It is dropped whole when one of them goes, so no deleted post lingers in it."""

    files: frozenset[str]
    segments: list[Segment]

    @property
    def is_small(self) -> bool:
        return sum(len(segment.times) for segment in self.segments) < _SMALL_POSTS


class PostIndex:
    """It never changes. `updated` gives another, which shares the shards that still hold."""

    def __init__(self, shards: Sequence[Shard] = ()) -> None:
        self._shards = shards
        self.segments = [segment for shard in shards for segment in shard.segments]

    def updated(self, files: Sequence[str]) -> "PostIndex":
        present = set(files)
        kept = [shard for shard in self._shards if shard.files <= present]
        if sum(shard.is_small for shard in kept) > _MOST_SMALL:
            kept = [shard for shard in kept if not shard.is_small]
        new = sorted(present.difference(*(shard.files for shard in kept)))
        if not new and len(kept) == len(self._shards):
            return self
        with ThreadPoolExecutor(min(_THREADS, pa.cpu_count())) as pool:
            return PostIndex([*kept, *pool.map(_shard, _in_groups(new))])

    def search(self, criteria: Criteria) -> "Hits":
        masks = ((segment, segment.matching(criteria)) for segment in self.segments)
        return Hits([(segment, mask) for segment, mask in masks if mask.any()])

    def quotes(self, post_ids: Collection[str]) -> dict[str, str]:
        return self.search(Criteria(post_ids=post_ids)).quotes(post_ids)

    def days(self) -> Days:
        """The `posts`, `first` and `last` of each day with posts."""
        found: Days = {}
        for segment in self.segments:
            for day, own in segment.days.items():
                other = found.get(day, own._replace(posts=0))
                found[day] = Day(own.posts + other.posts, min(own.first, other.first), max(own.last, other.last))
        return found

    def has_author(self, user_id: str) -> bool:
        return any(len(segment.users.of(user_id)) for segment in self.segments)

    @cached_property
    def hashtag_counts(self) -> pa.Table:
        """(value, count) of every hashtag, the most posted first."""
        return self.search(Criteria()).hashtags()


def _in_groups(files: Sequence[str]) -> Iterator[list[str]]:
    group: list[str] = []
    posts = 0
    for file in files:
        count = pq.read_metadata(file).num_rows
        if group and posts + count > _SEGMENT_POSTS:
            yield group
            group, posts = [], 0
        group.append(file)
        posts += count
    if group:
        yield group


def _shard(files: list[str]) -> Shard:
    def batches(path: str) -> Iterator[pa.Table]:
        with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            stored = [name for name in SCHEMA.names if name in file.schema_arrow.names]
            yield from map(_conformed, file.iter_batches(_SEGMENT_POSTS, columns=stored))

    tables = batches(files[0]) if len(files) == 1 else [pa.concat_tables(one for f in files for one in batches(f))]
    return Shard(frozenset(files), [Segment(table) for table in tables if table.num_rows])


def _conformed(batch: pa.RecordBatch) -> pa.Table:
    columns = {
        field.name: batch[field.name].cast(field.type)
        if field.name in batch.schema.names
        else pa.nulls(len(batch), field.type)
        for field in SCHEMA
    }
    is_open = pc.invert(pc.match_substring_regex(columns["user_id"], OPTING_OUT))
    return pa.table(columns | {name: pc.coalesce(columns[name], is_open) for name in ("quotable", "indexable")})


class Hits:
    """The posts that a search found. A hit's number is its place in `times`."""

    def __init__(self, masks: list[tuple[Segment, np.ndarray]]) -> None:
        self._masks = masks
        self._rows = [np.flatnonzero(mask) for _, mask in masks]
        self._starts = np.cumsum([0, *map(len, self._rows)])
        times = (segment.times[rows] for (segment, _), rows in zip(masks, self._rows, strict=True))
        self.times = np.concatenate([np.zeros(0, np.int64), *times])  # microseconds since 1970

    def __len__(self) -> int:
        return len(self.times)

    def in_order(self, stop: int, *, newest_first: bool) -> np.ndarray:
        """The numbers of the first `stop` hits. Ties keep one order, so pages neither repeat nor skip."""
        keys = -self.times if newest_first else self.times
        early = np.flatnonzero(keys <= np.partition(keys, stop)[stop]) if stop < len(keys) else np.arange(len(keys))
        return early[np.argsort(keys[early], kind="stable")][:stop]

    def posts(self, numbers: np.ndarray | None = None, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
        """The hits with these numbers, in this order; by default all."""
        numbers = np.arange(len(self)) if numbers is None else numbers
        order = np.argsort(numbers, kind="stable")
        parts = np.split(numbers[order], np.searchsorted(numbers[order], self._starts[1:-1]))
        tables = [
            segment.posts.select(columns).take(rows[part - start])
            for (segment, _), rows, part, start in zip(self._masks, self._rows, parts, self._starts, strict=False)
            if len(part)
        ]
        return pa.concat_tables(tables).take(np.argsort(order)) if tables else SCHEMA.empty_table().select(columns)

    def quotes(self, post_ids: Collection[str]) -> dict[str, str]:
        """The text of those of these posts that are hits, and may be quoted."""
        is_wanted = pc.is_in(self.posts(columns=["post_id"])[0], pa.array(post_ids, pa.string()))
        rows = self.posts(np.flatnonzero(is_wanted.to_numpy()), ["post_id", "text"]).drop_null()
        return dict(zip(*rows.to_pydict().values(), strict=True))

    def users(self) -> pa.Table:
        """(value, count): each author's posts, the most first."""
        return _summed([(segment.users, mask) for segment, mask in self._masks])

    def hashtags(self) -> pa.Table:
        """(value, count): each hashtag's posts, the most first."""
        return _summed([(segment.hashtags, mask) for segment, mask in self._masks])


def _summed(parts: list[tuple[Postings, np.ndarray]]) -> pa.Table:
    if not parts:
        return pa.table({"value": pa.array([], pa.string()), "count": pa.array([], pa.int64())})
    counts = pa.concat_tables(postings.counts(mask) for postings, mask in parts)
    totals = counts.group_by("value", use_threads=False).aggregate([("count", "sum")])
    return totals.rename_columns({"count_sum": "count"}).sort_by([("count", "descending"), ("value", "ascending")])
