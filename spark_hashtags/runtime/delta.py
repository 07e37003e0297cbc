"""Changes to one Delta table. Each is a single commit. This is the form for Spark; `embedded_delta` has the other."""

import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions
from pyspark.sql import Column, DataFrame, DataFrameWriter, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from spark_hashtags.runtime.delta_log import DeltaLog, suits_deltalake
from spark_hashtags.runtime.files import Folder
from spark_hashtags.runtime.sessions import configured

# Each property's default in Delta, and the least that we set.
_RETENTION_DAYS = {"delta.deletedFileRetentionDuration": (7, 1), "delta.logRetentionDuration": (30, 30)}


class Layout(NamedTuple):
    """How a table is created."""

    schema: StructType
    partition_by: Sequence[str]
    properties: Mapping[str, str]
    may_lack_columns: bool  # in a warehouse of an older format that has not been migrated


class DeltaTable:
    """The table in the subfolder `name`, which the first write creates. Rows must have exactly its columns."""

    def __init__(
        self, spark: SparkSession, folder: Folder, name: str, layout: Layout, before_commit: Callable[[], None]
    ) -> None:
        """`before_commit` may raise to stop a write whose files are ready. Spark's own writer cannot call it."""
        self.spark, self.folder, self.name, self.layout = spark, folder, name, layout
        self.log, self._before_commit = DeltaLog(folder, name), before_commit

    def read(self) -> DataFrame:
        """The rows, with nulls in the columns that the stored table lacks."""
        if not self.layout.may_lack_columns:
            return self._load(self.layout.schema.names)
        stored = self._stored_columns()
        nulls = {field.name: F.lit(None).cast(field.dataType.simpleString()) for field in self._missing_from(stored)}
        return self._load(stored).withColumns(nulls) if nulls else self._load(stored)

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
        stored = {} if self.log.version() is None else {f["path"]: path / unquote(f["path"]) for f in list_files(path)}
        holding = [name for name, file in stored.items() if value in pq.ParquetFile(file).read([key])[key]]
        others = (pq.ParquetFile(stored[name]).read().to_pylist() for name in holding)
        kept = [one for rows in others for one in rows if one[key] != value.as_py()]
        file = path / f"part-{uuid.uuid4()}.snappy.parquet"
        path.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.concat_tables([pa.Table.from_pylist(kept, row.schema), row]), file)
        added = AddAction(
            file.name, file.stat().st_size, {}, round(time.time() * 1000), True, f'{{"numRecords":{len(kept) + 1}}}'
        )
        self._commit_files(path, [added], holding)

    def append(self, rows: DataFrame) -> None:
        self._writer(rows).mode("append").save(self.folder.address(self.name))

    def overwrite(self, rows: DataFrame) -> None:
        self._writer(rows).mode("overwrite").save(self.folder.address(self.name))

    def replace_where(self, rows: DataFrame, predicate: str) -> None:
        """Replace the rows that meet an SQL condition, which every new row must meet too."""
        self._writer(rows).mode("overwrite").option("replaceWhere", predicate).save(self.folder.address(self.name))

    def delete(self, predicate: str) -> None:
        self.spark.sql(f"DELETE FROM {self._sql_name} WHERE {predicate}")

    def upsert(self, rows: DataFrame, removed: DataFrame, key: str) -> None:
        """Delete the stored rows whose key is in `removed`, and add `rows`. No other stored row has their keys."""
        gone = removed.join(rows, key, "anti").withColumn("is_gone", F.lit(True))
        changes = rows.unionByName(gone, allowMissingColumns=True)
        changes = changes.select(*(F.col(name).alias(f"new_{name}") for name in changes.columns))
        values = {name: F.col(f"new_{name}") for name in rows.columns}
        merge = changes.mergeInto(self._sql_name, F.col(key) == F.col(f"new_{key}"))
        merge.whenMatched(F.col("new_is_gone")).delete().whenMatched().update(values).whenNotMatched().insert(
            values
        ).merge()

    def redact(self, context: DataFrame, touched: Column, gone: Column, changes: Mapping[str, Column]) -> None:
        """Of the `touched` rows, delete those that are `gone` and change the rest.

        The expressions may use the columns of the one row of `context`, whose values then stay out of Delta's log.
        """
        merge = context.mergeInto(self._sql_name, touched).whenMatched(gone).delete()
        (merge.whenMatched().update(dict(changes)) if changes else merge).merge()

    def compact(self) -> int:
        """Merge small files, and return how many fewer there are."""
        before = self.read().inputFiles()
        if len(before) <= len(self.read().select(F.lit(0), *self.layout.partition_by).distinct().collect()):
            return 0
        self.spark.sql(f"OPTIMIZE {self._sql_name}")
        return len(before) - len(self.read().inputFiles())

    def vacuum(self, days: int) -> None:
        """Delete the files that no version of the last `days` has used. Call it within `vacuuming`."""
        # Since Delta 4.1 VACUUM takes any window but 0 from the table's properties alone.
        self._retain(days)
        self.spark.sql(f"VACUUM {self._sql_name}{'' if days else ' RETAIN 0 HOURS'}")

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

    def _load(self, columns: Collection[str]) -> DataFrame:
        return self.spark.read.format("delta").load(self.folder.address(self.name))

    def _stored_columns(self) -> list[str]:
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

    def _commit_files(
        self, path: Path, added: list[AddAction], removed: Sequence[str], data_change: bool = True
    ) -> None:
        """Commit with the `deltalake` package. `removed` are paths as the log spells them."""
        self._before_commit()
        partition_by, now = list(self.layout.partition_by), round(time.time() * 1000)
        if self.log.version() is None:
            schema, properties = deltalake.Schema.from_json(self.layout.schema.json()), self.layout.properties
            create_table_with_add_actions(str(path), schema, added, partition_by=partition_by, configuration=properties)
        else:
            table, removals = (
                deltalake.DeltaTable(path),
                [RemoveAction(unquote(name), data_change, now) for name in removed],
            )
            table.create_write_transaction([*added, *removals], "append", table.schema(), partition_by)

    @property
    def _sql_name(self) -> str:
        return f"delta.`{self.folder.address(self.name).replace('`', '``')}`"

    def _writer(self, rows: DataFrame) -> DataFrameWriter:
        commented = (F.col(field.name).alias(field.name, metadata=field.metadata) for field in self.layout.schema)
        writer = rows.select(*commented).write.format("delta").partitionBy(*self.layout.partition_by)
        return writer.options(**self.layout.properties) if self.log.version() is None else writer


def list_files(path: Path) -> list[dict[str, Any]]:
    """The current files of a table that `suits_deltalake`, each with its `path`, `size_bytes` and `partition`."""
    return pa.table(deltalake.DeltaTable(path).get_add_actions()).to_pylist()


def cast_to(rows: DataFrame, schema: StructType) -> DataFrame:
    """Types go by name. Spark Connect gives a string type that is sent as an object a collation, which Delta stores."""
    return rows.select(*(F.col(field.name).cast(field.dataType.simpleString()).alias(field.name) for field in schema))


def read_directly(path: Path, schema: StructType) -> list[dict[str, Any]]:
    """The rows of a small table that `suits_deltalake`, with None in the columns that it lacks."""
    rows = deltalake.DeltaTable(path).to_pyarrow_dataset().to_table().to_pylist()
    return [dict.fromkeys(schema.names) | row for row in rows]


@contextmanager
def vacuuming(spark: SparkSession) -> Iterator[None]:
    """The session's settings for `DeltaTable.vacuum`."""
    settings = {
        # The check protects other writers' new files, and a warehouse has one writer.
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        "spark.databricks.delta.vacuum.logging.enabled": "false",  # two commits a table
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "4",  # or 10,000 tasks a table
    }
    with configured(spark, settings):
        yield
