"""The warehouse at one moment, and the following of its commits."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from spark_hashtags.errors import UserError
from spark_hashtags.report.sources import OwnFiles
from spark_hashtags.report.stored import Stored
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.serve.index import PostIndex
from spark_hashtags.warehouse.latest import Latest
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.store import NOTES
from spark_hashtags.warehouse.tables import all_tables
from spark_hashtags.warehouse.tables.ingest import POSTS

T = TypeVar("T")
_SETTLED_NANOSECONDS = 50_000_000  # a folder's time ticks coarsely, so a younger one may not show its last change


class NotReadyError(Exception):
    """The request is sound, and cannot be answered yet."""


class Snapshot:
    """Every table at one version, with the index of those posts."""

    def __init__(self, reader: Reader, earlier: PostIndex, scratch: Path, number: int) -> None:
        self.reader = reader
        self.number = number  # tells a page that there is news
        source = OwnFiles(reader)
        self.index = earlier.updated([file.path for file in source.files(POSTS)])
        days = self.index.days()
        self.span = ArchiveSpan.of(days)
        as_of = now = datetime.now(UTC).replace(microsecond=0)
        if self.span:  # in a live warehouse the last post's hour has not ended
            as_of = min(self.span.end, max(now, self.span.last + timedelta(seconds=1)))
        self.stored = Stored(source, Latest.of(reader.note, days), as_of, scratch / str(number), is_served=True)
        self.stored.find_quotes = self.index.quotes
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A result that all requests on this snapshot share."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = compute()
            return self._results[key]


class Follower:
    """Gives each request the newest snapshot. Looking for commits costs one `stat` a table."""

    def __init__(self, location: str, scratch: Path) -> None:
        root = local_path(location)
        if root is None:
            raise UserError("`serve` needs a local warehouse. Copy or mount it here, or use `report` and `sql` on it.")
        self.location = location
        self._watched = [root / NOTES, *(root / name / "_delta_log" for name in all_tables())]
        self._scratch = scratch
        self._lock = threading.Lock()
        self._numbers = count(time.time_ns() // 10**6)
        self._seen: list[int] | None = None
        self._snapshot: Snapshot | None = None

    def _changes(self) -> list[int]:
        def changed_at(folder: Path) -> int:
            try:
                return folder.stat().st_mtime_ns
            except FileNotFoundError:
                return 0

        return list(map(changed_at, self._watched))

    def current(self, patience: float = -1, *, again: bool = False) -> Snapshot:
        """With `again` it reads the logs whatever the folders' times say."""
        if not again and self._snapshot and self._changes() == self._seen:
            return self._snapshot
        if not self._lock.acquire(timeout=patience):
            raise NotReadyError("New posts are being indexed. Try again in a moment.")
        try:
            changes = self._changes()
            if again or changes != self._seen or not self._snapshot:
                is_settled = abs(time.time_ns() - max(changes)) > _SETTLED_NANOSECONDS
                earlier = self._snapshot.index if self._snapshot else PostIndex()
                self._snapshot = Snapshot(Reader(self.location), earlier, self._scratch, next(self._numbers))
                self._seen = changes if is_settled else None
            return self._snapshot
        finally:
            self._lock.release()


@contextmanager
def following(location: str) -> Iterator[Follower]:
    with TemporaryDirectory(prefix="spark-hashtags-") as scratch:
        yield Follower(location, Path(scratch))
