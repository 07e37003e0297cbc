"""What every model of the library has: a config, `fit` and `save`.

A saved model is a folder of JSON and Parquet. Loading one runs no code from it, and starts no engine.
"""

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from spark_hashtags.common.notes import Note
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.errors import NotFittedError, UserError
from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.runtime.permissions import narrowed_umask
from spark_hashtags.settings import Settings, configure
from spark_hashtags.version import __version__

C = TypeVar("C", bound=Settings)
FORMAT = 1
_MANIFEST = "model.json"
_BATCH_ROWS = 65_536


class Fitted(NamedTuple):
    """All that a fitted model is, as plain data."""

    values: dict[str, Any]  # JSON
    tables: Mapping[str, pa.Table | DataFrame]
    notes: tuple[Note, ...] = ()


class Estimator(ABC, Generic[C]):
    """Its settings are keywords, or an instance of its `Config`. A misspelt one is an error."""

    Config: ClassVar[type[Settings]]
    as_of: datetime  # of the data that it was fitted to

    def __init__(self, config: C | None = None, /, **settings: object) -> None:
        given = config.model_dump(exclude_unset=True) if config else {}
        self.config = cast(C, configure(self.Config, given | settings))
        self._fitted: Fitted | None = None
        self._umask = 0

    def fit(self, data: Dataset) -> Self:
        """Learn from the posts before `data.as_of`, and return the model itself."""
        if not isinstance(data, Dataset):
            raise UserError(f"fit takes a Dataset, and not {type(data).__name__}. Write fit(sh.Dataset(posts)).")
        data = data.before(data.as_of)
        with data.working():
            fitted = self._fit(data)
        self._umask = data.umask
        return self.restore(data.as_of, fitted)

    @abstractmethod
    def _fit(self, data: Dataset) -> Fitted: ...

    def restore(self, as_of: datetime, fitted: Fitted) -> Self:
        """Take on a fitted state. A model that prepares anything from it extends this."""
        self.as_of, self._fitted = as_of, fitted
        return self

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} has not been fitted. Call fit(data) first.")
        return self._fitted

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the fit, each with a code."""
        return self.fitted.notes

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model into a new folder, or in place of an earlier model. `sh.load` reads it."""
        fitted, folder = self.fitted, Path(path).expanduser()
        _require_room(folder)
        manifest = {
            "format": FORMAT,
            "written_by": __version__,
            "model": type(self).__name__,
            "config": self.config.model_dump(mode="json", exclude_unset=True),
            "as_of": self.as_of,
            "values": fitted.values,
            "tables": list(fitted.tables),
            "notes": [note.model_dump() for note in fitted.notes],
        }
        with narrowed_umask(self._umask):
            folder.parent.mkdir(parents=True, exist_ok=True)
            # Beside the target and then renamed, so that a failure leaves an earlier model whole.
            with tempfile.TemporaryDirectory(dir=folder.parent) as holder:
                (draft := Path(holder, "new")).mkdir()
                for name, rows in fitted.tables.items():
                    _write(rows, draft / f"{name}.parquet")
                (draft / _MANIFEST).write_bytes(orjson.dumps(manifest, option=orjson.OPT_SERIALIZE_NUMPY))
                if folder.exists():
                    shutil.move(folder, Path(holder, "old"))
                draft.rename(folder)

    def __repr__(self) -> str:
        given = self.config.model_dump(exclude_unset=True)
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in given.items())})"


def load_into(kind_named: Callable[[str], type[Estimator]], path: str | PathLike[str]) -> Estimator:
    """`kind_named` gives a model's class by its name, or raises KeyError."""
    folder = Path(path).expanduser()
    manifest = _manifest(folder)
    if manifest is None:
        raise UserError(f"{folder} holds no saved model. Give the folder that `save` wrote.")
    if manifest["format"] > FORMAT:
        raise UserError(f"{folder} was saved by spark-hashtags {manifest['written_by']}. Upgrade, to load it.")
    try:
        tables = {name: pq.read_table(folder / f"{Path(name).name}.parquet") for name in manifest["tables"]}
        model, notes = (
            kind_named(manifest["model"])(**manifest["config"]),
            tuple(map(Note.model_validate, manifest["notes"])),
        )
        return model.restore(datetime.fromisoformat(manifest["as_of"]), Fitted(manifest["values"], tables, notes))
    except (OSError, KeyError, ValueError) as error:
        raise UserError(f"The model in {folder} is damaged ({error}). Fit and save it again.") from error


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        found = orjson.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return found if isinstance(found, dict) and {"format", "written_by", "model", "tables"} <= found.keys() else None


def _require_room(folder: Path) -> None:
    manifest = _manifest(folder)
    ours = {_MANIFEST, *(f"{name}.parquet" for name in manifest["tables"])} if manifest else set()
    if folder.is_file() or (folder.is_dir() and {entry.name for entry in folder.iterdir()} - ours):
        raise UserError(f"{folder} holds something other than a saved model. Save into a new folder.")


def _write(rows: pa.Table | DataFrame, file: Path) -> None:
    """A Spark frame passes through this process a part at a time."""
    if isinstance(rows, pa.Table):
        pq.write_table(rows, file)
        return
    schema, held = arrow_schema(rows.schema.toNullable()), []
    with pq.ParquetWriter(file, schema) as writer:
        for row in rows.toLocalIterator():
            held.append(row.asDict())
            if len(held) == _BATCH_ROWS:
                writer.write_table(pa.Table.from_pylist(held, schema))
                held.clear()
        writer.write_table(pa.Table.from_pylist(held, schema))
