"""The caller's frames as the tables of an archive, and our results as frames of the caller's kind."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from spark_hashtags.data.backing import FrameBacking
from spark_hashtags.errors import UserError
from spark_hashtags.ingest import frames
from spark_hashtags.ingest.load import people, scan
from spark_hashtags.ingest.normalise.terms import Terms
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.reader import account_for
from spark_hashtags.ingest.reading import Reading, ReadOptions
from spark_hashtags.ingest.records import NoTweetsError, UnreadableError
from spark_hashtags.runtime.scratch import as_frame, checkpoint
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

Frame: TypeAlias = Any  # a pandas or Spark DataFrame, or anything that Arrow can read as a table
_ROW_GROUP = 100_000


def is_frame(value: object) -> bool:
    return isinstance(value, DataFrame | pd.DataFrame | pa.Table) or hasattr(value, "__arrow_c_stream__")


def as_arrow(frame: Frame, name: str) -> pa.Table:
    """A frame that is not Spark's. `name` is the argument that it was given as."""
    if isinstance(frame, pd.DataFrame):
        named = frame.reset_index() if any(one and one not in frame.columns for one in frame.index.names) else frame
        columns = [_column(named.iloc[:, place]) for place in range(named.shape[1])]
        return pa.Table.from_arrays(columns, list(map(str, named.columns)))
    if not is_frame(frame):
        raise UserError(
            f"{name} must be a pandas, Arrow or Spark frame, and not {type(frame).__name__}. To read files, run "
            '`ingest` and then use sh.open("warehouse").dataset().'
        )
    return frame.toArrow() if isinstance(frame, DataFrame) else pa.table(frame)


def _column(values: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Values of mixed types become text, as they would in a file."""
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(values.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return column.dictionary_decode() if isinstance(column, pa.DictionaryArray) else column


def to_pandas(rows: pa.Table) -> pd.DataFrame:
    """With lists as lists and maps as dicts, which compare and print as a user expects."""
    frame = rows.to_pandas(maps_as_pydicts="lossy")
    for field in rows.schema:
        if pa.types.is_list(field.type) and pa.types.is_string(field.type.value_type):
            frame[field.name] = pd.Series(rows[field.name].to_pylist(), dtype=object)
    return frame


def backing_of(
    posts: Frame, users: Frame | None, follows: Frame | None, options: ReadOptions, terms: Terms, scratch: str | None
) -> FrameBacking:
    """Apply ingest's rules once, and keep the result in files."""
    table = None if isinstance(posts, DataFrame) else frames.posts_table(as_arrow(posts, "posts"), options, terms)
    backing = FrameBacking(posts.sparkSession if table is None else None, len(table or ()), scratch)

    def keep(kind: Table, rows: DataFrame) -> DataFrame:
        rows = kind.conform(rows)
        backing.tables[kind] = checkpoint(rows) if backing.gives_spark_frames else _kept(backing, kind, rows.toArrow())
        return backing.tables[kind]

    with backing.working():
        if table is None:
            keep(POSTS, frames.posts_frame(posts, options, terms))
        else:
            backing.tables[POSTS] = _kept(backing, POSTS, table)
        listed = None if users is None else scan.listed_users_among(_listed(backing, users, contents.USERS))
        everyone = keep(USERS, people.users(people.authors(backing.tables[POSTS]), listed))
        if follows is not None:
            edges = scan.follows_among(_listed(backing, follows, contents.FOLLOWS))
            keep(FOLLOWS, people.resolved_follows(edges, everyone))
    return backing


def _kept(backing: FrameBacking, table: Table, rows: pa.Table) -> DataFrame:
    """Beside the scratch folder, which is emptied after each call."""
    pq.write_table(rows, backing.folder / f"{table.name}.parquet", row_group_size=_ROW_GROUP)
    address = backing.address(f"{table.name}.parquet")
    return backing.spark.read.schema(from_arrow_schema(rows.schema).toNullable()).parquet(address)


def _listed(backing: FrameBacking, frame: Frame, role: str) -> DataFrame:
    """A frame of users or of follows, as the rows that a scan of such a file gives."""

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if not (filled := [batch for batch in batches if len(batch)]):
            return
        reading, output = Reading(ReadOptions()), scan.Batcher()
        try:
            records = account_for(contents.read_batches(iter(filled), role, reading), reading)
            yield from output.add(0, frames.SOURCE, records, reading.report)
        except (NoTweetsError, UnreadableError) as error:
            raise UserError(f"Cannot read the frame of {role}: {error}.") from None
        yield from output.flush()

    if isinstance(frame, DataFrame) and frame.sparkSession is backing.spark:
        list(read(frame.limit(_ROW_GROUP // 100).toArrow().to_batches()))  # so that a mistake is raised here
        return checkpoint(frame.mapInArrow(read, from_arrow_schema(scan.SCHEMA)))
    return as_frame(backing.spark, pa.Table.from_batches(read(as_arrow(frame, role).to_batches()), scan.SCHEMA))
