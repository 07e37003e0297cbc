"""The stored posts as they stand once readings have been renamed, superseded or succeeded; see `plan`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import lookup
from spark_hashtags.ingest.load.deduplicate import LARGEST_ZONE_SHIFT, file_id, is_derived, is_platform_id
from spark_hashtags.runtime.scratch import checkpoint


class Succession(NamedTuple):
    """A reading that keeps only those of its posts that a newer one lacks."""

    earlier: str
    later: str
    other_zone: bool  # then a post has another time in each


class Withdrawals(NamedTuple):
    renames: Mapping[str, str]  # applied first; the other two use the new names
    superseded: Sequence[str]
    successions: Sequence[Succession]

    def marked(self, stored: DataFrame, new: DataFrame) -> DataFrame:
        """The stored rows under their sources' new names, with the flags `renamed` and `withdrawn`."""
        if not any(self):
            return stored.withColumns({"renamed": F.lit(False), "withdrawn": F.lit(False)})
        spark, columns = stored.sparkSession, stored.columns
        names = lookup(spark, source=list(self.renames), new_source=list(self.renames.values()))
        rows = stored.join(names, "source", "left").withColumns(
            {"renamed": F.col("new_source").isNotNull(), "source": F.coalesce("new_source", "source")}
        )
        rows = rows.join(lookup(spark, source=self.superseded, superseded=self.superseded), "source", "left")
        withdrawn = F.col("superseded").isNotNull()
        if self.successions:
            rows = rows.join(checkpoint(self._taken_over(rows, new)), ["source", "post_id"], "left")
            withdrawn |= F.col("taken_over").isNotNull()
        return rows.select(*columns, "renamed", withdrawn.alias("withdrawn"))

    def _taken_over(self, rows: DataFrame, new: DataFrame) -> DataFrame:
        """(source, post_id, taken_over) for the rows that their reading's successor also has."""
        pairs = lookup(
            rows.sparkSession,
            source=[one.later for one in self.successions],
            earlier=[one.earlier for one in self.successions],
            shift=[str(LARGEST_ZONE_SHIFT if one.other_zone else 0) for one in self.successions],
        )
        # A derived id changes with the time, so such a post is known by its text.
        key = F.when(is_derived() & (F.col("text") != ""), F.col("text")).otherwise(file_id()).alias("key")
        author = F.when(F.col("by_handle"), F.lower("user_name")).otherwise(F.col("user_id")).alias("author")
        second = F.unix_seconds("created_at")
        later = new.join(pairs, "source").select(
            F.col("earlier").alias("source"), key, author, second.alias("then"), "shift"
        )
        earlier = rows.select("source", key, author, "post_id", second.alias("second"), is_platform_id().alias("own"))
        is_near = F.abs(F.col("second") - F.col("then")) <= F.col("shift").cast("long")
        found = earlier.join(later, ["source", "key", "author"]).where(F.col("own") | is_near)
        return found.select("source", "post_id").distinct().withColumn("taken_over", F.lit(True))
