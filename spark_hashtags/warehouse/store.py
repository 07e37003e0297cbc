"""Reading and writing the tables. Every write is one Delta commit, so a reader sees all of it or none."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

import orjson
import pyarrow as pa
from pyspark.sql import DataFrame, DataFrameWriter, SparkSession
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.warehouse.files import Folder
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables import all_tables

FORMAT_VERSION = 1
MARKER = "_warehouse.json"
SCRATCH = "_scratch"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

KeyValue = str | int | datetime
R = TypeVar("R")


class Warehouse:
    """A folder with one Delta table in each subfolder."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self.spark = spark
        self.folder = Folder(spark, str(Path(location).expanduser()) if location.startswith("~") else location)
        self.uri = self.folder.uri
        self.written: set[str] = set()
        if self.folder.exists(MARKER):
            self._check_format()

    def _check_format(self) -> None:
        try:
            found = int(orjson.loads(self.folder.read(MARKER))["format_version"])
        except (ValueError, KeyError, TypeError):
            raise UserError(
                f"{self.uri}/{MARKER} is damaged. Restore it; this release writes "
                f'{{"format_version": {FORMAT_VERSION}}} there.'
            ) from None
        if found > FORMAT_VERSION:
            raise UserError(
                f"{self.uri} has format version {found}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade spark-hashtags."
            )

    @property
    def scratch(self) -> str:
        """A place that executors can reach, for checkpoints and staging. It is emptied before and after each job."""
        return f"{self.uri}/{SCRATCH}"

    def path(self, table: Table) -> str:
        return f"{self.uri}/{table.name}"

    def version(self, table: Table) -> int | None:
        """The newest commit, or None before the first. It lists the log, and so costs no Spark job."""
        stems = (name.removesuffix(".json") for name in self.folder.names(f"{table.name}/_delta_log"))
        return max((int(stem) for stem in stems if stem.isdigit()), default=None)

    def exists(self, table: Table) -> bool:
        return self.version(table) is not None

    def tables(self) -> list[Table]:
        return [table for table in all_tables().values() if self.exists(table)]

    def empty(self, table: Table) -> DataFrame:
        return table.conform(
            self.spark.sql("SELECT 1 WHERE false").select(*(F.lit(None).alias(name) for name in table.column_names))
        )

    def rows(self, table: Table, rows: Sequence[Mapping[str, object]]) -> DataFrame:
        """A few rows made on the driver; a missing column is null. Through Arrow they need no Python worker."""
        empty = self.empty(table)
        arrow = pa.Table.from_pylist(list(rows), empty.toArrow().schema)
        return self.spark.createDataFrame(arrow, empty.schema).coalesce(1) if rows else empty

    def read(self, table: Table) -> DataFrame:
        """The table; one that was never written has no rows."""
        return self.spark.read.format("delta").load(self.path(table)) if self.exists(table) else self.empty(table)

    def append(self, table: Table, rows: DataFrame) -> None:
        self._commit(table, self._writer(table, rows).mode("append"))

    def overwrite(self, table: Table, rows: DataFrame) -> None:
        self._commit(table, self._writer(table, rows).mode("overwrite"))

    def replace(self, table: Table, rows: DataFrame, **keys: KeyValue | Sequence[KeyValue]) -> None:
        """Replace the rows that have these keys and leave all others. A list stands for any of its values."""
        self.replace_where(table, rows, key_predicate(keys))

    def replace_where(self, table: Table, rows: DataFrame, predicate: str) -> None:
        if not self.exists(table):
            self.append(table, rows)  # the same result, seconds sooner
        else:
            self._commit(table, self._writer(table, rows).mode("overwrite").option("replaceWhere", predicate))

    def together(self, *writes: Callable[[], R]) -> list[R]:
        """Run writes to different tables at once, since much of a commit is the driver working alone."""
        self.mark()

        def in_session(write: Callable[[], R]) -> R:
            self.spark._jvm.SparkSession.setActiveSession(self.spark._jsparkSession)  # type: ignore[union-attr]
            return write()

        with ThreadPoolExecutor(max_workers=4) as pool:
            return list(pool.map(in_session, writes))

    def mark(self) -> None:
        """Record the format version, before anything is stored in it."""
        if not self.folder.exists(MARKER):
            self.folder.write(MARKER, f'{{"format_version": {FORMAT_VERSION}}}\n')

    def _writer(self, table: Table, rows: DataFrame) -> DataFrameWriter:
        writer = table.conform(rows).write.format("delta").partitionBy(*table.partition_by)
        return writer if self.exists(table) else writer.options(**_statistics(table))

    def _commit(self, table: Table, writer: DataFrameWriter) -> None:
        self.mark()
        writer.save(self.path(table))
        self.written.add(table.name)


def _statistics(table: Table) -> dict[str, str]:
    """Only for times. Those of other columns would copy ids and text into the log, out of an erasure's reach."""
    times = [c.name for c in table.columns if c.type in ("timestamp", "date") and c.name not in table.partition_by]
    return {"delta.dataSkippingStatsColumns": ",".join(times)} if times else {"delta.dataSkippingNumIndexedCols": "0"}


def key_predicate(keys: Mapping[str, KeyValue | Sequence[KeyValue]]) -> str:
    choices = {name: [value] if isinstance(value, KeyValue) else value for name, value in keys.items()}
    return " AND ".join(f"`{name}` IN ({', '.join(map(sql_literal, values))})" for name, values in choices.items())


def sql_literal(value: KeyValue) -> str:
    """A literal that means the same in every time zone and under every setting for quoting."""
    if isinstance(value, datetime):
        return f"timestamp_micros({(value - _EPOCH) // timedelta(microseconds=1)})"
    if isinstance(value, str):
        return f"CAST(X'{value.encode().hex()}' AS STRING)"
    return str(int(value))
