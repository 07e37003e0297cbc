"""Frames whose rows Python tasks make, and which can so reach a Python consumer without passing through the JVM.

Spark turns a task's Arrow batches into rows, and then encodes them again one value at a time. PyArrow writes the same
batches as Parquet in a fifth of the time. So a frame from `map_batches` remembers its function, and `write_parquet`
and `scatter` call that function themselves. The frame is an ordinary one all the same: any other use goes through
Spark, which is the reference. The embedded engine passes Arrow along as it is, and needs none of this.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import numbered_tasks
from spark_hashtags.runtime.time_files import in_spans

Kernel = Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]]
_GROUP_BYTES = 32 << 20  # of rows in memory, which become one row group
_SORTED_BYTES = 128 << 20


class Recipe(NamedTuple):
    """A frame's rows are the batches that `kernel` makes of `source`, beside columns that have one value."""

    source: DataFrame
    kernel: Kernel
    columns: Sequence[str]  # the kernel's, which count by position as they do for Spark
    constants: Mapping[str, object]

    def giving(self, schema: pa.Schema) -> Kernel:
        """A function from the source's batches to batches of exactly this schema."""
        _, kernel, columns, constants = self  # a task must not capture the source, which holds the session

        def column(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
            if field.name in constants:
                return pa.repeat(pa.scalar(constants[field.name], field.type), len(batch))
            return batch.column(columns.index(field.name)).cast(field.type)

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in kernel(batches):
                if len(batch):
                    yield pa.record_batch([column(batch, field) for field in schema], schema=schema)

        return run


_recipes: WeakKeyDictionary[DataFrame, Recipe] = WeakKeyDictionary()


def recipe_of(rows: DataFrame) -> Recipe | None:
    return _recipes.get(rows)


def map_batches(rows: DataFrame, kernel: Kernel, schema: StructType | str) -> DataFrame:
    """`rows.mapInArrow(kernel, schema)`, for a result that is to be stored or scattered."""
    frame = rows.mapInArrow(kernel, schema)
    if not is_embedded(rows.sparkSession):
        _recipes[frame] = Recipe(rows, kernel, frame.columns, {})
    return frame


def with_constants(rows: DataFrame, **values: object) -> DataFrame:
    """The rows with columns that have one value."""
    frame = rows.withColumns({name: F.lit(value) for name, value in values.items()})
    if recipe := recipe_of(rows):
        _recipes[frame] = recipe._replace(constants={**recipe.constants, **values})
    return frame


def also_by(frame: DataFrame, rows: DataFrame, change: Callable[[pa.RecordBatch], pa.RecordBatch]) -> DataFrame:
    """Return `frame`, which Spark derives from `rows`, and note that `change` derives the same from their batches."""
    if recipe := recipe_of(rows):
        made, names = recipe.giving(arrow_schema(rows.schema.toNullable())), frame.columns

        def kernel(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (change(batch).select(names) for batch in made(batches))

        _recipes[frame] = Recipe(recipe.source, kernel, names, {})
    return frame


def cast_to(rows: DataFrame, schema: StructType) -> DataFrame:
    """Types go by name. Spark Connect gives a string type that is sent as an object a collation, which Delta stores."""
    types = {field.name: field.dataType.simpleString() for field in schema}
    frame = rows.select(*(F.col(name).cast(kind).alias(name) for name, kind in types.items()))
    if recipe := recipe_of(rows):
        # Arrow's casts are not Spark's, so the recipe holds only if none changes a value.
        before = dict(rows.dtypes)
        if all(before[name] == kind or (before[name], kind) == ("int", "bigint") for name, kind in types.items()):
            _recipes[frame] = recipe
    return frame


def read_from(rows: DataFrame, folder: Path) -> DataFrame:
    """Note that the frame is nothing but the Parquet files in this folder, which tasks can then read themselves."""
    files = sorted(folder.glob("[!._]*.parquet"))

    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for batch in batches for number in batch["id"].to_pylist()):
            with pq.ParquetFile(files[number]) as file:
                yield from file.iter_batches(use_threads=False)

    if not is_embedded(rows.sparkSession):
        _recipes[rows] = Recipe(numbered_tasks(rows.sparkSession, len(files)), read, rows.columns, {})
    return rows


def write_parquet(recipe: Recipe, schema: StructType, folder: Path, time: str | None = None) -> list[Path]:
    """Have each task write its rows, in these columns, in a new folder: to one file, or to files laid out by `time`."""
    fields = arrow_schema(schema.toNullable())
    rows = recipe.giving(fields)

    def write_file(groups: Iterable[pa.Table]) -> list[str]:
        # Readers skip such a name. A task may be run again, and only the attempt that succeeds is given another.
        name, is_empty = f"_{uuid.uuid4().hex}", True
        with pq.ParquetWriter(folder / name, fields, store_schema=False) as file:
            for group in groups:
                file.write_table(group)
                is_empty = False
        return [] if is_empty else [name]

    def write(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        tables = map(pa.Table.from_batches, in_groups(rows(batches), _SORTED_BYTES if time else _GROUP_BYTES))
        files = ([span] for table in tables for span in in_spans(table, time)) if time else [tables]
        yield pa.record_batch({"name": pa.array([name for file in files for name in write_file(file)], pa.string())})

    folder.mkdir(parents=True)
    names = recipe.source.mapInArrow(write, "name string").toArrow()["name"].to_pylist()
    return [(folder / name).rename(folder / f"{number:05}.parquet") for number, name in enumerate(names)]


def in_groups(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[list[pa.RecordBatch]]:
    """The batches that have rows, in lists of about so many bytes."""
    held, held_bytes = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        if (held_bytes := held_bytes + batch.nbytes) >= size:
            yield held
            held, held_bytes = [], 0
    if held:
        yield held
