"""Changes to one Delta table. Each is a single commit.

This form needs only Spark and Delta. `local_delta` and `embedded_delta` have those for a file path.
"""

import math
import time
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions
from pyspark.sql import Column, DataFrame, DataFrameWriter, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from spark_hashtags.common.frames import union
from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta_log import DeltaLog, suits_deltalake
from spark_hashtags.runtime.files import Folder
from spark_hashtags.runtime.own_files import data_files, delete_table, delete_unused, file_name, logged_files
from spark_hashtags.runtime.parquet_files import File
from spark_hashtags.runtime.python_rows import cast_to
from spark_hashtags.runtime.sessions import configured
from spark_hashtags.runtime.sql import ENGINE_ERRORS
from spark_hashtags.runtime.time_files import ROWS_A_FILE

Partition = tuple[object, ...]  # the values of the partition columns; () for a table that has none
# Each property's default in Delta, and the least that we set.
_RETENTION_DAYS = {"delta.deletedFileRetentionDuration": (7, 1), "delta.logRetentionDuration": (30, 30)}


_FEWEST_COLUMNS = 10  # of `posts` in format 1. A user's own file may well begin with fewer of them
_NO_FOOTER = ("magic bytes not found", "Parquet file size is", "CANNOT_READ_FILE_FOOTER")
_BOUNDED_FILES = {
    "spark.sql.files.maxRecordsPerFile": str(ROWS_A_FILE),
    "spark.databricks.delta.optimize.minFileSize": str(1 << 20),
    "spark.databricks.delta.optimize.maxFileSize": str(8 << 20),
}


class Layout(NamedTuple):
    """How a table is created."""

    schema: StructType
    partition_by: Sequence[str]
    properties: Mapping[str, str]
    may_lack_columns: bool  # in a warehouse of an older format that has not been migrated
    time: str | None = None  # the column by which the files are laid out; see `time_files`


class DeltaTable:
    """The table in the subfolder `name`, which the first write creates. Rows must have exactly its columns."""

    def __init__(
        self, spark: SparkSession, folder: Folder, name: str, layout: Layout, before_commit: Callable[[], None]
    ) -> None:
        """`before_commit` may raise to stop a write whose files are ready. Spark's own writer cannot call it."""
        self.spark, self.folder, self.name, self.layout = spark, folder, name, layout
        self.log, self._before_commit = DeltaLog(folder, name), before_commit

    def read(self, version: int | None = None) -> DataFrame:
        """The rows, by default the newest, with nulls in the columns that the stored table lacks."""
        options = {} if version is None else {"versionAsOf": str(version)}
        if not self.layout.may_lack_columns:
            return self._load(self.layout.schema.names, options)
        stored = self._stored_columns()
        nulls = {field.name: F.lit(None).cast(field.dataType.simpleString()) for field in self._missing_from(stored)}
        return self._load(stored, options).withColumns(nulls) if nulls else self._load(stored, options)

    def read_small(self) -> list[dict[str, Any]]:
        """The rows of a small table. On a file path this takes milliseconds, since no Spark job runs."""
        path = self._direct_path()
        return read_directly(path, self.layout.schema) if path else self.read().toArrow().to_pylist()

    def put_row(self, row: pa.Table, key: str) -> None:
        """Add one row to an unpartitioned table, in place of any with its key. On a file path no Spark job runs."""
        path, value = self._direct_path(), row[key][0]
        if path is None:
            rows = cast_to(self.spark.createDataFrame(row), self.layout.schema)
            self.append(rows) if self.log.version() is None else self.replace_where(rows, f"{key} = '{value}'")
            return
        base = self._current(path)
        stored = {file["path"]: path / unquote(file["path"]) for file in files_of(base)}
        holding = [name for name, file in stored.items() if value in pq.ParquetFile(file).read([key])[key]]
        others = (pq.ParquetFile(stored[name]).read().to_pylist() for name in holding)
        kept = [one for rows in others for one in rows if one[key] != value.as_py()]
        file = path / f"part-{uuid.uuid4()}.snappy.parquet"
        path.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.concat_tables([pa.Table.from_pylist(kept, row.schema), row]), file)
        added = AddAction(
            file.name, file.stat().st_size, {}, round(time.time() * 1000), True, f'{{"numRecords":{len(kept) + 1}}}'
        )
        self._commit_files(path, base, [added], holding)

    def append(self, *parts: DataFrame) -> None:
        self._writer(union(parts)).mode("append").save(self.folder.address(self.name))

    def overwrite(self, rows: DataFrame) -> None:
        self._writer(rows).mode("overwrite").save(self.folder.address(self.name))

    def replace_where(self, rows: DataFrame, predicate: str) -> None:
        """Replace the rows that meet an SQL condition, which every new row must meet too."""
        self._writer(rows).mode("overwrite").option("replaceWhere", predicate).save(self.folder.address(self.name))

    def delete(self, predicate: str) -> None:
        self.spark.sql(f"DELETE FROM {self._sql_name} WHERE {predicate}")

    def upsert(self, rows: DataFrame, removed: DataFrame, key: str) -> None:
        """Delete the stored rows whose key is in `removed`, and add `rows`. Only files that lose rows are rewritten.

        `removed` may also have the rows' times, which spares looking into other files.
        """
        gone = removed.select(F.col(key).alias("gone_key")).distinct()
        changes = rows.select(*(F.col(name).alias(f"new_{name}") for name in rows.columns))
        changes = changes.unionByName(gone, allowMissingColumns=True)
        merge = changes.mergeInto(self._sql_name, F.col(key) == F.col("gone_key")).whenMatched().delete()
        values = {name: F.col(f"new_{name}") for name in rows.columns}
        with self._bounded_files():
            merge.whenNotMatched(F.col("gone_key").isNull()).insert(values).merge()

    def redact(self, context: DataFrame, touched: Column, gone: Column, changes: Mapping[str, Column]) -> None:
        """Of the `touched` rows, delete those that are `gone` and change the rest.

        The expressions may use the columns of the one row of `context`, whose values then stay out of Delta's log.
        """
        merge = context.mergeInto(self._sql_name, touched).whenMatched(gone).delete()
        with self._bounded_files():
            (merge.whenMatched().update(dict(changes)) if changes else merge).merge()

    def compact(self) -> int:
        """Merge small files, and return how many fewer there are."""
        before = self.read().inputFiles()
        if len(before) <= len(self.read().select(F.lit(0), *self.layout.partition_by).distinct().collect()):
            return 0
        with self._bounded_files():
            self.spark.sql(f"OPTIMIZE {self._sql_name}")
        return len(before) - len(self.read().inputFiles())

    def vacuum(self, days: float) -> None:
        """Delete the files of ours that no version of the last `days` has used."""
        self._retain(math.ceil(days))
        delete_unused(self.folder, self.name, self._live_files(), days, self._is_own_write)

    def unused_rows(self) -> DataFrame | None:
        """The rows of the replaced files that have not yet been vacuumed, without partition values. None if none."""
        replaced = logged_files(self.log).keys() - set(map(file_name, self._live_files()))
        unused = [path for path in data_files(self.folder, self.name) if file_name(path) in replaced]
        plain = StructType([StructField(field.name, field.dataType) for field in self.layout.schema])
        return self.spark.read.schema(plain).parquet(*map(self.folder.pattern, unused)) if unused else None

    def _live_files(self) -> list[str]:
        path = self._direct_path()
        return [file["path"] for file in list_files(path)] if path else self.read().inputFiles()

    def drop(self) -> None:
        delete_table(self.folder, self.name, self._is_own_write)

    def foreign_files(self) -> list[str]:
        """The files in the table's folder that no write of ours can have left there. Hidden ones do not count."""
        ours = data_files(self.folder, self.name)
        files = (path for path in self.folder.files(self.name, skip="_delta_log") if file_name(path)[0] != ".")
        return [path for path in files if path not in ours or not self._is_own_write(path)]

    def foreign_columns(self) -> list[str]:
        """The stored table's columns that no release has written."""
        return [name for name in self._stored_columns() if name not in self.layout.schema.names]

    def _is_own_write(self, file: str) -> bool:
        """Whether a Parquet file has the table's columns, or the first few as in older formats, or was cut short."""
        try:
            if self.folder.local:
                columns = pq.read_schema(self.folder.local / file).names
            else:
                columns = self.spark.read.parquet(self.folder.pattern(file)).columns
        except (pa.ArrowInvalid, *ENGINE_ERRORS) as error:
            return any(sign in str(error) for sign in _NO_FOOTER)
        ours = [name for name in self.layout.schema.names if name not in self.layout.partition_by]
        return columns == ours[: len(columns)] and (len(columns) == len(ours) or len(columns) >= _FEWEST_COLUMNS)

    def purge(self) -> None:
        """Rewrite the files in which deletion vectors only hide rows."""
        if "delta.feature.deletionVectors" in self._properties():
            self.spark.sql(f"REORG TABLE {self._sql_name} APPLY (PURGE)")

    def restore(self, version: int) -> None:
        self.spark.sql(f"RESTORE TABLE {self._sql_name} TO VERSION AS OF {version}")

    def add_missing_columns(self) -> None:
        if self._missing_from(self._stored_columns()):
            writer = self._writer(self.read().limit(0)).mode("append").option("mergeSchema", "true")
            writer.save(self.folder.address(self.name))

    def _load(self, columns: Collection[str], options: Mapping[str, str]) -> DataFrame:
        return self.spark.read.format("delta").options(**options).load(self.folder.address(self.name))

    def _stored_columns(self) -> list[str]:
        if path := self._direct_path():
            return [field.name for field in deltalake.DeltaTable(path).schema().fields]
        return self.spark.read.format("delta").load(self.folder.address(self.name)).columns

    def _retain(self, days: int) -> None:
        """Make the table remember replaced files, and the commits that name them, for this long."""
        stored, wanted = self._properties(), {}
        for name, (default, least) in _RETENTION_DAYS.items():
            if days and (value := f"interval {max(days, least)} days") != stored.get(name, f"interval {default} days"):
                wanted[name] = value
        if wanted:
            self._set_properties(wanted)

    def _properties(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self.spark.sql(f"SHOW TBLPROPERTIES {self._sql_name}").collect()}

    def _set_properties(self, values: dict[str, str]) -> None:
        pairs = ", ".join(f"'{name}' = '{value}'" for name, value in values.items())
        self.spark.sql(f"ALTER TABLE {self._sql_name} SET TBLPROPERTIES ({pairs})")

    def _missing_from(self, columns: Collection[str]) -> list[StructField]:
        return [field for field in self.layout.schema if field.name not in columns]

    def _direct_path(self) -> Path | None:
        path = self.folder.local and self.folder.local / self.name
        return path if path and suits_deltalake(path) else None

    def _partition_of(self, file: File) -> Partition:
        return tuple(file["partition"][name] for name in self.layout.partition_by)

    def _current(self, path: Path) -> deltalake.DeltaTable | None:
        """The table as it is now, or None before its first commit."""
        return None if self.log.version() is None else deltalake.DeltaTable(path)

    def _commit_files(
        self,
        path: Path,
        base: deltalake.DeltaTable | None,
        added: list[AddAction],
        removed: Sequence[str],
        data_change: bool = True,
    ) -> None:
        """Commit with the `deltalake` package. `removed` are paths as the log spells them.

        `base` is the table as it was before the change read any of it. If another writer has committed since, the
        change may rest on rows that are gone, so it fails.
        """
        self._before_commit()
        path.mkdir(parents=True, exist_ok=True)
        partition_by, now = list(self.layout.partition_by), round(time.time() * 1000)
        try:
            if base is None:
                schema, properties = deltalake.Schema.from_json(self.layout.schema.json()), self.layout.properties
                create_table_with_add_actions(
                    str(path), schema, added, partition_by=partition_by, configuration=properties
                )
            else:
                actions: list[AddAction | RemoveAction] = [
                    *added,
                    *(RemoveAction(unquote(name), data_change, now) for name in removed),
                ]
                only_next = deltalake.CommitProperties(max_commit_retries=0)
                base.create_write_transaction(
                    actions, "append", base.schema(), partition_by, commit_properties=only_next
                )
        except DeltaError as error:
            if self.log.version() == (None if base is None else base.version()):
                raise
            raise UserError(
                f"Another program changed the table {self.name} while this job did, so this job's change was not "
                "made. Run it again."
            ) from error

    @property
    def _sql_name(self) -> str:
        return f"delta.`{self.folder.address(self.name).replace('`', '``')}`"

    def _bounded_files(self) -> AbstractContextManager[None]:
        return configured(self.spark, _BOUNDED_FILES if self.layout.time else {})

    def _in_order(self, rows: DataFrame) -> DataFrame:
        """Large archives come in the order of time, so sorting each task's rows is enough, and spares a shuffle."""
        return rows.sortWithinPartitions(self.layout.time) if self.layout.time else rows

    def _writer(self, rows: DataFrame) -> DataFrameWriter:
        commented = (F.col(field.name).alias(field.name, metadata=field.metadata) for field in self.layout.schema)
        writer = self._in_order(rows).select(*commented).write.format("delta").partitionBy(*self.layout.partition_by)
        writer = writer.option("maxRecordsPerFile", ROWS_A_FILE) if self.layout.time else writer
        return writer.options(**self.layout.properties) if self.log.version() is None else writer


def list_files(path: Path) -> list[dict[str, Any]]:
    """The current files of a table that `suits_deltalake`, each with its `path`, `size_bytes` and `partition`."""
    return files_of(deltalake.DeltaTable(path))


def files_of(table: deltalake.DeltaTable | None) -> list[dict[str, Any]]:
    return [] if table is None else pa.table(table.get_add_actions()).to_pylist()


def read_directly(path: Path, schema: StructType) -> list[dict[str, Any]]:
    """The rows of a small table that `suits_deltalake`, with None in the columns that it lacks."""
    rows = deltalake.DeltaTable(path).to_pyarrow_dataset().to_table().to_pylist()
    return [dict.fromkeys(schema.names) | row for row in rows]
