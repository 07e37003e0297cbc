"""Reading and writing one Delta table on Spark, where it lies on a file path.

Delta's own reader and writer run Spark jobs to replay the log, which cost a second or two for each table and each
commit. Here the `deltalake` package replays and commits, and Spark handles plain Parquet files. Merges, and tables
that have many files or a platform's features, are left to Delta. `DeltaTable` is the reference.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

import deltalake
from deltalake.transaction import AddAction
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from spark_hashtags.common.frames import union
from spark_hashtags.runtime.delta import DeltaTable, files_of
from spark_hashtags.runtime.own_files import file_name
from spark_hashtags.runtime.parquet_files import File, adopt
from spark_hashtags.runtime.python_rows import recipe_of, write_parquet
from spark_hashtags.runtime.scratch import current_scratch
from spark_hashtags.runtime.sessions import LISTED_FILES
from spark_hashtags.runtime.time_files import ROWS_A_FILE

_MOST_PARTITIONS = 8  # each is a branch of the query's plan
_PLAIN_WRITER = 2  # the protocol's version without change feeds, generated columns or clustering


class LocalDeltaTable(DeltaTable):
    def append(self, *parts: DataFrame) -> None:
        path, base = self._writable()
        if not path:
            return super().append(*parts)
        return self._commit_files(path, base, [file for rows in parts for file in self._write_files(path, rows)], [])

    def overwrite(self, rows: DataFrame) -> None:
        path, base = self._writable()
        if not path:
            return super().overwrite(rows)
        return self._commit_files(path, base, self._write_files(path, rows), [file["path"] for file in files_of(base)])

    def replace_where(self, rows: DataFrame, predicate: str) -> None:
        path, base = self._writable()
        if not path or not self._are_few(files := files_of(base)):
            return super().replace_where(rows, predicate)
        matches = F.coalesce(F.expr(predicate), F.lit(False))
        found = self._rows_of(files, self.layout.schema.names, named=True).where(matches).select("_file").distinct()
        names = {row[0] for row in found.collect()}
        touched = [file for file in files if file_name(file["path"]) in names]
        added = self._write_files(path, rows)
        if touched and not (kept := self._rows_of(touched, self.layout.schema.names).where(~matches)).isEmpty():
            added += self._write_files(path, kept)
        return self._commit_files(path, base, added, [file["path"] for file in touched])

    def _load(self, columns: Collection[str], options: Mapping[str, str]) -> DataFrame:
        if path := self._direct_path():
            version = int(options["versionAsOf"]) if options else None
            if self._are_few(files := files_of(deltalake.DeltaTable(path, version))):
                return self._rows_of(files, columns)
        return super()._load(columns, options)

    def _writable(self) -> tuple[Path | None, deltalake.DeltaTable | None]:
        """The table's path, or None if Delta must write it; and the table as it is now."""
        path = self._direct_path()
        base = self._current(path) if path else None
        return (None, None) if base and base.protocol().min_writer_version > _PLAIN_WRITER else (path, base)

    def _are_few(self, files: Sequence[File]) -> bool:
        """Among many files Delta's statistics repay its jobs, by sparing most files from being opened."""
        return len(files) <= LISTED_FILES and len(set(map(self._partition_of, files))) <= _MOST_PARTITIONS

    def _rows_of(self, files: Sequence[File], columns: Collection[str], *, named: bool = False) -> DataFrame:
        """These of the table's columns, and if `named` each row's `_file`."""
        fields = [field for field in self.layout.schema if field.name in columns]
        stored = [StructField(one.name, one.dataType) for one in fields if one.name not in self.layout.partition_by]

        def selected(rows: DataFrame, values: Mapping[str, object], file: Column) -> DataFrame:
            constants = {
                one.name: F.lit(values[one.name]).cast(one.dataType.simpleString())
                for one in fields
                if one.name in values
            }
            commented = (
                constants.get(one.name, F.col(one.name)).alias(one.name, metadata=one.metadata) for one in fields
            )
            return rows.select(*commented, *([file.alias("_file")] if named else []))

        by_partition = defaultdict(list)
        for file in files:
            by_partition[self._partition_of(file)].append(self.folder.pattern(f"{self.name}/{unquote(file['path'])}"))
        parts = [
            selected(
                self.spark.read.schema(StructType(stored)).parquet(*paths),
                dict(zip(self.layout.partition_by, key, strict=True)),
                F.col("_metadata.file_name"),
            )
            for key, paths in by_partition.items()
        ]
        return union(parts) if parts else selected(self.spark.range(0), dict.fromkeys(columns), F.lit(""))

    def _write_files(self, path: Path, rows: DataFrame) -> list[AddAction]:
        """Write the rows in the scratch folder, and move the files into the table's."""
        scratch, layout = current_scratch(), self.layout
        name, recipe = scratch.new_name(), recipe_of(rows)
        assert scratch.parent.local
        staging = scratch.parent.local / name
        if recipe and scratch.direct and set(layout.partition_by) <= recipe.constants.keys():
            stored = StructType([field for field in layout.schema if field.name not in layout.partition_by])
            values = {column: str(recipe.constants[column]) for column in layout.partition_by}
            files = [(file, values) for file in write_parquet(recipe, stored, staging, layout.time)]
        else:
            writer = self._in_order(rows).write.partitionBy(*layout.partition_by)
            writer.option("maxRecordsPerFile", ROWS_A_FILE if layout.time else 0).parquet(scratch.parent.address(name))
            found = sorted(staging.glob("*=*/" * len(layout.partition_by) + "part-*.parquet"))  # and none in _temporary
            files = [(file, _values_in(file.relative_to(staging))) for file in found]
        added = [adopt(file, path, layout.schema, values, number) for number, (file, values) in enumerate(files)]
        scratch.parent.delete(name)
        return [action for action in added if action]


def _values_in(path: Path) -> dict[str, str]:
    """The partition's values, from the folders `column=value` that Spark has put the file in."""
    return {name: unquote(value) for name, _, value in (folder.partition("=") for folder in path.parent.parts)}
