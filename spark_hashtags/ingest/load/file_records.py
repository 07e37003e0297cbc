"""The tables that account for every file and record: `source_files` and `rejects`."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import lookup
from spark_hashtags.ingest.load.accounting import Account
from spark_hashtags.ingest.load.plan import REPLACED, IngestPlan, Recorded
from spark_hashtags.ingest.parse import contents
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS, REJECTS, SOURCE_FILES


class FileRecords:
    """`read` are the files whose new reading stands."""

    def __init__(self, warehouse: Warehouse, plan: IngestPlan, read: Sequence[Account]) -> None:
        self._warehouse, self._plan, self._read = warehouse, plan, read

    def write_rejects(self, scanned: DataFrame, lines_before: Mapping[int, int]) -> None:
        """A file's rejects are those of its last reading. `lines_before` counts the lines before each later split."""
        warehouse, spark = self._warehouse, self._warehouse.spark
        old_names = {new: old for old, new in self._plan.renames.items()}
        standing = [row["source"] for row in self._kept_rows() if row["rejects"] and row["status"] != REPLACED]
        fresh = [one.source for one in self._read if one.report.rejects]
        earlier = sum(bool(row["rejects"]) for row in self._plan.recorded)
        if not fresh and earlier == len(standing) and old_names.keys().isdisjoint(standing):
            return
        rejects = scanned.join(lookup(spark, source=fresh), "source", "semi")
        if lines_before:
            before = pa.table({"split": list(lines_before), "before": list(lines_before.values())})
            rejects = rejects.join(F.broadcast(spark.createDataFrame(before)), "split", "left").fillna({"before": 0})
            rejects = rejects.withColumn("position", F.col("position") + F.col("before"))
        names = lookup(spark, source=[old_names.get(name, name) for name in standing], new_source=standing)
        others = warehouse.read(REJECTS).join(names, "source").withColumn("source", F.col("new_source"))
        warehouse.overwrite(REJECTS, REJECTS.conform(rejects).unionByName(REJECTS.conform(others)))

    def _kept_rows(self) -> list[Recorded]:
        """The rows of `source_files` that no new reading replaces."""
        read = {(account.wanted.role, account.source) for account in self._read}
        lists = {role for role, _ in read} - {contents.POSTS}
        return [
            row for row in self._plan.recorded if (row["role"], row["source"]) not in read and row["role"] not in lists
        ]

    def write_source_files(self, run_id: str) -> None:
        warehouse, kept = self._warehouse, self._kept_rows()
        rows: list[Recorded] = [account.row(run_id) for account in self._read]
        if len(kept) == len(self._plan.recorded) and not self._plan.renames:
            warehouse.append(SOURCE_FILES, warehouse.rows(SOURCE_FILES, rows))
            return
        # A retired reading is recorded as no more than the posts that it still has.
        retired = [row["source"] for row in kept if row["status"] == REPLACED]
        posts, copies = (_stored_counts(warehouse, table, retired) for table in (POSTS, POST_COPIES))
        for row in kept:
            if row["status"] != REPLACED:
                rows.append(row)
            elif left := posts[name := row["source"]] + copies[name]:
                counts = {"records": left, "posts": posts[name], "duplicates": copies[name]}
                rows.append({**row, **counts, "notices": 0, "rejects": 0, "deleted": 0, "notes": []})
        warehouse.overwrite(SOURCE_FILES, warehouse.rows(SOURCE_FILES, rows))


def _stored_counts(warehouse: Warehouse, table: Table, sources: Sequence[str]) -> Counter[str]:
    """How many rows each of these readings has in `posts` or `post_copies`."""
    rows = warehouse.read(table).where(F.col("source").isin(list(sources))).groupBy("source").count()
    return Counter({row[0]: row[1] for row in rows.collect()} if sources else {})
