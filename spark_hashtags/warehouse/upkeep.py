"""Keeping tables small: old cutoffs, small files, and the files of replaced versions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TypeVar

from spark_hashtags.warehouse.latest import Latest, StoredRun, series_columns
from spark_hashtags.warehouse.schema import AS_OF, Table
from spark_hashtags.warehouse.store import Warehouse, key_predicate

R = TypeVar("R")


def for_each(warehouse: Warehouse, tables: Sequence[Table], work: Callable[[Table], R]) -> dict[Table, R]:
    return dict(zip(tables, warehouse.together(*(partial(work, table) for table in tables)), strict=True))


def stored_runs(warehouse: Warehouse, table: Table) -> list[StoredRun]:
    """The distinct series, cutoffs and runs of a result table."""
    if AS_OF not in table.columns:
        return []
    rows = warehouse.read(table).select("as_of", "run_id", *series_columns(table)).distinct().toArrow().to_pydict()
    return [StoredRun(tuple(series), as_of, run_id) for as_of, run_id, *series in zip(*rows.values(), strict=True)]


def prune(
    warehouse: Warehouse,
    table: Table,
    stored: Mapping[Table, list[StoredRun]],
    keep: int | None,
    dropped: Collection[datetime],
    rule: Latest,
) -> int:
    """Delete the `dropped` cutoffs and all but the latest `keep` of each series. Returns how many cutoffs lost rows.

    `stored` has each table's `stored_runs`. A cutoff far past the posts does not count, and goes only if dropped.
    """
    runs = (run for source in warehouse.cutoff_sources(table) for run in stored[source])
    conditions, lost = [], set()
    for series, cutoffs in rule.ranked(table, [*runs, *stored[table]]).items():
        counted = [cutoff for cutoff in cutoffs if not rule.is_far(cutoff) and cutoff not in dropped]
        present = {run.as_of for run in stored[table] if run.series == series}
        if gone := {*(counted[:-keep] if keep else ()), *dropped} & present:
            keys = dict(zip(series_columns(table), series, strict=True))
            conditions.append(f"({key_predicate(keys | {AS_OF.name: sorted(gone)})})")
            lost |= gone
    if conditions:
        warehouse.changing(table).delete(" OR ".join(conditions))
    return len(lost)


def compact(warehouse: Warehouse, table: Table) -> int:
    """Merge small files, and say how many fewer there are."""
    warehouse.require_lock()
    if fewer := warehouse.delta(table).compact():
        warehouse.changing(table)
    return fewer


def vacuum(warehouse: Warehouse, tables: Sequence[Table], days: float) -> None:
    """Delete the files that no version of the last `days` has used, and those of killed writes."""

    def vacuum_one(table: Table) -> None:
        warehouse.require_lock()
        warehouse.delta(table).vacuum(days)

    for_each(warehouse, tables, vacuum_one)
