"""Laying a table out by time, in files of bounded size, so that a change rewrites only the files concerned.

Delta's statistics then serve as partitions would, and unlike those they adapt to an archive of hours or of decades.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake.transaction import AddAction
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.runtime.parquet_files import File, described, new_file_name

ROWS_A_FILE = 50_000
SPAN = "_span"
_STEPS = 20_000  # into which the rows' range of time is cut, to find the spans


def with_spans(rows: DataFrame, time: str, key: str) -> DataFrame:
    """The rows with the number of their file as SPAN, or in one partition if one file holds them. It needs no sort."""
    second = F.coalesce(F.unix_seconds(time), F.lit(0))
    count, first, last = rows.agg(F.count("*"), F.min(second), F.max(second)).collect()[0]
    if count <= ROWS_A_FILE:
        return rows.coalesce(1)
    step = F.floor(second / ((last - first) // _STEPS + 1)).alias("step")
    counts = rows.groupBy(step).count().toArrow().sort_by("step")
    starts, widths = [], []
    number, room = -1, 0
    for size in counts["count"].to_pylist():
        if size > room:
            number += 1
            room = ROWS_A_FILE
        starts.append(number)
        widths.append(-(-size // ROWS_A_FILE))  # a burst is dealt out over several files
        number += widths[-1] - 1
        room -= size
    spans = rows.sparkSession.createDataFrame(pa.table({"step": counts["step"], "start": starts, "width": widths}))
    span = F.col("start") + F.when(F.col("width") > 1, F.pmod(F.hash(key), F.col("width"))).otherwise(0)
    spanned = rows.withColumn("step", step).join(F.broadcast(spans), "step").select(*rows.columns, span.alias(SPAN))
    return spanned.repartition(SPAN)  # or every task would write its own file for every span


def in_spans(rows: pa.Table, time: str) -> Iterator[pa.Table]:
    """One task's rows in the order of time, cut into files of equal size."""
    order = pc.sort_indices(rows[time]).to_numpy()
    return map(rows.combine_chunks().take, np.array_split(order, -(-len(rows) // ROWS_A_FILE)))


def files_holding(folder: Path, files: Sequence[File], wanted: pa.Table, key: str, time: str | None) -> list[File]:
    """The files that have one of the `wanted` rows' keys. If those come with their times, other files stay unopened."""
    if not len(wanted):
        return []
    if time in wanted.column_names and not wanted[time].null_count:
        times = np.sort(wanted[time].cast(pa.timestamp("us", "UTC")).to_numpy())
        files = [file for file in files if _may_hold(file, str(time), times)]
    keys = pc.unique(wanted[key].cast(pa.string()))

    def holds(file: File) -> bool:
        own = pq.ParquetFile(folder / unquote(file["path"])).read([key], use_threads=False)[key]
        return pc.any(pc.is_in(own.cast(pa.string()), keys)).as_py()

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(compress(files, pool.map(holds, files)))


def copy_without(folder: Path, file: File, key: str, keys: pa.Array) -> AddAction | None:
    """Write a file again without the rows that have these keys. None if no row is left.

    An engine would shuffle the rows of all such files, and take three times as long.
    """
    rows = pq.ParquetFile(folder / unquote(file["path"]), coerce_int96_timestamp_unit="us").read(use_threads=False)
    rows = rows.filter(pc.invert(pc.is_in(rows[key].cast(pa.string()), keys)))
    if not len(rows):
        return None
    times = [field.name for field in rows.schema if pa.types.is_timestamp(field.type)]
    for name in times:  # Spark's INT96 has no zone
        rows = rows.set_column(rows.column_names.index(name), name, rows[name].cast(pa.timestamp("us", "UTC")))
    path = folder / new_file_name()
    pq.write_table(rows, path, store_schema=False, write_statistics=[key, *times])
    return described(path, folder, {})


def _may_hold(file: File, time: str, times: np.ndarray) -> bool:
    first: datetime | None = (file.get("min") or {}).get(time)
    last: datetime | None = (file.get("max") or {}).get(time)
    if first is None or last is None:
        return True
    ends = [first.replace(tzinfo=None), last.replace(tzinfo=None) + timedelta(seconds=1)]  # statistics are cut short
    start, stop = np.searchsorted(times, np.array(ends, "datetime64[us]"))
    return bool(start < stop)
