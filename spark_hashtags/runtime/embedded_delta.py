"""Changes to one Delta table on the embedded engine: Sail writes the files, and the `deltalake` package commits them.

Sail's own commits would differ from Spark's. They lose the columns' comments, forbid nulls where the first rows had
none, and give partition times no zone, which Spark then reads in its session's zone. So every change here swaps whole
files for others that Sail has staged in the scratch folder.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import deltalake
import orjson
import pyarrow as pa
from deltalake.transaction import AddAction
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from spark_hashtags.common.frames import union
from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta import DeltaTable, Partition, files_of, list_files
from spark_hashtags.runtime.engines import CORES
from spark_hashtags.runtime.parquet_files import File, new_file_name, partition_folder, with_zones
from spark_hashtags.runtime.python_rows import cast_to
from spark_hashtags.runtime.scratch import current_scratch
from spark_hashtags.runtime.time_files import ROWS_A_FILE, SPAN, copy_without, files_holding, with_spans

_SMALL_FILE_BYTES = 64 << 20


class EmbeddedDeltaTable(DeltaTable):
    def append(self, *parts: DataFrame) -> None:
        self._commit(union(parts), lambda _: False)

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
        base = self._current(self._path)
        if not (time := self.layout.time):
            files, stored = self._with_rows_of(base, removed, key)
            self._swap(base, files, rows.unionByName(stored.join(removed.select(key), key, "anti")))
            return
        wanted = _keys_and_times(removed, key, time)
        files = files_holding(self._path, files_of(base), wanted, key, time)
        added = self._write_files(rows, True)
        with ThreadPoolExecutor(CORES) as pool:
            keys = wanted[key].combine_chunks().cast(pa.string())
            added += filter(None, pool.map(lambda file: copy_without(self._path, file, key, keys), files))
        self._commit_files(self._path, base, added, [file["path"] for file in files])

    def redact(self, context: DataFrame, touched: Column, gone: Column, changes: Mapping[str, Column]) -> None:
        base, found = self._current(self._path), self.read().crossJoin(context).where(touched)
        names = self.layout.schema.names
        files, stored = self._with_rows_of(base, found, names[0])
        kept = stored.crossJoin(context).where(~F.coalesce(gone, F.lit(False)))
        changed = {name: F.when(touched, value).otherwise(F.col(name)) for name, value in changes.items()}
        self._swap(base, files, kept.select(*(changed.get(name, F.col(name)).alias(name) for name in names)))

    def compact(self) -> int:
        base = self._current(self._path)
        before = files_of(base)
        if self.layout.time:
            small = [file for file in before if (file["num_records"] or 0) < ROWS_A_FILE // 2]
            rows = sum(file["num_records"] or 0 for file in small)
            if len(small) <= 2 * (rows // ROWS_A_FILE) + 1:  # merging them would give about as many
                return 0
            self._swap(base, small, self._rows_of(small), data_change=False)
            return len(before) - len(list_files(self._path))
        counts = Counter(self._partition_of(file) for file in before if file["size_bytes"] < _SMALL_FILE_BYTES)
        if not (crowded := {partition for partition, files in counts.items() if files > 1}):
            return 0
        self._commit(self._rows_in(crowded).coalesce(1), crowded.__contains__, base, data_change=False)
        return len(before) - len(list_files(self._path))

    def restore(self, version: int) -> None:
        deltalake.DeltaTable(self._path).restore(version)

    def add_missing_columns(self) -> None:
        if missing := self._missing_from(self._stored_columns()):
            fields = [deltalake.Field.from_json(field.json()) for field in missing]
            deltalake.DeltaTable(self._path).alter.add_columns(fields)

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

    def _with_rows_of(
        self, base: deltalake.DeltaTable | None, rows: DataFrame, key: str
    ) -> tuple[list[File], DataFrame]:
        """The files that hold these rows, and all that is in them. Unless laid out by time, a partition goes whole."""
        if time := self.layout.time:
            files = files_holding(self._path, files_of(base), _keys_and_times(rows, key, time), key, time)
            return files, self._rows_of(files)
        has_partitions = set(self.layout.partition_by) <= set(rows.columns)
        partitions = self._partitions(rows if has_partitions else self.read().join(rows.select(key), key, "semi"))
        return [file for file in files_of(base) if self._partition_of(file) in partitions], self._rows_in(partitions)

    def _rows_of(self, files: Sequence[File]) -> DataFrame:
        """Of a table without partitions."""
        plain = StructType([StructField(field.name, field.dataType) for field in self.layout.schema])
        paths = [self.folder.pattern(f"{self.name}/{unquote(file['path'])}") for file in files]
        return cast_to(self.spark.read.schema(plain).parquet(*paths), plain) if paths else self.read().limit(0)

    def _swap(
        self, base: deltalake.DeltaTable | None, files: Sequence[File], rows: DataFrame, *, data_change: bool = True
    ) -> None:
        """Put the rows in the place of these files."""
        added = self._write_files(rows, data_change)
        self._commit_files(self._path, base, added, [file["path"] for file in files], data_change)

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
        files = [file for file in files_of(base) if replaces(self._partition_of(file))]
        self._swap(base, files, rows, data_change=data_change)

    def _write_files(self, rows: DataFrame, data_change: bool) -> list[AddAction]:
        """Have Sail write a table of its own, whose log gives each file's partition and statistics, and move them."""
        scratch = current_scratch()
        staging = scratch.new_name()
        partition_by = list(self.layout.partition_by)
        if self.layout.time:  # each span becomes a file, and its number is not kept
            rows = with_spans(rows, self.layout.time, rows.columns[0])
            partition_by = [SPAN] if SPAN in rows.columns else []
        writer = rows.write.format("delta").partitionBy(*partition_by).options(**self.layout.properties)
        writer.save(scratch.parent.address(staging))
        assert scratch.parent.local
        folder = scratch.parent.local / staging
        added: list[AddAction] = []
        lines = (line for log in folder.glob("_delta_log/*.json") for line in log.read_bytes().splitlines())
        for file in filter(None, (orjson.loads(line).get("add") for line in lines)):
            source = folder / unquote(file["path"])
            values = {} if self.layout.time else with_zones(file["partitionValues"], self.layout.schema)
            target = partition_folder(self._path, {name: values[name] for name in self.layout.partition_by})
            name = new_file_name(len(added)) if self.layout.time else source.name
            path = source.rename(target / name).relative_to(self._path).as_posix()
            added.append(AddAction(path, file["size"], values, file["modificationTime"], data_change, file["stats"]))
        scratch.parent.delete(staging)
        return added


def _keys_and_times(rows: DataFrame, key: str, time: str) -> pa.Table:
    return rows.select(key, *([time] if time in rows.columns else [])).toArrow()
