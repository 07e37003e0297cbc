"""The rows of a Parquet file or a Delta table."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from spark_hashtags.ingest.normalise.arrays import values_of


def is_nested(schema: pa.Schema) -> bool:
    """Whether it is JSON that was stored with its structure."""
    return any(map(pa.types.is_struct, schema.types))


def rows_of(columns: Sequence[pa.Array | pa.ChunkedArray]) -> Iterator[Sequence[Any]]:
    return zip(*map(values_of, columns), strict=True)
