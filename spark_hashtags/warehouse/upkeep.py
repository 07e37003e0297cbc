"""Keeping tables small: old cutoffs, small files, and the files of replaced versions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import TypeVar

from spark_hashtags.runtime.delta import vacuuming
from spark_hashtags.warehouse.schema import AS_OF, Table
from spark_hashtags.warehouse.store import Warehouse, key_predicate

R = TypeVar("R")


def for_each(warehouse: Warehouse, tables: Sequence[Table], work: Callable[[Table], R]) -> dict[Table, R]:
    return dict(zip(tables, warehouse.together(*(partial(work, table) for table in tables)), strict=True))


def stored_cutoffs(warehouse: Warehouse, table: Table) -> dict[tuple, list[datetime]]:
    """The cutoffs of a result table, oldest first, for each of its series: a study, model and bin width."""
    found: dict[tuple, list[datetime]] = {}
    if AS_OF in table.columns:
        rows = warehouse.read(table).select(AS_OF.name, *_series_columns(table)).distinct().toArrow().to_pydict()
        for as_of, *series in sorted(zip(*rows.values(), strict=True), key=itemgetter(0)):
            found.setdefault(tuple(series), []).append(as_of)
    return found


def prune(
    warehouse: Warehouse,
    table: Table,
    stored: Mapping[Table, dict[tuple, list[datetime]]],
    keep: int | None,
    dropped: Collection[datetime],
    latest: datetime,
) -> int:
    """Delete the `dropped` cutoffs and all but the newest `keep` of each series. Returns how many cutoffs lost rows.

    `stored` has each table's `stored_cutoffs`. Any after `latest` do not count for `keep`, and go only if dropped.
    """
    conditions, lost = [], set()
    for series, cutoffs in stored[table].items():
        runs = {cutoff for source in warehouse.cutoff_sources(table) for cutoff in stored[source].get(series, ())}
        counted = sorted(cutoff for cutoff in runs if cutoff <= latest and cutoff not in dropped)
        if gone := {*(counted[:-keep] if keep else ()), *dropped}.intersection(cutoffs):
            keys = dict(zip(_series_columns(table), series, strict=True))
            conditions.append(f"({key_predicate(keys | {AS_OF.name: sorted(gone)})})")
            lost |= gone
    if conditions:
        warehouse.changing(table).delete(" OR ".join(conditions))
    return len(lost)


def _series_columns(table: Table) -> list[str]:
    return [name for name in ("study", "model", "bin_seconds") if name in table.column_names]


def compact(warehouse: Warehouse, table: Table) -> int:
    """Merge small files, and say how many fewer there are."""
    warehouse.require_lock()
    if fewer := warehouse.delta(table).compact():
        warehouse.changing(table)
    return fewer


def vacuum(warehouse: Warehouse, tables: Sequence[Table], days: int) -> None:
    """Delete the files that no version of the last `days` has used, and those of killed writes."""

    def vacuum_one(table: Table) -> None:
        warehouse.require_lock()
        warehouse.delta(table).vacuum(days)

    with vacuuming(warehouse.spark):
        for_each(warehouse, tables, vacuum_one)
