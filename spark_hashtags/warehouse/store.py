"""Reading and writing the tables. Every write is one Delta commit, so a reader sees all of it or none."""

import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import orjson
from pyspark.sql import DataFrame, SparkSession

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta import DeltaTable, Layout
from spark_hashtags.runtime.delta_log import DeltaLog
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.embedded_delta import EmbeddedDeltaTable
from spark_hashtags.runtime.files import Folder, open_folder
from spark_hashtags.runtime.local_delta import LocalDeltaTable
from spark_hashtags.runtime.scratch import Scratch
from spark_hashtags.runtime.threads import together
from spark_hashtags.warehouse.lock import Lock
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables import all_tables

FORMAT_VERSION = 5
MARKER = "_warehouse.json"
NOTES = "_builds"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

KeyValue = str | int | datetime
R = TypeVar("R")


class Warehouse:
    """A folder with one Delta table in each subfolder."""

    def __init__(self, spark: SparkSession, location: str, workers: int = 1) -> None:
        self.spark = spark
        self.folder = open_folder(spark, location)
        self.uri = self.folder.uri
        self.scratch = Scratch(self.folder, workers=workers)
        self.written: set[str] = set()
        self.lock: Lock | None = None  # the writer's; a job sets it
        self.before_first_change: Callable[[], None] | None = None
        self._first_change = threading.Lock()
        self._table_locks: dict[str, threading.RLock] = {}
        self.noting = threading.RLock()  # for a thread that reads a note and writes it back
        self.read_only = False  # then notes are not kept either
        self.format = stored_format(self.folder)

    def path(self, table: Table) -> str:
        return f"{self.uri}/{table.name}"

    def version(self, table: Table) -> int | None:
        """The table's newest commit, or None before the first."""
        return self.log(table).version()

    def log(self, table: Table) -> DeltaLog:
        return DeltaLog(self.folder, table.name)

    def exists(self, table: Table) -> bool:
        return self.version(table) is not None

    def tables(self) -> list[Table]:
        return [table for table in all_tables().values() if self.exists(table)]

    def cutoff_sources(self, table: Table) -> list[Table]:
        """The stored tables whose cutoffs are this one's. Its own rows would miss a run that found nothing."""
        sources = (all_tables()[name] for name in table.cutoffs_from)
        return [source for source in sources if self.exists(source)] or [table]

    def empty(self, table: Table) -> DataFrame:
        return table.rows(self.spark, [])

    def rows(self, table: Table, rows: Sequence[Mapping[str, object]]) -> DataFrame:
        return table.rows(self.spark, rows)

    def read(self, table: Table) -> DataFrame:
        """The table; one that was never written has no rows."""
        return self.delta(table).read() if self.exists(table) else self.empty(table)

    def append(self, table: Table, *parts: DataFrame) -> None:
        self.changing(table).append(*map(table.conform, parts))

    def overwrite(self, table: Table, rows: DataFrame) -> None:
        self.changing(table).overwrite(table.conform(rows))

    def replace(self, table: Table, rows: DataFrame, **keys: KeyValue | Sequence[KeyValue]) -> None:
        """Replace the rows that have these keys and leave all others. A list stands for any of its values."""
        self.replace_where(table, rows, key_predicate(keys))

    def replace_where(self, table: Table, rows: DataFrame, predicate: str) -> None:
        if not self.exists(table):
            self.append(table, rows)  # the same result, seconds sooner
        else:
            self.changing(table).replace_where(table.conform(rows), predicate)

    def writing(self, table: Table) -> threading.RLock:
        """For threads of one job that may write the same table."""
        return self._table_locks.setdefault(table.name, threading.RLock())

    def together(self, *writes: Callable[[], R]) -> list[R]:
        """Run writes to different tables at once, since much of a commit is the driver working alone."""
        return together(self.spark, *writes)

    def require_lock(self) -> None:
        """Stop a writer whose lock has lapsed."""
        if self.lock:
            self.lock.require()

    def mark(self) -> None:
        """Record the format version, before anything is stored in it."""
        assert not self.read_only
        self.require_lock()
        if not self.folder.exists(MARKER):
            self.write_format()

    def write_format(self) -> None:
        self.folder.write(MARKER, f'{{"format_version": {FORMAT_VERSION}}}\n')
        self.format = FORMAT_VERSION

    def note(self, name: str) -> Any:
        return read_note(self.folder, name)

    def write_note(self, name: str, content: object) -> None:
        """None deletes the note."""
        if not self.read_only:
            self.mark()
            if content is None:
                self.folder.delete(f"{NOTES}/{name}.json")
            else:
                self.folder.write(f"{NOTES}/{name}.json", orjson.dumps(content).decode())

    def note_names(self) -> list[str]:
        return sorted(name.removesuffix(".json") for name in self.folder.names(NOTES) if name.endswith(".json"))

    def delta(self, table: Table) -> DeltaTable:
        """The table as this engine handles it. To change its rows, use `changing`."""
        layout = Layout(
            table.schema, table.partition_by, _properties(table), self.format < FORMAT_VERSION, table.laid_out_by
        )
        kind = LocalDeltaTable if self.folder.local and self.scratch.direct else DeltaTable
        return (EmbeddedDeltaTable if is_embedded(self.spark) else kind)(
            self.spark, self.folder, table.name, layout, self.require_lock
        )

    def changing(self, table: Table) -> DeltaTable:
        """The table, for one commit that counts among the run's outputs."""
        if not self.exists(table):
            self._make_room(table)
        with self._first_change:
            self.mark()
            if not self.written and self.before_first_change:
                self.before_first_change()
            self.written.add(table.name)
        return self.delta(table)

    def _make_room(self, table: Table) -> None:
        if files := self.delta(table).foreign_files():
            raise UserError(
                f"{self.uri} holds {files[0]}, and the table {table.name} needs that folder for itself. "
                "Move the folder out of the warehouse, and run the command again."
            )
        if self.folder.local:  # here, so that it follows this process's umask and not an engine's
            (self.folder.local / table.name).mkdir(parents=True, exist_ok=True)


def stored_format(folder: Folder) -> int:
    """The warehouse's format version. A folder that is no warehouse yet will get today's."""
    if not folder.exists(MARKER):
        return FORMAT_VERSION
    try:
        found = int(orjson.loads(folder.read(MARKER))["format_version"])
    except (ValueError, KeyError, TypeError):
        raise UserError(
            f"{folder.uri}/{MARKER} is damaged. Restore it; this release writes "
            f'{{"format_version": {FORMAT_VERSION}}} there.'
        ) from None
    if found > FORMAT_VERSION:
        raise UserError(
            f"{folder.uri} has format version {found}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade spark-hashtags."
        )
    return found


def read_note(folder: Folder, name: str) -> Any:
    """A small JSON file of `_builds`. None if it is missing, or was cut short by a kill."""
    path = f"{NOTES}/{name}.json"
    try:
        return orjson.loads(folder.read(path)) if folder.exists(path) else None
    except (orjson.JSONDecodeError, FileNotFoundError):  # a writer may delete it between the two looks
        return None


def _properties(table: Table) -> dict[str, str]:
    """Deletion vectors would keep erased rows in files, and statistics of all but times would keep them in the log."""
    times = [c.name for c in table.columns if c.type in ("timestamp", "date") and c.name not in table.partition_by]
    statistics = (
        {"delta.dataSkippingStatsColumns": ",".join(times)} if times else {"delta.dataSkippingNumIndexedCols": "0"}
    )
    return statistics | {"delta.enableDeletionVectors": "false"}


def key_predicate(keys: Mapping[str, KeyValue | Sequence[KeyValue]]) -> str:
    choices = {name: [value] if isinstance(value, KeyValue) else value for name, value in keys.items()}
    return " AND ".join(f"`{name}` IN ({', '.join(map(sql_literal, values))})" for name, values in choices.items())


def sql_literal(value: KeyValue) -> str:
    """A literal that means the same in every time zone and under every setting for quoting."""
    if isinstance(value, datetime):
        return f"timestamp_micros({(value - _EPOCH) // timedelta(microseconds=1)})"
    if isinstance(value, str):
        return f"CAST(X'{value.encode().hex()}' AS STRING)"
    return str(int(value))
