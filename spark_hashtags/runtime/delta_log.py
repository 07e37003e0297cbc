"""A Delta table's log and its small contents, read without a Spark job."""

import re
from pathlib import Path
from typing import Any

import deltalake
import orjson

from spark_hashtags.common.digest import digest
from spark_hashtags.runtime.files import Folder

Action = dict[str, Any]  # one line of a commit, such as {"add": {...}}
_MISREAD = re.compile(r"%[0-9A-Fa-f]{2}|\\")  # deltalake decodes the first, and takes the second for a separator


class DeltaLog:
    def __init__(self, folder: Folder, table: str) -> None:
        self._folder, self._name = folder, f"{table}/_delta_log"

    def versions(self) -> list[int]:
        """The commits that the log still has, in order."""
        stems = (name.removesuffix(".json") for name in self._folder.names(self._name))
        return sorted(int(stem) for stem in stems if stem.isdigit())

    def version(self) -> int | None:
        """The newest commit, or None before the first."""
        return max(self.versions(), default=None)

    def mark(self, version: int | None = None) -> tuple[int, int] | None:
        """A commit's version and a hash of it, which tells it from that of a table made anew. By default the newest."""
        version = self.version() if version is None else version
        text = None if version is None else self._text(version)
        return None if version is None or text is None else (version, digest(text))

    def actions(self, version: int) -> list[Action] | None:
        """None if the commit has been cleaned out of the log."""
        text = self._text(version)
        return None if text is None else [orjson.loads(line) for line in text.split("\n") if line]

    def added_rows(self, version: int) -> bool:
        files = (action["add"] for action in self.actions(version) or () if "add" in action)
        return any(orjson.loads(file.get("stats") or "{}").get("numRecords") != 0 for file in files)

    def _text(self, version: int) -> str | None:
        name = f"{self._name}/{version:020}.json"
        return self._folder.read(name) if self._folder.exists(name) else None


def suits_deltalake(path: Path) -> bool:
    """Whether the `deltalake` package would find a table at this path, and may rewrite it.

    It may not where a platform has turned on deletion vectors or another feature that readers must know.
    """
    if _MISREAD.search(path.resolve().as_posix()):
        return False
    return not any(path.glob("_delta_log/*.json")) or deltalake.DeltaTable(path).protocol().min_reader_version == 1
