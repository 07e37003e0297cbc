"""A warehouse's tables as Arrow, read without an engine or the lock."""

from datetime import datetime
from functools import cached_property, reduce
from operator import and_, or_
from typing import Any

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from deltalake.exceptions import DeltaError
from pyarrow import fs

from spark_hashtags.common.weeks import DAY
from spark_hashtags.errors import UserError, suggest
from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.runtime.delta_log import DeltaLog, suits_deltalake
from spark_hashtags.runtime.files import ArrowFolder, Folder, LocalFolder
from spark_hashtags.runtime.stores import local_path, locate
from spark_hashtags.warehouse import post_days, transaction
from spark_hashtags.warehouse.latest import Latest, StoredRun, series_columns
from spark_hashtags.warehouse.post_days import Day, Days
from spark_hashtags.warehouse.schema import AS_OF, Table
from spark_hashtags.warehouse.store import Warehouse, read_note, stored_format
from spark_hashtags.warehouse.tables import all_tables
from spark_hashtags.warehouse.tables.ingest import POSTS


class Reader:
    """Every table stays at the version that it had when the reader was made. To see later commits, make another.

    An ingest that is under way is not seen at all, so the tables of posts and users agree with each other.
    """

    def __init__(self, location: str | Folder) -> None:
        if isinstance(location, str):
            location = LocalFolder(path) if (path := local_path(location)) else ArrowFolder(location)
        self.folder: Folder = location
        self.uri, self.format = self.folder.uri, stored_format(self.folder)
        self.versions = self._committed_versions()
        self._datasets: dict[str, ds.Dataset] = {}

    @classmethod
    def through(cls, warehouse: Warehouse) -> "Reader":
        """For a job. Where only its engine can read the warehouse, `read` asks that."""
        local = warehouse.folder.local
        return cls(warehouse.folder) if local and suits_deltalake(local / POSTS.name) else _EngineReader(warehouse)

    def _committed_versions(self) -> dict[str, int]:
        def newest() -> dict[str, int | None]:
            present = set(self.folder.names())
            return {name: DeltaLog(self.folder, name).version() for name in all_tables() if name in present}

        found = newest()
        while True:
            # If nothing was committed around the look at the note, the note says whether those commits are finished.
            unfinished, again = self.note(transaction.NOTE) or {}, newest()
            if again == found:
                return {name: version for name, version in (found | unfinished).items() if version is not None}
            found = again

    def note(self, name: str) -> Any:
        return read_note(self.folder, name)

    def tables(self) -> list[Table]:
        return [all_tables()[name] for name in self.versions]

    def named(self, name: str) -> Table:
        if name not in all_tables():
            known = ", ".join(self.versions) or "none"
            raise UserError(f"There is no table `{name}`.{suggest(name, all_tables())} This warehouse has {known}.")
        return all_tables()[name]

    def dataset(self, table: Table) -> ds.Dataset:
        """With all of today's columns, of which an older format may lack some. One never written has no rows."""
        if table.name not in self._datasets:
            schema = arrow_schema(table.schema)
            exists = table.name in self.versions
            self._datasets[table.name] = self._open(table, schema) if exists else ds.dataset(schema.empty_table())
        return self._datasets[table.name]

    def read(self, table: Table, columns: list[str] | None = None, where: ds.Expression | None = None) -> pa.Table:
        return self.dataset(table).to_table(columns, where)

    def _open(self, table: Table, schema: pa.Schema) -> ds.Dataset:
        if local := self.folder.local:
            uri = root = str(local / table.name)
            system = fs.LocalFileSystem()
        else:
            system, root = locate(uri := f"{self.uri}/{table.name}")
        try:
            stored = deltalake.DeltaTable(uri, version=self.versions[table.name])
            found = stored.to_pyarrow_dataset(filesystem=fs.SubTreeFileSystem(root, system))
        except DeltaError as error:
            raise UserError(f"The table {uri} cannot be read without Spark: {error}. Use `sql` for it.") from error
        return ds.FileSystemDataset(list(found.get_fragments()), schema, found.format, found.filesystem)

    @cached_property
    def days(self) -> Days:
        """The `posts`, `first` and `last` of each day with posts."""
        version = self.versions.get(POSTS.name)
        mark = None if version is None else DeltaLog(self.folder, POSTS.name).mark(version)
        if (noted := post_days.noted_days(self.note, mark)) is not None:
            return noted
        second = pc.divide(self.read(POSTS, ["created_at"])["created_at"].cast(pa.int64()), 10**6)
        days = pa.table({"day": pc.divide(second, DAY), "second": second}).group_by("day")
        counts = days.aggregate([("second", "count"), ("second", "min"), ("second", "max")]).to_pylist()
        return {row["day"]: Day(row["second_count"], row["second_min"], row["second_max"]) for row in counts}

    def latest_cutoffs(self, table: Table, until: datetime | None = None) -> dict[tuple, datetime]:
        """The cutoff of each series that the view `latest_NAME` shows, or would have shown of those up to `until`."""
        if AS_OF not in table.columns:
            raise UserError(f"The table {table.name} has no cutoffs, and so no latest one.")
        sources = [all_tables()[name] for name in table.cutoffs_from if name in self.versions] or [table]
        keys = ["as_of", "run_id", *series_columns(table)]
        rows = (self.read(source, keys).group_by(keys).aggregate([]).to_pylist() for source in sources)
        runs = [
            StoredRun(tuple(row[key] for key in keys[2:]), row["as_of"], row["run_id"]) for one in rows for row in one
        ]
        ranked = Latest.of(self.note, self.days).ranked(table, runs)
        allowed = {
            series: [one for one in cutoffs if until is None or one <= until] for series, cutoffs in ranked.items()
        }
        return {series: cutoffs[-1] for series, cutoffs in allowed.items() if cutoffs}

    def is_latest(self, table: Table, until: datetime | None = None) -> ds.Expression:
        """A filter for `read`, which gives the rows of the view `latest_NAME`."""
        columns = [*series_columns(table), "as_of"]
        choices = (
            reduce(and_, (ds.field(name) == value for name, value in zip(columns, (*series, as_of), strict=True)))
            for series, as_of in self.latest_cutoffs(table, until).items()
        )
        return reduce(or_, choices, ds.scalar(False))


class _EngineReader(Reader):
    def __init__(self, warehouse: Warehouse) -> None:
        super().__init__(warehouse.folder)
        self._warehouse = warehouse

    def read(self, table: Table, columns: list[str] | None = None, where: ds.Expression | None = None) -> pa.Table:
        """It collects the whole table before it filters, so it suits only tables of models."""
        rows = self._warehouse.read(table).toArrow()
        return (rows if where is None else rows.filter(where)).select(columns or rows.column_names)
