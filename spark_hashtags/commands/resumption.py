"""What an interrupted `pipeline` had finished, for the stages that keep no note of their own."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import orjson

from spark_hashtags.commands.job import Run
from spark_hashtags.commands.staleness import BUILDS, commit_marks
from spark_hashtags.common.digest import digest
from spark_hashtags.version import __version__
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

_NOTE = f"{BUILDS}/pipeline.json"


class Resumption:
    """A stage counts as done while the settings, the cutoff, the posts and its own table are as it left them."""

    def __init__(self, run: Run, as_of: datetime) -> None:
        self._warehouse = warehouse = run.warehouse
        inputs = commit_marks(warehouse, (POSTS, FOLLOWS, USERS))
        self._task = digest((__version__, run.options.as_document(), as_of.timestamp(), inputs))
        self._done: dict[str, dict[str, str]] = {}  # each stage's table, with its newest commit
        with suppress(orjson.JSONDecodeError):  # cut short by a kill
            if warehouse.folder.exists(_NOTE):
                note = orjson.loads(warehouse.folder.read(_NOTE))
                self._done = note["done"] if note["task"] == self._task else {}

    def once(self, stage: str, table: Table, work: Callable[[], object]) -> bool:
        """Do the work unless it is done, and say whether it was needed."""
        before = commit_marks(self._warehouse, [table])
        if self._done.get(stage) == before:
            return False
        work()
        # Stages may share a table, and what the earlier ones wrote there still stands.
        standing = [stage, *(other for other, mark in self._done.items() if mark == before)]
        self._done |= dict.fromkeys(standing, commit_marks(self._warehouse, [table]))
        self._warehouse.folder.write(_NOTE, orjson.dumps({"task": self._task, "done": self._done}).decode())
        return True

    def finish(self) -> None:
        self._warehouse.folder.delete(_NOTE)
