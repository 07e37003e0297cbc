"""Keeping tables small: old cutoffs, small files, and the files of replaced versions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from pyspark.sql import functions as F

from spark_hashtags.runtime.delta import vacuuming
from spark_hashtags.warehouse.schema import AS_OF, Table
from spark_hashtags.warehouse.store import Warehouse

R = TypeVar("R")


def for_each(warehouse: Warehouse, tables: Sequence[Table], work: Callable[[Table], R]) -> dict[Table, R]:
    return dict(zip(tables, warehouse.together(*(partial(work, table) for table in tables)), strict=True))


def prune(warehouse: Warehouse, table: Table, keep: int) -> int:
    """Delete all but the newest cutoffs of a result table, and say how many went."""
    if AS_OF not in table.columns:
        return 0
    as_of = F.unix_micros(AS_OF.name)
    cutoffs = sorted(row[0] for row in warehouse.read(table).select(as_of).distinct().collect())
    if len(cutoffs) <= keep:
        return 0
    warehouse.changing(table).delete(f"as_of < timestamp_micros({cutoffs[-keep]})")
    return len(cutoffs) - keep


def compact(warehouse: Warehouse, table: Table) -> int:
    """Merge small files, and say how many fewer there are."""
    if fewer := warehouse.delta(table).compact():
        warehouse.written.add(table.name)
    return fewer


def vacuum(warehouse: Warehouse, tables: Sequence[Table], hours: int) -> None:
    """Delete the files that no version of the last `hours` has used, and those of killed writes."""
    with vacuuming(warehouse.spark):
        for_each(warehouse, tables, lambda table: warehouse.delta(table).vacuum(hours))
