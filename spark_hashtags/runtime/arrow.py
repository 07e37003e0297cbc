"""Conversions between Arrow, Spark's types, bytes and NumPy."""

from inspect import signature

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType


def arrow_schema(schema: StructType) -> pa.Schema:
    """With instants in UTC, and without comments. The argument for the zone differs between PySpark's lines."""
    zone = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return pa.schema(field.remove_metadata() for field in to_arrow_schema(schema, **zone))  # type: ignore[arg-type]


def encode(rows: pa.RecordBatch | pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(
        sink, rows.schema, options=pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    ) as stream:
        stream.write(rows)
    return sink.getvalue().to_pybytes()


def decode(stream: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def list_array(rows: np.ndarray) -> pa.ListArray:
    """A 2-d array as a column of lists."""
    return pa.ListArray.from_arrays(np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1], rows.ravel())


def matrix(lists: pa.ChunkedArray, width: int) -> np.ndarray:
    """A column of lists of one length as a 2-d array."""
    return lists.combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(lists), width)
