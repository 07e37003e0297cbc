"""Which copy of each post survives, among new rows, stored rows and tombstones.

Only ids and ranks are shuffled. Most posts are uncontested, and go from the scan to the table in
the order of their files, which keeps Delta's statistics on `created_at` useful.
"""

from __future__ import annotations

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

# Of a stored post: the file that it came from is not being read, has changed, or is read anew.
SETTLED, OUTDATED, SUPERSEDED = 0, 1, 2

_CONTENT = ("user_id", "user_name", "created_at", "text", "hashtags", "interactions", "followers", "followees")


def _completeness() -> Column:
    """Larger for the copy that says more: an author's id before a name, then the longer text."""
    has_id = ~F.col("user_id").eqNullSafe(F.lower("user_name"))
    has_counts = F.col("followers").isNotNull()
    details = F.least(F.size("hashtags") + F.size("interactions"), F.lit(999))
    return ((has_id.cast("long") * 10**6 + F.length("text")) * 2 + has_counts.cast("long")) * 1000 + details


def _entries(posts: DataFrame) -> DataFrame:
    ranks = (_completeness().alias("completeness"), F.xxhash64(*_CONTENT).alias("fingerprint"))
    return posts.select("post_id", "split", "position", "precedence", "erased", *ranks)


def duplicate_resolution(
    new: DataFrame, stored: DataFrame | None, deleted: DataFrame | None, erased: Column
) -> DataFrame:
    """The exceptions: a row for each new post that is a duplicate or not to be written, and each stored one to go.

    `new` has `split` and `position`, which identify its rows; they are null for a stored post.
    `stored` has `precedence`. `deleted` holds post ids, and `erased` tells the posts of erased users.
    """
    new = new.withColumns({"precedence": F.lit(SETTLED), "erased": erased})
    entries, touched = _entries(new), new.select("post_id")
    if deleted is not None:
        entries = entries.unionByName(deleted.withColumn("tombstone", F.lit(True)), allowMissingColumns=True)
        touched = touched.union(deleted)
    else:
        entries = entries.withColumn("tombstone", F.lit(None).cast("boolean"))
    if stored is not None:
        blanks = {"split": F.lit(None).cast("int"), "position": F.lit(None).cast("long"), "erased": F.lit(False)}
        # Ids grow with time, so for a new week Parquet's statistics rule out every stored file.
        near = F.col("post_id").between(*touched.agg(F.min("post_id"), F.max("post_id")).collect()[0])
        rivals = stored.where(near & (F.col("precedence") != SUPERSEDED))
        met = _entries(rivals.withColumns(blanks)).join(touched, "post_id", "semi")
        entries = entries.unionByName(met, allowMissingColumns=True)

    # Content decides. Between equals the stored row stays, and then the first file by name has it.
    order = Window.partitionBy("post_id").orderBy(
        F.asc_nulls_last("precedence"), F.desc("completeness"), "fingerprint", F.asc_nulls_first("split"), "position"
    )
    group = order.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    is_stored = F.col("split").isNull() & F.col("tombstone").isNull()
    judged = entries.withColumns(
        {
            "wins": F.row_number().over(order) == 1,
            "known": F.max(is_stored & (F.col("precedence") == SETTLED)).over(group),
            "dead": F.max(F.coalesce("tombstone", "erased", F.lit(False))).over(group),
        }
    ).where(F.col("tombstone").isNull() & (~F.col("wins") | F.col("dead") | (F.col("known") & ~is_stored)))
    duplicate = ~F.col("wins") | F.col("known")
    exceptions = judged.select(
        "post_id",
        "split",
        "position",
        duplicate.alias("duplicate"),
        "dead",
        (~F.col("wins") | F.col("dead")).alias("dropped"),
    )
    if stored is None:
        return exceptions
    void = stored.where(F.col("precedence") == SUPERSEDED).select("post_id", F.lit(True).alias("dropped"))
    return exceptions.unionByName(void, allowMissingColumns=True)


def to_write(new: DataFrame, exceptions: DataFrame) -> DataFrame:
    return new.join(exceptions.where("dropped").select("split", "position"), ["split", "position"], "anti")


def to_remove(exceptions: DataFrame) -> DataFrame:
    """The ids of the stored posts that are replaced or deleted."""
    return exceptions.where(F.col("split").isNull()).select("post_id")


def tally(exceptions: DataFrame) -> DataFrame:
    """Counts by split. The row without a split counts stored posts."""
    return exceptions.groupBy("split").agg(
        F.count_if("duplicate").alias("duplicates"),
        F.count_if(F.col("dead") & (~F.col("duplicate") | F.col("split").isNull())).alias("deleted"),
        F.count_if("dropped").alias("dropped"),
    )
