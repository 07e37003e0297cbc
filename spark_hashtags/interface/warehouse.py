"""What `sh.open` gives."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from spark_hashtags.errors import UserError, suggest
from spark_hashtags.interface.jobs import run_job
from spark_hashtags.runtime.console import LoggingConsole
from spark_hashtags.settings import parse_instant
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.schema import Table

if TYPE_CHECKING:
    from spark_hashtags.data.dataset import Dataset

_LATEST = "latest_"


class OpenWarehouse:
    """Its tables stay at the versions that they had when it was opened, until `run` or `refresh` is called."""

    def __init__(self, location: str) -> None:
        self.location, self._reader = location, Reader(location)

    def refresh(self) -> None:
        """Move on to what other jobs have committed since."""
        self._reader = Reader(self.location)

    @property
    def tables(self) -> list[str]:
        return list(self._reader.versions)

    @property
    def versions(self) -> dict[str, int]:
        """Each table's Delta version."""
        return dict(self._reader.versions)

    def table(self, name: str, columns: Sequence[str] | None = None, **equal: object) -> pd.DataFrame:
        """A table or its view `latest_NAME`. A keyword keeps the rows with that value, or with one of a list."""
        from spark_hashtags.data.frames import to_pandas  # slow to load

        return to_pandas(self.arrow(name, columns, **equal))

    def arrow(self, name: str, columns: Sequence[str] | None = None, **equal: object) -> pa.Table:
        """As `table`, in Arrow."""
        table = self._reader.named(name.removeprefix(_LATEST))
        if table.name not in self._reader.versions:
            raise UserError(
                f"{self.location} has no table {table.name} yet. It has {', '.join(self.tables) or 'none'}."
            )
        for column in (*(columns or ()), *equal):
            if column not in table.column_names:
                known = table.column_names
                raise UserError(f"{name} has no column `{column}`.{suggest(column, known)} It has {', '.join(known)}.")
        where = self._reader.is_latest(table) if name.startswith(_LATEST) else ds.scalar(True)
        for column, value in equal.items():
            where &= self._is_among(table, column, value)
        return self._reader.read(table, None if columns is None else list(columns), where)

    def _is_among(self, table: Table, column: str, value: object) -> ds.Expression:
        values = list(value) if isinstance(value, list | tuple | set) else [value]
        kind = self._reader.dataset(table).schema.field(column).type
        try:
            if pa.types.is_timestamp(kind):
                values = list(map(parse_instant, values))
            return ds.field(column).isin(pa.array(values).cast(kind))
        except (ValueError, pa.ArrowException) as error:
            raise UserError(f"{column} cannot be compared with {value!r}: {error}.") from None

    def dataset(self, *, engine: str = "auto", scratch: str | None = None) -> "Dataset":
        """The posts, for models. Results are pandas frames on the embedded engine, and else Spark's."""
        from spark_hashtags.data.backing import WarehouseBacking
        from spark_hashtags.data.dataset import Dataset

        if "posts" not in self._reader.versions:
            raise UserError(f"{self.location} has no posts. Run `ingest` first, or check the path.")
        return Dataset.backed_by(WarehouseBacking(self._reader, self.location, engine, scratch))

    def run(self, job: str, argument: str | None = None, /, **flags: object) -> Any:
        """Run a job on this warehouse, and return its result. Keywords are flags, as in `sh.run`.

        It prints nothing: progress and warnings go to the logger `spark_hashtags`.
        """
        try:
            return run_job(job, argument, flags | {"warehouse": self.location}, LoggingConsole(), "auto", show=False)
        finally:
            self.refresh()

    def __repr__(self) -> str:
        return f"<Warehouse {self.location} with {len(self.tables)} tables>"
