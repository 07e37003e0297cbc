"""Which rows are copies of one post, and which copy is the best.

An id alone proves little: files number their rows, and store comments under the id of what they answer. So copies must
also agree in author and time. Of several posts that share an id, one keeps it and the others get a suffix.

The rows have the columns of `posts`. A new one also has `split` and `position`, and a stored one its `table`.
"""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.ingest.normalise.ids import DERIVED, SNOWFLAKE_EPOCH_MS

SUFFIX = "~~"
LARGEST_ZONE_SHIFT = 26 * 3600
QUARTER_HOUR = 900  # every zone's offset is a multiple of it


def file_id() -> Column:
    """The id that the file gave."""
    return F.substring_index("post_id", SUFFIX, 1)


def file_ids(post_ids: pa.Array) -> pa.Array:
    """The same, in Arrow."""
    return pc.list_element(pc.split_pattern(post_ids, SUFFIX, max_splits=1), 0)


def is_derived() -> Column:
    return F.col("post_id").startswith(DERIVED)


def is_platform_id() -> Column:
    """Whether the id is certainly this post's own, so that a copy with another time is merely misdated.

    A tweet's id holds its time, which the stated one must match but for its zone, its seconds or its time of day.
    """
    number = F.when(file_id().rlike("^[1-8]?[0-9]{17,18}$"), file_id()).cast("long")
    second = F.unix_seconds("created_at")
    offset = second - F.floor((F.shiftright(number, 22) + SNOWFLAKE_EPOCH_MS) / 1000)
    is_round = (F.pmod(offset + 60, F.lit(QUARTER_HOUR)) <= 62) | (second % QUARTER_HOUR == 0)
    is_tweet = F.coalesce((F.abs(offset) <= LARGEST_ZONE_SHIFT) & is_round, F.lit(False))
    return is_tweet | F.col("edited_at").isNotNull() | F.col("post_id").rlike("^(bluesky|mastodon):")


def minute() -> Column:
    return F.floor(F.unix_seconds("created_at") / 60)


def with_twins_ids(rows: DataFrame) -> DataFrame:
    """A row without an id of its own takes that of a row with its author, time and text.

    A spreadsheet that rounds the ids often drops the seconds too, so a time without them matches by the minute.
    """
    best_first = (is_derived(), _lacks_seconds(), F.desc_nulls_last("table"), "post_id", "source")
    for exact in (True, False):
        twins = Window.partitionBy("user_id", "text", F.unix_seconds("created_at") if exact else minute())
        rows = rows.withColumns(
            {f"twin_{name}": F.first(name).over(twins.orderBy(*best_first)) for name in ("post_id", "source")}
        )
        elsewhere = F.col("twin_source") != F.col("source")
        # Posts without text are all alike, so only another file's id can stand for one.
        is_evident = (F.col("text") != "") | (elsewhere & ~F.col("twin_post_id").startswith(DERIVED))
        takes = is_derived() & is_evident & (F.lit(True) if exact else elsewhere & _lacks_seconds())
        rows = rows.withColumn("post_id", F.when(takes, F.col("twin_post_id")).otherwise(F.col("post_id")))
    return rows.drop("twin_post_id", "twin_source")


def with_distinct_ids(rows: DataFrame) -> DataFrame:
    """Rows end with the same `post_id` if and only if they are copies of one post. `clashes` marks a new suffix."""
    second = F.unix_seconds("created_at")
    rows = rows.withColumns({"file_id": file_id(), "own": is_platform_id()})

    # A handle may have changed between two exports of one tweet, so it yields to the id that another copy has.
    known = F.max(F.when(F.col("own") & ~F.col("by_handle"), F.col("user_id")))
    known = F.when(F.col("own") & F.col("by_handle"), known.over(Window.partitionBy("file_id", "is_repost")))
    rows = rows.withColumn("author", F.coalesce(known, "user_id"))
    precise = F.min(F.when(~_lacks_seconds(), second)).over(Window.partitionBy("file_id", "author", minute()))
    rows = rows.withColumn("moment", F.when(_lacks_seconds(), F.coalesce(precise, second)).otherwise(second))
    is_certain = F.max("own").over(Window.partitionBy("file_id", "author"))
    rows = rows.withColumn("moment", F.when(is_certain, F.lit(0)).otherwise(F.col("moment")))
    rows = rows.withColumn("variant", F.substring(F.md5(F.concat_ws(" ", "author", "moment").cast("binary")), 1, 16))

    # A stored post keeps its id. A free one goes to the post that it certainly names, or else to the earliest.
    stored_id = F.when(F.col("table").isNotNull(), F.col("post_id"))
    rows = rows.withColumn("held", F.min(stored_id).over(Window.partitionBy("file_id", "variant")))
    claim = F.when(F.col("held") == F.col("file_id"), 0).when(F.col("held").isNull(), 1).otherwise(2)
    first = F.first("variant").over(Window.partitionBy("file_id").orderBy(claim, "moment", "author"))
    rows = rows.withColumn("is_first", F.col("variant") == first)
    suffixed = F.concat("file_id", F.lit(SUFFIX), "variant")
    kept = F.when(F.col("held") != F.col("file_id"), F.col("held"))
    settled = {
        "post_id": F.coalesce(kept, F.when(F.col("is_first"), F.col("file_id")), suffixed),
        "clashes": kept.isNull() & ~F.col("is_first"),
    }
    return rows.withColumns(settled).drop("file_id", "own", "author", "moment", "variant", "held", "is_first")


def best_first() -> list[Column]:
    """The last edit, and then the copy that says most. Between equals the stored row stays, and then the first file."""
    details = F.size("hashtags") + F.size("interactions")
    return [
        F.desc_nulls_last("edited_at"),
        F.asc("by_handle"),
        F.desc(F.length("text")),
        F.asc(_lacks_seconds()),
        F.asc(F.col("followers").isNull()),
        F.desc(details),
        *(F.asc_nulls_last(name) for name in ("text", "created_at", "user_name", "followers", "followees")),
        F.desc_nulls_last("table"),  # posts before post_copies
        F.asc("source"),
        F.asc("split"),
        F.asc("position"),
    ]


def _lacks_seconds() -> Column:
    return F.unix_seconds("created_at") % 60 == 0
