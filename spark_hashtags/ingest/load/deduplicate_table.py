"""The rules of `deduplicate` for a table in memory, in plain Python. Only rows whose id is repeated are looked at."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.ingest.load.deduplicate import LARGEST_ZONE_SHIFT, QUARTER_HOUR, SUFFIX
from spark_hashtags.ingest.normalise.ids import time_in_id
from spark_hashtags.ingest.normalise.times import SECOND

Row = dict[str, Any]


def distinct_posts(posts: pa.Table) -> pa.Table:
    """The best copy of each post, under an id that no other has."""
    counts = posts.group_by("post_id").aggregate([([], "count_all")])
    is_repeated = pc.is_in(posts["post_id"], counts.filter(pc.greater(counts["count_all"], 1))["post_id"])
    rows = posts.filter(is_repeated).sort_by("post_id").to_pylist()
    kept = [row for _, group in groupby(rows, itemgetter("post_id")) for row in _distinct(list(group))]
    return pa.concat_tables([posts.filter(pc.invert(is_repeated)), pa.Table.from_pylist(kept, posts.schema)])


def _distinct(rows: list[Row]) -> Iterator[Row]:
    """The posts among rows that share an id."""
    certain = [row for row in rows if _is_platform_id(row)]
    by_author = defaultdict(list)
    for row in rows:
        known = [one["user_id"] for one in certain if not one["by_handle"] and one["is_repost"] == row["is_repost"]]
        yields = known and row["by_handle"] and _is_platform_id(row)
        by_author[max(known) if yields else row["user_id"]].append(row)

    copies = defaultdict(list)
    for author, theirs in by_author.items():
        precise = {second // 60: second for second in sorted(map(_second, theirs), reverse=True) if second % 60}
        is_certain = any(map(_is_platform_id, theirs))
        for row in theirs:
            second = _second(row)
            moment = second if second % 60 else precise.get(second // 60, second)
            copies[0 if is_certain else moment, author].append(row)
    for number, (moment, author) in enumerate(sorted(copies)):
        best = min(copies[moment, author], key=_rank)
        variant = hashlib.md5(f"{author} {moment}".encode(), usedforsecurity=False).hexdigest()[:16]
        yield best | {"post_id": best["post_id"] + SUFFIX + variant} if number else best


def _second(row: Row) -> int:
    return int(row["created_at"].timestamp())


def _is_platform_id(row: Row) -> bool:
    if row["edited_at"] or row["post_id"].startswith(("bluesky:", "mastodon:")):
        return True
    if (made_at := time_in_id(row["post_id"])) is None:
        return False
    offset = _second(row) - made_at // SECOND
    is_round = (offset + 60) % QUARTER_HOUR <= 62 or _second(row) % QUARTER_HOUR == 0
    return abs(offset) <= LARGEST_ZONE_SHIFT and is_round


def _rank(row: Row) -> tuple:
    return (
        -row["edited_at"].timestamp() if row["edited_at"] else 0,
        row["by_handle"],
        -len(row["text"]),
        _second(row) % 60 == 0,
        row["followers"] is None,
        -len(row["hashtags"]) - len(row["interactions"]),
        *((row[name] is None, row[name]) for name in ("text", "created_at", "user_name", "followers", "followees")),
    )
