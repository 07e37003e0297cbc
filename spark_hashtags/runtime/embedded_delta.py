"""Changes to one Delta table on the embedded engine: Sail writes the files, and the `deltalake` package commits them.

Sail's own commits would differ from Spark's. They lose the columns' comments, forbid nulls where the first rows had
none, and give partition times no zone, which Spark then reads in its session's zone. So every change here swaps whole
partitions for files that Sail has staged in the scratch folder.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import deltalake
import orjson
from deltalake.transaction import AddAction
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType, TimestampType

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta import DeltaTable, files_of, list_files
from spark_hashtags.runtime.scratch import current_scratch

Partition = tuple[object, ...]  # the values of the partition columns; () for a table that has none
_SMALL_FILE_BYTES = 64 << 20


class EmbeddedDeltaTable(DeltaTable):
    def append(self, rows: DataFrame) -> None:
        self._commit(rows, lambda _: False)

    def overwrite(self, rows: DataFrame) -> None:
        self._commit(rows, lambda _: True)

    def replace_where(self, rows: DataFrame, predicate: str) -> None:
        base = self._current(self._path)
        matches = F.coalesce(F.expr(predicate), F.lit(False))
        touched = self._partitions(self.read().where(matches))
        self._commit(rows.unionByName(self._rows_in(touched).where(~matches)), touched.__contains__, base)

    def delete(self, predicate: str) -> None:
        self.replace_where(self.read().limit(0), predicate)

    def upsert(self, rows: DataFrame, removed: DataFrame, key: str) -> None:
        self.overwrite(rows.unionByName(self.read().join(removed, key, "anti")))

    def redact(self, context: DataFrame, touched: Column, gone: Column, changes: Mapping[str, Column]) -> None:
        base = self._current(self._path)
        partitions = self._partitions(self.read().crossJoin(context).where(touched))
        kept = self._rows_in(partitions).crossJoin(context).where(~F.coalesce(gone, F.lit(False)))
        changed = {name: F.when(touched, value).otherwise(F.col(name)) for name, value in changes.items()}
        rows = kept.select(*(changed.get(name, F.col(name)).alias(name) for name in self.read().columns))
        self._commit(rows, partitions.__contains__, base)

    def compact(self) -> int:
        before = list_files(self._path)
        small = Counter(self._partition_of(file) for file in before if file["size_bytes"] < _SMALL_FILE_BYTES)
        if not (crowded := {partition for partition, files in small.items() if files > 1}):
            return 0
        self._commit(self._rows_in(crowded).coalesce(1), crowded.__contains__, data_change=False)
        return len(before) - len(list_files(self._path))

    def restore(self, version: int) -> None:
        deltalake.DeltaTable(self._path).restore(version)

    def add_missing_columns(self) -> None:
        table = deltalake.DeltaTable(self._path)
        if missing := self._missing_from([field.name for field in table.schema().fields]):
            table.alter.add_columns([deltalake.Field.from_json(field.json()) for field in missing])

    def _load(self, columns: Collection[str], options: Mapping[str, str]) -> DataFrame:
        # Without the columns' comments, on which Sail's planner fails after a union.
        plain = [StructField(field.name, field.dataType) for field in self.layout.schema if field.name in columns]
        reader = self.spark.read.format("delta").options(**options).schema(StructType(plain))
        return reader.load(self.folder.address(self.name))

    def _properties(self) -> dict[str, str]:
        return deltalake.DeltaTable(self._path).metadata().configuration

    def _set_properties(self, values: dict[str, str]) -> None:
        deltalake.DeltaTable(self._path).alter.set_table_properties(values)

    @cached_property
    def _path(self) -> Path:
        if path := self._direct_path():
            return path
        raise UserError(f"The embedded engine cannot change the table {self.name} here. Give --engine spark.")

    def _partition_of(self, file: Mapping[str, Any]) -> Partition:
        return tuple(file["partition"][name] for name in self.layout.partition_by)

    def _partitions(self, rows: DataFrame) -> set[Partition]:
        if not self.layout.partition_by:
            return set() if rows.isEmpty() else {()}
        found = rows.select(*self.layout.partition_by).distinct().toArrow()
        return set(zip(*found.to_pydict().values(), strict=True))

    def _rows_in(self, partitions: set[Partition]) -> DataFrame:
        inside = F.lit(False)
        for partition in partitions:
            matches = F.lit(True)
            for name, value in zip(self.layout.partition_by, partition, strict=True):
                matches &= F.col(name) == F.lit(value)
            inside |= matches
        return self.read().where(inside)

    def _commit(
        self,
        rows: DataFrame,
        replaces: Callable[[Partition], bool],
        base: deltalake.DeltaTable | None = None,
        *,
        data_change: bool = True,
    ) -> None:
        """Add the rows, and remove the files of the partitions that `replaces` picks.

        A change that has already read the table gives the `base` that it read.
        """
        base = base or self._current(self._path)
        added = self._write_files(rows, data_change)
        removed = [file["path"] for file in files_of(base) if replaces(self._partition_of(file))]
        self._commit_files(self._path, base, added, removed, data_change)

    def _write_files(self, rows: DataFrame, data_change: bool) -> list[AddAction]:
        """Have Sail write a table of its own, whose log gives each file's partition and statistics, and move them."""
        scratch = current_scratch()
        staging = scratch.new_name()
        writer = rows.write.format("delta").partitionBy(*self.layout.partition_by).options(**self.layout.properties)
        self._path.mkdir(parents=True, exist_ok=True)
        writer.save(scratch.parent.address(staging))
        assert scratch.parent.local
        folder, added = scratch.parent.local / staging, []
        lines = (line for log in folder.glob("_delta_log/*.json") for line in log.read_bytes().splitlines())
        for file in filter(None, (orjson.loads(line).get("add") for line in lines)):
            source = folder / unquote(file["path"])
            values = _with_zones(file["partitionValues"], self.layout.schema)
            target = self._path.joinpath(*(_folder_name(name, values[name]) for name in self.layout.partition_by))
            target.mkdir(parents=True, exist_ok=True)
            path = source.rename(target / source.name).relative_to(self._path).as_posix()
            added.append(AddAction(path, file["size"], values, file["modificationTime"], data_change, file["stats"]))
        scratch.parent.delete(staging)
        return added


def _with_zones(values: Mapping[str, str], schema: StructType) -> dict[str, str]:
    """Partition values with each time spelt as Spark spells it."""

    def in_utc(text: str) -> str:
        return datetime.fromisoformat(text).isoformat(timespec="microseconds") + "Z"

    return {k: in_utc(text) if schema[k].dataType == TimestampType() else text for k, text in values.items()}


def _folder_name(column: str, value: str) -> str:
    """Only the log says which partition a file is in, so the name can avoid characters that need escaping."""
    return f"{column}={value.replace(':', '')}"
