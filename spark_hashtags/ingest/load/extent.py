"""Where in time and among ids a set of posts lies, so that stored files which lie elsewhere are not read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import DAY
from spark_hashtags.ingest.load.deduplicate import SUFFIX, is_derived

_MOST_RANGES = 16


def day() -> Column:
    return F.floor(F.unix_seconds("created_at") / DAY).alias("day")


def during(days: Iterable[int]) -> Column:
    """True for posts of these days since 1970, and of the days in the shortest gaps between them."""
    ordered = sorted(days)
    gaps = sorted(range(1, len(ordered)), key=lambda place: ordered[place - 1] - ordered[place])[: _MOST_RANGES - 1]
    starts = [0, *sorted(place for place in gaps if ordered[place] > ordered[place - 1] + 1)]
    found = F.lit(False)
    for start, stop in zip(starts, [*starts[1:], len(ordered)], strict=True) if ordered else ():
        first, end = (F.timestamp_seconds(F.lit(one * DAY)) for one in (ordered[start], ordered[stop - 1] + 1))
        found |= (F.col("created_at") >= first) & (F.col("created_at") < end)
    return found


class Extent(NamedTuple):
    days: list[int]
    id_range: tuple[str, str] | None  # of the ids that files gave
    has_derived_ids: bool

    @classmethod
    def of(cls, posts: DataFrame) -> Extent:
        given = F.when(~is_derived(), F.col("post_id"))
        measures = (F.min(given), F.max(given), F.max(is_derived()))
        rows = posts.groupBy(day()).agg(*measures).collect()
        ends = [end for row in rows for end in row[1:3] if end is not None]
        id_range = (min(ends), max(ends)) if ends else None
        return cls([row[0] for row in rows], id_range, any(row[3] for row in rows))

    def may_share_an_id(self) -> Column:
        """A derived id holds its time. Most others grow with time, so Parquet's statistics rule out old files."""
        found = during(self.days) if self.has_derived_ids else F.lit(False)
        if self.id_range:
            found |= F.col("post_id").between(self.id_range[0], f"{self.id_range[1]}{SUFFIX}~")
        return found
