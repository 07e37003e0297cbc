"""Keep the raw grids of all users or all hashtags in blocks, and make weekly rows and patterns from them.

Scaling needs every block's largest values first, so the grids are stored between two passes.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_hashtags.common.columns import UNIT
from spark_hashtags.common.weeks import monday
from spark_hashtags.dimensions.facts import fixed
from spark_hashtags.dimensions.formulas import Arrays, as_series
from spark_hashtags.dimensions.grid import Grid
from spark_hashtags.dimensions.patterns import PATTERNS, eros_weights, summarise
from spark_hashtags.runtime.arrow import decode, encode, list_array, matrix
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.warehouse.census import Calendar
from spark_hashtags.warehouse.schema import Table

Formulas = Callable[[Arrays, Mapping[str, float]], dict[str, np.ndarray]]
Packed = list[bytes]  # a block's grid as a compressed Arrow stream, or nothing if it has no subjects
_ARROW = {"bigint": pa.int64(), "double": pa.float64()}
_BATCH_ROWS = 20_000


def _pack(grid: Grid | None) -> tuple[Packed, tuple[int, dict[str, float]]]:
    """Return the grid packed, with the number of its subjects and the largest value of each raw part."""
    if grid is None or not len(grid.ids):
        return [], (0, {})
    table = pa.table({"id": pa.array(grid.ids, pa.string())} | {n: list_array(part) for n, part in grid.raw.items()})
    return [encode(table)], (len(grid.ids), {n: np.fmax.reduce(part, axis=None) for n, part in grid.raw.items()})


def _unpack(packed: Packed) -> Iterator[tuple[pa.Array, Arrays]]:
    for rows in map(decode, packed):
        yield rows["id"].combine_chunks(), {name: matrix(rows[name], -1) for name in rows.column_names[1:]}


@dataclass(frozen=True)
class WeeklyPanel:
    """The (subjects, weeks) grids of all blocks, with each raw part's overall maximum in `top`."""

    id_column: str
    grids: Blocks[Packed]
    formulas: Formulas
    calendar: Calendar
    subjects: int
    top: dict[str, float]

    @classmethod
    def of(cls, grids: Blocks[Grid | None], id_column: str, formulas: Formulas, calendar: Calendar) -> "WeeklyPanel":
        """What the grids are made from is released."""
        packed, reports = grids.advance(_pack)
        found = [report for report in reports if report[0]]
        grids.release()
        top = {name: np.fmax.reduce([tops[name] for _, tops in found]) for name in (found[0][1] if found else ())}
        return cls(id_column, packed, formulas, calendar, sum(subjects for subjects, _ in found), top)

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
        mondays, is_partial = pa.array([monday(week.number) for week in weeks]), pa.array([w.partial for w in weeks])
        names = [self.id_column, "week", "partial", *types]

        def rows(packed: Packed) -> Iterator[pa.RecordBatch]:
            for ids, grid in _unpack(packed):
                observed = ~np.isnan(grid["posts"])
                subject, week = np.nonzero(observed)
                raw = {name: part[observed] for name, part in grid.items()}
                values = raw | formulas(raw, top)
                numbers = [pa.array(values[name], from_pandas=True).cast(_ARROW[types[name]]) for name in types]
                columns = [ids.take(subject), mondays.take(week), is_partial.take(week), *numbers]
                yield from pa.table(columns, names).to_batches(_BATCH_ROWS)

        schema = ", ".join(map("`{}` {}".format, names, ["string", "date", "boolean", *types.values()]))
        return self.grids.to_frame(rows, schema)

    def patterns(self) -> DataFrame:
        """Return a row for each subject, as in `user_patterns` or `hashtag_patterns`."""
        formulas, top, calendar, kept = self.formulas, self.top, self.calendar, self.dimensions()
        names = [self.id_column, *PATTERNS, "eigenvalues"]

        def summaries(packed: Packed) -> tuple[list[pa.Table], np.ndarray]:
            """The totals are of the means, of the subjects that have one, and of the eigenvalues. Shape (3, kept)."""
            tables, totals = [], np.zeros((3, len(kept)), np.int64)
            for ids, raw in _unpack(packed):
                dimensions = formulas(raw, top)
                found = summarise(as_series({name: dimensions[name] for name in kept}, calendar))
                found = {name: values.astype(np.float32) for name, values in found.items()}
                tables.append(pa.table([ids, *(list_array(found[name]) for name in names[1:])], names))
                mean, eigenvalues = (found[name].astype(float) for name in ("mean", "eigenvalues"))
                totals += np.sum([fixed(np.nan_to_num(mean)), ~np.isnan(mean), fixed(eigenvalues)], axis=1)
            return tables, totals

        blocks, totals = self.grids.advance(summaries)
        means, known, eigenvalues = np.sum(list(totals), axis=0)
        weights = eros_weights(eigenvalues / UNIT) if kept else np.zeros(0)
        schema = [f"{self.id_column} string", *(f"{name} array<float>" for name in names[1:])]
        schema += ["dimensions array<string>", "eros_weights array<double>"]
        complete = partial(_completed, kept, means / UNIT / known.clip(1), weights)
        return blocks.to_frame(complete, ", ".join(schema))


def _completed(
    dimensions: list[str], typical: np.ndarray, weights: np.ndarray, tables: list[pa.Table]
) -> Iterator[pa.RecordBatch]:
    """Add what needs all subjects: the Eros weights, and the overall mean where a subject has no value."""
    for rows in tables:
        mean = matrix(rows["mean"], len(dimensions))
        filled = list_array(np.where(np.isnan(mean), typical, mean).astype(np.float32))
        rows = rows.set_column(rows.column_names.index("mean"), "mean", filled)
        rows = rows.append_column("dimensions", pa.repeat(dimensions, len(rows)))
        yield from rows.append_column("eros_weights", pa.repeat(weights.tolist(), len(rows))).to_batches(_BATCH_ROWS)
