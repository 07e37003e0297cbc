"""Keep the raw grids of all users or all hashtags on the executors, and make weekly rows and patterns from them.

Scaling needs every bucket's largest values first. Packing each grid into one cell lets Spark hold it between the
passes without taking it apart.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import exact_sum
from spark_hashtags.common.weeks import monday
from spark_hashtags.dimensions.formulas import Arrays, as_series
from spark_hashtags.dimensions.grid import Grid
from spark_hashtags.dimensions.patterns import PATTERNS, eros_weights, summarise
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.census import Calendar
from spark_hashtags.warehouse.schema import Table

PACKED = "grid binary, subjects bigint, part array<string>, top array<double>"
Formulas = Callable[[Arrays, Mapping[str, float]], dict[str, np.ndarray]]
_ARROW = {"bigint": pa.int64(), "double": pa.float64()}


def _lists(rows: np.ndarray) -> pa.Array:
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
    return pa.ListArray.from_arrays(offsets, rows.ravel())


def pack(grid: Grid) -> pd.DataFrame:
    """Serialise a grid as one row of PACKED."""
    if not len(grid.ids):
        return pd.DataFrame()
    table = pa.table({"id": pa.array(grid.ids, pa.string()), **{name: _lists(part) for name, part in grid.raw.items()}})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
        stream.write_table(table)
    tops = [float(np.fmax.reduce(part, axis=None)) for part in grid.raw.values()]
    return pd.DataFrame([(sink.getvalue().to_pybytes(), len(grid.ids), list(grid.raw), tops)])


def _unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[pa.Array, Arrays]]:
    for batch in batches:
        for cell in batch["grid"]:
            rows = pa.ipc.open_stream(cell.as_buffer()).read_next_batch()
            yield rows["id"], {n: rows[n].flatten().to_numpy().reshape(len(rows), -1) for n in rows.column_names[1:]}


@dataclass(frozen=True)
class WeeklyPanel:
    """The packed (subjects, weeks) grids of all buckets, with each raw part's overall maximum in `top`."""

    id_column: str
    grids: DataFrame
    formulas: Formulas
    calendar: Calendar
    subjects: int
    top: dict[str, float]

    @classmethod
    def of(cls, packed: DataFrame, id_column: str, formulas: Formulas, calendar: Calendar) -> "WeeklyPanel":
        packed = checkpoint(packed)
        buckets = packed.drop("grid").collect()
        tops = np.fmax.reduce(np.array([bucket.top for bucket in buckets], float), axis=0) if buckets else ()
        top = dict(zip(buckets[0].part, tops, strict=True)) if buckets else {}
        return cls(id_column, packed.select("grid"), formulas, calendar, sum(b.subjects for b in buckets), top)

    def dimensions(self) -> list[str]:
        """Name the dimensions that are not null for everyone."""
        if not self.subjects:
            return []
        at_top = self.formulas({name: np.array([value]) for name, value in self.top.items()}, self.top)
        return [name for name, value in at_top.items() if not np.isnan(value[0])]

    def weeks(self, table: Table) -> DataFrame:
        """Return a row for each subject and observed week, with the table's numeric columns."""
        formulas, top, weeks = self.formulas, self.top, self.calendar.weeks
        types = {column.name: column.type for column in table.columns if column.type in _ARROW}
        mondays, partial = pa.array([monday(week.number) for week in weeks]), pa.array([week.partial for week in weeks])
        names = [self.id_column, "week", "partial", *types]

        def rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for ids, grid in _unpack(batches):
                observed = ~np.isnan(grid["posts"])
                subject, week = np.nonzero(observed)
                raw = {name: part[observed] for name, part in grid.items()}
                values = raw | formulas(raw, top)
                numbers = [pa.array(values[name], from_pandas=True).cast(_ARROW[types[name]]) for name in types]
                batch = pa.record_batch([ids.take(subject), mondays.take(week), partial.take(week), *numbers], names)
                yield from pa.Table.from_batches([batch]).to_batches(20_000)

        schema = ", ".join(map("`{}` {}".format, names, ["string", "date", "boolean", *types.values()]))
        return self.grids.mapInArrow(rows, schema)

    def patterns(self) -> DataFrame:
        """Return a row for each subject, as in `user_patterns` or `hashtag_patterns`."""
        formulas, top, calendar, kept = self.formulas, self.top, self.calendar, self.dimensions()
        names = [self.id_column, *PATTERNS, "eigenvalues"]

        def rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for ids, raw in _unpack(batches):
                dimensions = formulas(raw, top)
                found = summarise(as_series({name: dimensions[name] for name in kept}, calendar))
                yield pa.record_batch([ids, *(_lists(found[name].astype(np.float32)) for name in names[1:])], names)

        schema = ", ".join([f"{self.id_column} string", *(f"{name} array<float>" for name in names[1:])])
        return _completed(checkpoint(self.grids.mapInArrow(rows, schema)), kept)


def _completed(patterns: DataFrame, dimensions: list[str]) -> DataFrame:
    """Add what needs all subjects: the Eros weights, and the overall mean where a subject has no value."""
    positions = range(len(dimensions))
    means = [F.nanvl(F.col("mean")[k].cast("double"), F.lit(None)) for k in positions]
    totals = patterns.agg(
        F.array(*(exact_sum(mean) / F.greatest(F.count(mean), F.lit(1)) for mean in means)),
        F.array(*(exact_sum(F.col("eigenvalues")[k].cast("double")) for k in positions)),
    )
    typical, sums = totals.collect()[0] if dimensions else ([], [])
    filled = F.array(*(F.coalesce(mean, F.lit(value)) for mean, value in zip(means, typical, strict=True)))
    return patterns.withColumns(
        {
            "mean": filled.cast("array<float>"),
            "dimensions": F.lit(dimensions).cast("array<string>"),
            "eros_weights": F.lit(eros_weights(np.array(sums)).tolist() if sums else []).cast("array<double>"),
        }
    )
