"""Which of a table's cutoffs is its latest. The `latest_` views, the reader, the report and pruning all go by this.

It is the newest cutoff of each series, which is a study, a model and a bin width. Two kinds of result count only where
a series has no other: those far past the posts, and those that a corrected run at an earlier cutoff has superseded.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from spark_hashtags.warehouse.post_days import Days
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.store import Warehouse, sql_literal

_SUPERSEDED = "superseded"  # a note: by table, the (cutoff, run) of the superseded rows
_EMPTY = "empty_runs"  # a note: by table, the last (cutoff, run) that stored no row in any table of its stage


class StoredRun(NamedTuple):
    """Some rows of a result table."""

    series: tuple  # their values in the `series_columns`
    as_of: datetime
    run_id: str


def series_columns(table: Table) -> list[str]:
    return [name for name in ("study", "model", "bin_seconds") if name in table.column_names]


@dataclass(frozen=True)
class Latest:
    last_cutoff: datetime | None  # any later one is far past the posts
    superseded: dict[str, list[list[str]]]
    empty: dict[str, list[str]]

    @classmethod
    def of(cls, note: Callable[[str], Any], days: Days) -> "Latest":
        """`note` reads a note of the warehouse, and `days` are those of its posts."""
        span = ArchiveSpan.of(days)
        return cls(span.latest_cutoff if span else None, note(_SUPERSEDED) or {}, note(_EMPTY) or {})

    def is_far(self, as_of: datetime) -> bool:
        return self.last_cutoff is not None and as_of > self.last_cutoff

    def is_superseded(self, table: Table, run: StoredRun) -> bool:
        return [run.as_of.isoformat(), run.run_id] in self.superseded.get(table.name, ())

    def ranked(self, table: Table, runs: Iterable[StoredRun]) -> dict[tuple, list[datetime]]:
        """The cutoffs of each series, with the latest last. `runs` are those of the table's `cutoff_sources`."""
        best: dict[tuple, dict[datetime, bool]] = {}
        for run in (*runs, *self._empty_runs(table)):
            counts = not (self.is_far(run.as_of) or self.is_superseded(table, run))
            cutoffs = best.setdefault(run.series, {})
            cutoffs[run.as_of] = cutoffs.get(run.as_of, False) or counts
        return {series: sorted(cutoffs, key=lambda one: (cutoffs[one], one)) for series, cutoffs in best.items()}

    def query(self, table: Table, name: str, sources: Iterable[str]) -> str:
        """The same rule in SQL, for the table that is called `name` there, and the names of its cutoff sources."""
        series = series_columns(table)
        selects = [f"SELECT {', '.join([*series, 'as_of', 'run_id'])} FROM {source}" for source in sources]
        for run in self._empty_runs(table):
            selects.append(f"SELECT {sql_literal(run.as_of)} AS as_of, {sql_literal(run.run_id)} AS run_id")
        tests = [f"as_of <= {sql_literal(self.last_cutoff)}" if self.last_cutoff else "true"]
        for as_of, run_id in self.superseded.get(table.name, ()):
            tests.append(f"(as_of != {sql_literal(datetime.fromisoformat(as_of))} OR run_id != {sql_literal(run_id)})")
        newest = f"coalesce(max(CASE WHEN {' AND '.join(tests)} THEN as_of END), max(as_of))"
        cutoffs = f"({' UNION ALL '.join(selects)}) AS cutoffs"
        if not series:
            return f"SELECT * FROM {name} WHERE as_of = (SELECT {newest} FROM {cutoffs})"
        keys = ", ".join(f"{column} AS latest_{column}" for column in series)
        chosen = f"SELECT {keys}, {newest} AS latest_as_of FROM {cutoffs} GROUP BY {', '.join(series)}"
        same = " AND ".join(f"{column} = latest_{column}" for column in (*series, "as_of"))
        return f"SELECT * FROM {name} LEFT SEMI JOIN ({chosen}) AS chosen ON {same}"

    def _empty_runs(self, table: Table) -> list[StoredRun]:
        found = None if series_columns(table) else self.empty.get(table.name)
        return [StoredRun((), datetime.fromisoformat(found[0]), found[1])] if found else []


def supersede(warehouse: Warehouse, tables: Iterable[Table], as_of: datetime, run_id: str) -> None:
    """Keep a run's rows at a cutoff from counting as the latest."""
    stored, run = warehouse.note(_SUPERSEDED) or {}, [as_of.isoformat(), run_id]
    if new := {one.name: [*stored.get(one.name, ()), run] for one in tables if run not in stored.get(one.name, ())}:
        warehouse.write_note(_SUPERSEDED, stored | new)


def record_run(warehouse: Warehouse, tables: Iterable[Table], as_of: datetime, run_id: str, *, is_empty: bool) -> None:
    """A run that found nothing leaves no row to show its cutoff, so an older finding would pass for the latest."""
    stored = warehouse.note(_EMPTY) or {}
    changed = dict(stored)
    for table in tables:
        earlier = datetime.fromisoformat(stored[table.name][0]) if table.name in stored else None
        if is_empty and (earlier is None or earlier <= as_of):
            changed[table.name] = [as_of.isoformat(), run_id]
        elif earlier == as_of:
            del changed[table.name]
    if changed != stored:
        warehouse.write_note(_EMPTY, changed)


def forget_cutoffs(warehouse: Warehouse, dropped: Iterable[datetime]) -> None:
    stored, gone = warehouse.note(_EMPTY) or {}, {as_of.isoformat() for as_of in dropped}
    if (kept := {name: run for name, run in stored.items() if run[0] not in gone}) != stored:
        warehouse.write_note(_EMPTY, kept)
