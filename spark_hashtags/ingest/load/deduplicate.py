"""Which copy of each post survives, among new rows, stored rows and tombstones.

Only ids and ranks are shuffled. Most posts are uncontested, and go from the scan to the table in the order of their
files, which keeps Delta's statistics on `created_at` useful.
"""

from __future__ import annotations

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

ROW_KEYS = ["post_id", "split", "position"]  # identify a new row
_CONTENT = ("user_id", "user_name", "created_at", "text", "hashtags", "interactions", "followers", "followees")


def _completeness() -> Column:
    """Larger for the copy that says more: an author's id before a name, then the longer text."""
    has_id = ~F.col("user_id").eqNullSafe(F.lower("user_name"))
    has_counts = F.col("followers").isNotNull()
    details = F.least(F.size("hashtags") + F.size("interactions"), F.lit(999))
    return ((has_id.cast("long") * 10**6 + F.length("text")) * 2 + has_counts.cast("long")) * 1000 + details


def _entries(posts: DataFrame) -> DataFrame:
    ranks = ("edited_at", _completeness().alias("completeness"), F.xxhash64(*_CONTENT).alias("fingerprint"))
    return posts.select(
        *ROW_KEYS, F.xxhash64("source").alias("file"), "erased", F.lit(False).alias("tombstone"), *ranks
    )


def duplicate_resolution(
    new: DataFrame, stored: DataFrame | None, deleted: DataFrame | None, erased: Column
) -> DataFrame:
    """The exceptions: a row for each new post that is a duplicate or is not written, and for each stored one that goes.

    `new` has `split` and `position`, which are null for a stored post. `deleted` holds post ids, and `erased` tells the
    posts of erased users. A row is `dropped` if it loses or is `dead`, and `spare` if it loses to another file's copy.
    """
    entries, touched = _entries(new.withColumn("erased", erased)), new.select("post_id")
    if deleted is not None:
        entries = entries.unionByName(deleted.withColumn("tombstone", F.lit(True)), allowMissingColumns=True)
        touched = touched.union(deleted)
    if stored is not None:
        blanks = {"split": F.lit(None).cast("int"), "position": F.lit(None).cast("long"), "erased": F.lit(False)}
        # Ids grow with time, so for a new week Parquet's statistics rule out every stored file.
        lowest, highest = touched.agg(F.min("post_id"), F.max("post_id")).collect()[0]
        near = stored.where(F.col("post_id").between(lowest or "", highest or ""))
        entries = entries.unionByName(_entries(near.withColumns(blanks)).join(touched, "post_id", "semi"))

    # The last edit wins, then the fullest. Between equals the stored row stays, and then the first file by name.
    order = Window.partitionBy("post_id").orderBy(
        "tombstone",
        F.desc_nulls_last("edited_at"),
        F.desc("completeness"),
        "fingerprint",
        F.asc_nulls_first("split"),
        "position",
    )
    group = order.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    is_stored = F.col("split").isNull() & ~F.col("tombstone")
    judged = entries.withColumns(
        {
            "loses": F.row_number().over(order) > 1,
            "winning_file": F.first("file").over(group),
            "known": F.max(is_stored).over(group),
            "dead": F.max(F.col("tombstone") | F.coalesce("erased", F.lit(False))).over(group),
        }
    ).where(~F.col("tombstone") & (F.col("loses") | F.col("dead") | (F.col("known") & ~is_stored)))
    return judged.select(
        *ROW_KEYS,
        (F.col("loses") | F.col("known")).alias("duplicate"),
        "dead",
        (F.col("loses") | F.col("dead")).alias("dropped"),
        (~F.col("dead") & (F.col("file") != F.col("winning_file"))).alias("spare"),
    )


def tally(exceptions: DataFrame) -> DataFrame:
    """(split, duplicates, deleted, dropped, spare). The row without a split counts stored posts."""
    return exceptions.groupBy("split").agg(
        F.count_if("duplicate").alias("duplicates"),
        F.count_if(F.col("dead") & (~F.col("duplicate") | F.col("split").isNull())).alias("deleted"),
        F.count_if("dropped").alias("dropped"),
        F.count_if("spare").alias("spare"),
    )
