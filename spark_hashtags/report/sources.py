"""Where DuckDB finds a table's rows: in the warehouse's own Parquet files, or in a copy that the engine hands over."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.arrow import decode, encode
from spark_hashtags.runtime.delta_log import DeltaLog, suits_deltalake
from spark_hashtags.warehouse.latest import series_columns
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

# No query of the report sees a post's words. It asks `Stored.quotes`, which knows what may be shown.
POST_COLUMNS = ("post_id", "user_id", "user_name", "created_at", "hashtags", "language", "is_repost", "source")
TEXT_COLUMNS = ("post_id", "user_id", "text", "quotable")


class DataFile(NamedTuple):
    path: str
    partition: Mapping[str, Any]  # the values of the columns that the file itself lacks


class Source(Protocol):
    def files(self, table: Table, cutoffs: Collection[datetime] | None = None) -> list[DataFile]:
        """Local Parquet files that hold the table's rows, or at least those of these cutoffs."""

    def runs(self, table: Table) -> list[dict[str, Any]] | None:
        """The distinct `run_columns` of a table of results; None if reading its files is the way to learn them."""

    def text_files(self, post_ids: Collection[str]) -> list[DataFile]:
        """Files with the TEXT_COLUMNS of at least these posts."""


def run_columns(table: Table) -> list[str]:
    return ["as_of", "run_id", *series_columns(table)]


class OwnFiles:
    """A local warehouse, read in place at the reader's versions."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def files(self, table: Table, cutoffs: Collection[datetime] | None = None) -> list[DataFile]:
        root, version = self._reader.folder.local, self._reader.versions.get(table.name)
        if root is None or version is None:
            return []
        files = _files_at(root / table.name, DeltaLog(self._reader.folder, table.name).mark(version) or (version, 0))
        if cutoffs is None or "as_of" not in table.partition_by:
            return files
        return [file for file in files if file.partition["as_of"] in cutoffs]

    def runs(self, table: Table) -> None:
        return None

    def text_files(self, post_ids: Collection[str]) -> list[DataFile]:
        return self.files(POSTS)


@lru_cache(maxsize=128)
def _files_at(folder: Path, mark: tuple[int, int]) -> list[DataFile]:
    if not suits_deltalake(folder):
        raise UserError(f"Only Spark can read the table {folder}. Use `report` or `sql` with --engine spark.")
    files = pa.table(deltalake.DeltaTable(folder, version=mark[0]).get_add_actions()).to_pylist()
    filled = (file for file in files if file.get("num_records") != 0)
    return [DataFile(str(folder / unquote(file["path"])), file.get("partition") or {}) for file in filled]


class EngineCopy:
    """A warehouse that only Spark may be able to read, such as one on S3 or HDFS.

    The columns and the cutoff that are asked for stream to a local folder, one partition at a time.
    """

    def __init__(self, warehouse: Warehouse, folder: Path) -> None:
        self._warehouse = warehouse
        self._folder = folder

    def files(self, table: Table, cutoffs: Collection[datetime] | None = None) -> list[DataFile]:
        if not self._warehouse.exists(table):
            return []
        rows = self._warehouse.read(table)
        if table is POSTS:
            rows = rows.select(*POST_COLUMNS)
        return self._copy(rows if cutoffs is None else rows.where(F.col("as_of").isin(*cutoffs)))

    def runs(self, table: Table) -> list[dict[str, Any]]:
        if not self._warehouse.exists(table):
            return []
        return self._warehouse.read(table).select(*run_columns(table)).distinct().toArrow().to_pylist()

    def text_files(self, post_ids: Collection[str]) -> list[DataFile]:
        posts = self._warehouse.read(POSTS).where(F.col("post_id").isin(*post_ids))
        return self._copy(posts.select(*TEXT_COLUMNS))

    def _copy(self, rows: DataFrame) -> list[DataFile]:
        path = Path(mkdtemp(dir=self._folder)) / "rows.parquet"
        writer = None
        for (packed,) in rows.mapInArrow(_packed, "batch binary").toLocalIterator(prefetchPartitions=True):
            batch = decode(bytes(packed))
            writer = writer or pq.ParquetWriter(path, batch.schema)
            writer.write_table(batch)
        if writer is None:
            return []
        writer.close()
        return [DataFile(str(path), {})]


def _packed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (pa.record_batch({"batch": [encode(batch)]}) for batch in batches if batch.num_rows)


def source_of(warehouse: Warehouse, scratch: Path) -> Source:
    root = warehouse.folder.local
    if root and all(suits_deltalake(root / table.name) for table in warehouse.tables()):
        return OwnFiles(Reader(str(root)))
    return EngineCopy(warehouse, scratch)
