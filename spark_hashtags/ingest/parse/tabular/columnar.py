"""The rows of a Parquet file or a Delta table."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from spark_hashtags.ingest.parse.tabular.columns import find_columns
from spark_hashtags.ingest.parse.tabular.names import key
from spark_hashtags.ingest.parse.tabular.tools import tool_of
from spark_hashtags.ingest.reading import ReadOptions


def is_nested(schema: pa.Schema) -> bool:
    """Whether it is JSON that was stored with its structure."""
    return any(map(pa.types.is_struct, schema.types))


def columns_of_posts(schema: pa.Schema, options: ReadOptions) -> list[str] | None:
    """The columns worth reading; None for all."""
    if is_nested(schema) or any(map(str.isdecimal, options.columns.values())):
        return None
    places, kept = set(chain(*find_columns(schema.names, options).values())), set(map(key, options.keep))
    if tool_of(schema.names, options).signature:
        return None
    return [name for place, name in enumerate(schema.names) if place in places or key(name) in kept]


def rows_of(batch: pa.RecordBatch) -> Iterator[Sequence[Any]]:
    return zip(*(_values(column) for column in batch.columns), strict=True)


def _values(column: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        # As text, since Python's datetime holds neither nanoseconds nor every year.
        zone = "UTC" if column.type.tz else None
        column = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.string())
    elif pa.types.is_binary(column.type):
        column = column.cast(pa.string())
    values: list[Any] = column.to_pylist()
    return values
