"""The collector's state, in SQLite: events not yet in a file, where each stored event is, the cursors and the gaps.

Events and the cursor that follows them are committed together, so a kill at any moment loses or repeats nothing.
A *segment* is the events between two closings of a file, and is numbered from 1.
"""

import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from spark_hashtags.ingest.parse.formats.gaps import gap_line
from spark_hashtags.live.collect.events import Action, Cursor, Event, Gap

# `ingest`, like Spark, passes over names that start so.
HIDDEN = "._"
NAME = f"{HIDDEN}collector.sqlite"
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS spool (line BLOB, key TEXT);
CREATE TABLE IF NOT EXISTS events (
    key TEXT, version INTEGER, segment INTEGER, author INTEGER, uri TEXT, PRIMARY KEY (key, version)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS authors (id INTEGER PRIMARY KEY, name TEXT UNIQUE, deleted_at REAL);
CREATE TABLE IF NOT EXISTS removals (
    segment INTEGER, key TEXT, asked_at REAL, PRIMARY KEY (segment, key)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS cursors (stream TEXT PRIMARY KEY, time REAL, server TEXT, position TEXT);
CREATE TABLE IF NOT EXISTS gaps (start REAL PRIMARY KEY, end REAL, reason TEXT);
CREATE TABLE IF NOT EXISTS files (first INTEGER PRIMARY KEY, last INTEGER, name TEXT, closed_at REAL, through REAL);
CREATE INDEX IF NOT EXISTS deleted_authors ON authors (deleted_at) WHERE deleted_at IS NOT NULL;
"""


class Ledger:
    """One thread's connection. Changes count from `commit`.

    In `events`, only posts and reposts have an author. `removals` lists those that must still leave their file.
    """

    def __init__(self, folder: Path) -> None:
        self.database = sqlite3.connect(folder / NAME, timeout=600)
        self.database.executescript(_SCHEMA)
        self.segment: int = self.fact("segment") or 1
        self._cursors = {row[0]: Cursor(*row) for row in self.database.execute("SELECT * FROM cursors")}
        self._moved: set[str] = set()

    def fact(self, name: str) -> Any:
        return self._one("SELECT value FROM facts WHERE name = ?", name)

    def set_fact(self, name: str, value: object) -> None:
        self.database.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def _one(self, query: str, *values: object) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row[0] if row else None

    def identity(self) -> str:
        """Tells this folder from another, and from an earlier one at the same path."""
        self.database.execute("INSERT OR IGNORE INTO facts VALUES ('identity', hex(randomblob(8)))")
        self.commit()
        return self.fact("identity")

    def holds_post(self, key: str) -> bool:
        return self._one("SELECT 1 FROM events WHERE key = ?", key) is not None

    def holds_author(self, name: str) -> bool:
        return self._one("SELECT 1 FROM authors WHERE name = ?", name) is not None

    def uri_of(self, key: str) -> str | None:
        return self._one("SELECT uri FROM events WHERE key = ? AND uri IS NOT NULL", key)

    def newest_posts(self, count: int) -> list[str]:
        """The keys of the newest posts that have not been deleted."""
        query = "SELECT key FROM events GROUP BY key HAVING count(author) = count(*) ORDER BY key DESC LIMIT ?"
        return [key for (key,) in self.database.execute(query, (count,))]

    def add(self, event: Event) -> bool:
        """Spool an event. Returns False if it has been delivered before."""
        run = self.database.execute
        has_content = event.action in (Action.POST, Action.REPOST)
        author = None
        if has_content or event.action is Action.OPT_OUT:
            author = self._one("SELECT id FROM authors WHERE name = ?", event.author)
            author = author or run("INSERT INTO authors (name) VALUES (?)", (event.author,)).lastrowid
        version = zlib.crc32(event.version.encode())
        row = (event.key, version, self.segment, author if has_content else None, event.uri or None)
        if not run("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)", row).rowcount:
            return False
        run("INSERT INTO spool VALUES (?, ?)", (event.line, event.key if has_content else ""))
        if event.action is Action.DELETE:
            run(
                "INSERT OR IGNORE INTO removals SELECT segment, key, ? FROM events WHERE key = ? AND author NOTNULL",
                (time.time(), event.key),
            )
        elif event.action is Action.DELETE_ACCOUNT:
            run("UPDATE authors SET deleted_at = ? WHERE name = ?", (time.time(), event.author))
        return True

    def delete_authors(self, is_gone: Callable[[str], bool]) -> None:
        """Have all posts of these authors leave the files."""
        gone = [(time.time(), name) for (name,) in self.database.execute("SELECT name FROM authors") if is_gone(name)]
        self.database.executemany("UPDATE authors SET deleted_at = ? WHERE name = ?", gone)
        self.commit()

    def spooled(self) -> Iterator[bytes]:
        """The lines of the open segment, without the posts that were deleted within it."""
        query = """
            SELECT line FROM spool WHERE key NOT IN (SELECT key FROM removals WHERE segment = ?) ORDER BY rowid
        """
        return (line for (line,) in self.database.execute(query, (self.segment,)))

    def is_spool_empty(self) -> bool:
        return self._one("SELECT 1 FROM spool") is None

    def close_segment(self, name: str, through: float | None) -> None:
        """Record that the spool is now in the file `name`."""
        run = self.database.execute
        run("INSERT INTO files VALUES (?, ?, ?, ?, ?)", (self.segment, self.segment, name, time.time(), through))
        run("DELETE FROM spool")
        run("DELETE FROM removals WHERE segment = ?", (self.segment,))
        self.segment += 1
        self.set_fact("segment", self.segment)
        self.commit()

    def cursor(self, stream: str) -> Cursor | None:
        return self._cursors.get(stream)

    def move(self, cursor: Cursor) -> None:
        self._cursors[cursor.stream] = cursor
        self._moved.add(cursor.stream)

    def add_gap(self, gap: Gap) -> None:
        """It also gets a line in the next file, from which `ingest` learns of it."""
        self.database.execute("REPLACE INTO gaps VALUES (?, ?, ?)", gap)
        line = gap_line(datetime.fromtimestamp(gap.start, UTC), datetime.fromtimestamp(gap.end, UTC))
        self.database.execute("INSERT INTO spool VALUES (?, '')", (line,))

    def gaps(self) -> list[Gap]:
        return [Gap(*row) for row in self.database.execute("SELECT * FROM gaps ORDER BY start")]

    def commit(self) -> None:
        for stream in self._moved:
            self.database.execute("REPLACE INTO cursors VALUES (?, ?, ?, ?)", self._cursors[stream])
        self._moved.clear()
        self.database.commit()

    def close(self) -> None:
        self.database.close()
