"""A job's intermediate results, kept in the warehouse's scratch folder.

They are on shared storage, so losing an executor loses none of them. What `cache` holds is computed again.
"""

import pickle
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from spark_hashtags.runtime.engines import is_classic
from spark_hashtags.runtime.files import Folder
from spark_hashtags.runtime.python_rows import read_from, recipe_of, write_parquet

T = TypeVar("T")
SCRATCH = "_scratch"
_INLINE_BYTES, _ROW_GROUP = 64 << 10, 100_000
_current: ContextVar["Scratch | None"] = ContextVar("scratch")


@dataclass(frozen=True)
class Scratch:
    """The scratch folder inside `parent`. `direct` is False to send everything through the engine."""

    parent: Folder
    direct: bool = True
    workers: int = 1  # the processes in which the local back end runs tasks; with 1, the job's own
    cached: list[DataFrame] = field(default_factory=list, compare=False, repr=False)
    given: list[str] = field(default_factory=list, compare=False, repr=False)  # the names

    def new_name(self) -> str:
        """A name within `parent` that nothing has used."""
        if self.parent.local:  # here, so that it follows this process's umask and not Hadoop's
            (self.parent.local / SCRATCH).mkdir(parents=True, exist_ok=True)
        self.given.append(name := f"{SCRATCH}/{uuid.uuid4().hex}")
        return name

    def section(self) -> "Scratch":
        """The same folder, for a piece of work that will `release` its own files while others go on."""
        return replace(self, cached=[], given=[])

    def release(self) -> None:
        """Delete what was made through this object."""
        while self.cached:
            self.cached.pop().unpersist()
        while self.given:
            self.parent.delete(self.given.pop())

    def local_path(self, name: str) -> Path | None:
        """Where Python tasks can open it themselves, or None if only the engine can reach the storage."""
        return self.parent.local / name if self.direct and self.parent.local else None

    def store(self, rows: DataFrame, name: str) -> DataFrame:
        """Write the rows as Parquet, and return a frame that reads them back."""
        folder, recipe = self.local_path(name), recipe_of(rows)
        if folder and recipe:
            write_parquet(recipe, rows.schema, folder)
        else:
            # Dictionaries and statistics pay only in files that are kept.
            options = {"parquet.enable.dictionary": "false", "parquet.column.statistics.enabled": "false"}
            rows.write.options(compression="snappy", **options).parquet(self.parent.address(name))
        stored = rows.sparkSession.read.schema(rows.schema.toNullable()).parquet(self.parent.pattern(name))
        return read_from(stored, folder) if folder else stored

    def clear(self) -> None:
        """Delete what any job has left."""
        self.release()
        for name in filter(is_scratch_name, names := self.parent.names(SCRATCH)):
            self.parent.delete(f"{SCRATCH}/{name}")
        if names and all(map(is_scratch_name, names)):
            self.parent.delete(SCRATCH)


def is_scratch_name(name: str) -> bool:
    """Whether `new_name` can have given it, or Hadoop as its checksum. All else in the folder is somebody's own."""
    return bool(re.fullmatch(r"\.?[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}(\.crc)?", name))


@contextmanager
def using_scratch(scratch: Scratch | None) -> Iterator[None]:
    """Send the checkpoints, shared values and blocks that are made in this context to the folder."""
    token = _current.set(scratch)
    try:
        yield
    finally:
        _current.reset(token)


def current_scratch() -> Scratch:
    scratch = _current.get(None)
    assert scratch, "blocks and shared values need `using_scratch`"
    return scratch


def is_current(scratch: Scratch) -> bool:
    return _current.get(None) is scratch


def current_workers() -> int:
    scratch = _current.get(None)
    return scratch.workers if scratch else 1


def checkpoint(rows: DataFrame) -> DataFrame:
    """Compute rows that are read more than once, and cut their lineage.

    A reader of the warehouse has no scratch folder, so its rows are computed at each use.
    """
    scratch = _current.get(None)
    return scratch.store(rows, scratch.new_name()) if scratch else rows


def as_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    """The driver's rows as a frame. Many go through a file, since Spark Connect would send them with every query."""
    scratch = _current.get(None)
    name = scratch.new_name() if scratch else ""
    if not scratch or table.nbytes < _INLINE_BYTES or not (path := scratch.local_path(name)):
        # PySpark fails on a column of lists that has no chunks, as one may after a filter.
        return spark.createDataFrame(
            table if len(table) else table.schema.empty_table(), from_arrow_schema(table.schema)
        )
    path.mkdir(parents=True)
    pq.write_table(table, path / "rows.parquet", row_group_size=_ROW_GROUP)
    return spark.read.schema(from_arrow_schema(table.schema)).parquet(scratch.parent.pattern(name))


def cache(rows: DataFrame) -> DataFrame:
    """Like `checkpoint`, for rows that come from outside the warehouse and can be computed again.

    Classic Spark keeps them on the executors' disks, and repeats a lost executor's tasks. That is quicker than its
    Parquet, though not than PyArrow's.
    """
    scratch = current_scratch()
    if not is_classic(rows.sparkSession) or (recipe_of(rows) and scratch.local_path(SCRATCH)):
        return checkpoint(rows)
    scratch.cached.append(rows.persist(StorageLevel.DISK_ONLY))
    return rows


class Shared(Generic[T]):
    """A value that every task needs, like a broadcast variable. Each task loads its own copy when it first asks."""

    def __init__(self, value: T) -> None:
        scratch, content = current_scratch(), pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self._source: Path | bytes = scratch.local_path(scratch.new_name()) or content
        if isinstance(self._source, Path):
            self._source.parent.mkdir(parents=True, exist_ok=True)
            self._source.write_bytes(content)

    def __getstate__(self) -> dict[str, object]:
        return {"_source": self._source}

    @cached_property
    def value(self) -> T:
        return pickle.loads(self._source.read_bytes() if isinstance(self._source, Path) else self._source)
