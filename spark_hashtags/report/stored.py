"""The tables as the report sees them, and their rows as plain values."""

import math
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Any

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

Record = dict[str, Any]
LONGEST_TEXT = 400
_PREFERRED_MODELS = ("ranker", "integrated")


class Stored:
    """Each job may have run at another cutoff, so a table shows its newest that is not after the report's."""

    def __init__(self, warehouse: Warehouse, as_of: datetime) -> None:
        self._warehouse, self.as_of = warehouse, as_of
        self._cutoffs: dict[Table, datetime | None] = {}
        self.whole = cache(warehouse.read)
        self.posts = before(self.whole(POSTS), as_of)

    def so_far(self, table: Table) -> DataFrame:
        return self.whole(table).where(F.col("as_of") <= F.lit(self.as_of))

    def cutoff(self, table: Table) -> datetime | None:
        found = map(self._newest_rows_cutoff, self._warehouse.cutoff_sources(table))
        return max(filter(None, found), default=None)

    def _newest_rows_cutoff(self, table: Table) -> datetime | None:
        if table not in self._cutoffs:
            self._cutoffs[table] = self.so_far(table).agg(F.max("as_of")).toArrow()[0][0].as_py()
        return self._cutoffs[table]

    def newest(self, table: Table) -> DataFrame:
        return self.at(table, self.cutoff(table))

    def at(self, table: Table, cutoff: datetime | None) -> DataFrame:
        return self.whole(table).where(F.col("as_of") == F.lit(cutoff)) if cutoff else self._warehouse.empty(table)

    def best_model(self, table: Table) -> tuple[str | None, DataFrame]:
        """The newest rows of one recommender: the default if it has run."""
        rows = self.newest(table)
        models = sorted(row.model for row in rows.select("model").distinct().collect())
        model = next((name for name in (*_PREFERRED_MODELS, *models) if name in models), None)
        return model, rows.where(F.col("model") == F.lit(model))


def first_few(rows: DataFrame, count: int, by: str, *order: Column | str) -> DataFrame:
    """The first rows of each group, in order."""
    place = F.row_number().over(Window.partitionBy(by).orderBy(*order))
    return rows.withColumn("place", place).where(F.col("place") <= count).orderBy(by, "place").drop("place")


def records(rows: DataFrame) -> list[Record]:
    return [plain(row) for row in rows.toArrow().to_pylist(maps_as_pydicts="strict")]


def grouped(rows: Iterable[Record], key: str) -> dict[Any, list[Record]]:
    """The rows by a field, which they lose."""
    groups: dict[Any, list[Record]] = {}
    for row in rows:
        groups.setdefault(row.pop(key), []).append(row)
    return groups


def plain(value: Any) -> Any:
    """As the page wants it: times and dates as seconds since 1970, and numbers to six significant digits."""
    match value:
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case datetime():
            return int(value.timestamp())
        case date():
            return plain(datetime.combine(value, time(), UTC))
        case float() if not math.isfinite(value):
            return None
        case float():
            return round(value) if abs(value) >= 1000 else float(f"{value:.6g}")
    return value


def clipped(value: Any) -> Any:
    """With every text cut to a length that bounds the page. It comes last, since keys must be whole until then."""
    match value:
        case dict():
            return {clipped(key): clipped(item) for key, item in value.items()}
        case list():
            return [clipped(item) for item in value]
        case str() if len(value) > LONGEST_TEXT:
            return value[: LONGEST_TEXT - 1] + "…"
    return value
