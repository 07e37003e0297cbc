"""The collected files: closing, merging and expiring them, and taking deleted posts out of them.

A file is written under a hidden name and then renamed, so a reader only ever sees whole ones.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from isal import igzip

from spark_hashtags.ingest.parse.formats.gaps import is_gap_line
from spark_hashtags.live.collect import jetstream_frames, mastodon_statuses
from spark_hashtags.live.collect.ledger import HIDDEN, Ledger

_POST_KEY: dict[str, Callable[[bytes], str | None]] = {
    "bluesky": jetstream_frames.post_key,
    "mastodon": mastodon_statuses.post_key,
}
_DRAFT = ".part"
_HOUR, _DAY = 3_600, 86_400
_LONGEST_DELAY = 12 * _HOUR  # of a removal
_MERGED_BYTES = 128 << 20
_PAGE_ROWS = 50_000  # in one transaction, so that the collector never waits long


class CollectedFile(NamedTuple):
    first: int  # segment
    last: int
    name: str
    closed_at: float
    through: float | None  # the stream had been read up to this time


class Files:
    """The files of one folder, as one thread sees them."""

    def __init__(self, folder: Path, ledger: Ledger) -> None:
        self._folder = folder
        self._ledger = ledger
        self._run = ledger.database.execute
        self._network = ledger.fact("network")

    def after(self, segment: int) -> list[CollectedFile]:
        """The files that hold later segments than this, oldest first."""
        return [CollectedFile(*row) for row in self._run("SELECT * FROM files WHERE last > ? ORDER BY 1", (segment,))]

    def is_coming(self, file: CollectedFile) -> bool:
        """The ledger names it, and it is about to get its name."""
        return (self._folder / f"{HIDDEN}{file.name}{_DRAFT}").exists() and not self._is_here(file)

    def recover(self) -> None:
        """Finish what a kill interrupted: a draft that the ledger names is whole, and any other is dropped."""
        names = {file.name for file in self.after(0)}
        for draft in self._folder.glob(f"{HIDDEN}{self._network}-*{_DRAFT}"):
            name = draft.name.removeprefix(HIDDEN).removesuffix(_DRAFT)
            if name in names and not (self._folder / name).exists():
                self._publish(name)
            else:
                draft.unlink()
        self._delete_merged()

    def close_segment(self, through: float | None) -> None:
        """Move the spooled events into a file, if there are any. They are all that there is up to `through`."""
        self._ledger.commit()
        if not self._ledger.is_spool_empty():
            self._run("BEGIN IMMEDIATE")  # so that no removal is asked of this segment meanwhile
            name = self._name(self._ledger.segment, self._ledger.segment, time.time())
            self._draft(name, (line + b"\n" for line in self._ledger.spooled()))
            self._ledger.close_segment(name, through)
            self._publish(name)
        if through:
            self._ledger.set_fact("closed_through", through)
            self._ledger.commit()

    def _name(self, first: int, last: int, closed_at: float) -> str:
        segments = f"{first:08d}" if first == last else f"{first:08d}-{last:08d}"
        return f"{self._network}-{datetime.fromtimestamp(closed_at, UTC):%Y%m%dT%H%M%SZ}-{segments}.jsonl.gz"

    def _draft(self, name: str, lines: Iterable[bytes]) -> None:
        with (self._folder / f"{HIDDEN}{name}{_DRAFT}").open("wb") as file:
            with igzip.IGzipFile("", "wb", fileobj=file) as compressed:
                compressed.writelines(_in_blocks(lines))
            file.flush()
            os.fsync(file.fileno())

    def _publish(self, name: str) -> None:
        (self._folder / f"{HIDDEN}{name}{_DRAFT}").replace(self._folder / name)

    def _lines(self, file: CollectedFile) -> Iterator[bytes]:
        with igzip.open(self._folder / file.name) as lines:
            yield from lines

    def _is_here(self, file: CollectedFile) -> bool:
        """Users may move files away."""
        return (self._folder / file.name).exists()

    def remove_deleted(self, seconds: float, *, at_once: bool = False) -> int:
        """Rewrite files without their deleted posts, for about `seconds`. Returns how many posts went.

        Deletions keep coming for old files, so a file waits for as long as it was old when the first came, up to
        12 hours. It is then rewritten a few times on its first day, and twice a day after that.
        """
        started, removed = time.time(), 0
        self._list_posts_of_deleted_accounts(started if at_once else started - _HOUR)
        for file in self.after(0):
            span = (file.first, file.last)
            (asked_at,) = self._run("SELECT min(asked_at) FROM removals WHERE segment BETWEEN ? AND ?", span).fetchone()
            if asked_at is None or time.time() - started > seconds:
                continue
            if at_once or started - asked_at >= min(asked_at - file.closed_at, _LONGEST_DELAY):
                rows = self._run("SELECT segment, key FROM removals WHERE segment BETWEEN ? AND ?", span).fetchall()
                keys = {key for _, key in rows}
                if self._is_here(file):
                    key_of = _POST_KEY[self._network]
                    kept = (line for line in self._lines(file) if is_gap_line(line) or key_of(line) not in keys)
                    self._draft(file.name, kept)
                    self._publish(file.name)
                self._ledger.database.executemany("DELETE FROM removals WHERE segment = ? AND key = ?", rows)
                self._ledger.commit()
                removed += len(keys)
        return removed

    def _list_posts_of_deleted_accounts(self, due: float) -> None:
        """It takes a pass over the whole index, so it waits until the first deletion is `due`."""
        deleted = dict(self._run("SELECT id, deleted_at FROM authors WHERE deleted_at IS NOT NULL"))
        if not deleted or min(deleted.values()) > due:
            return
        for rows in self._index_pages():
            found = [(segment, key, deleted[author]) for key, _, segment, author in rows if author in deleted]
            self._ledger.database.executemany("INSERT OR IGNORE INTO removals VALUES (?, ?, ?)", found)
            self._ledger.commit()
        self._ledger.database.executemany("UPDATE authors SET deleted_at = NULL WHERE id = ?", zip(deleted))
        self._ledger.commit()

    def _index_pages(self) -> Iterator[list[tuple]]:
        query = "SELECT key, version, segment, author FROM events WHERE (key, version) > (?, ?) ORDER BY 1, 2 LIMIT ?"
        last = ("", 0)
        while rows := self._run(query, (*last, _PAGE_ROWS)).fetchall():
            yield rows
            last = rows[-1][:2]

    def merge(self, through: int, now: float) -> None:
        """Join each past hour's files, and each past day's while they are small, up to the segment `through`."""
        for period in (_HOUR, _DAY):
            past = [file for file in self.after(0) if file.last <= through and file.closed_at // period < now // period]
            by_period = defaultdict(list)
            for file in past:
                by_period[file.closed_at // period].append(file)
            for files in by_period.values():
                are_neighbours = all(one.last + 1 == other.first for one, other in pairwise(files))
                if len(files) < 2 or not are_neighbours or not all(map(self._is_here, files)):
                    continue
                if period == _HOUR or sum((self._folder / file.name).stat().st_size for file in files) <= _MERGED_BYTES:
                    self._join(files)

    def _join(self, files: list[CollectedFile]) -> None:
        first, last, closed_at = files[0].first, files[-1].last, files[-1].closed_at
        name = self._name(first, last, closed_at)
        self._draft(name, (line for file in files for line in self._lines(file)))
        self._run("DELETE FROM files WHERE first BETWEEN ? AND ?", (first, last))
        self._run("INSERT INTO files VALUES (?, ?, ?, ?, ?)", (first, last, name, closed_at, files[-1].through))
        self._ledger.set_fact("merged", "/".join(file.name for file in files))
        self._ledger.commit()
        self._publish(name)
        self._delete_merged()

    def _delete_merged(self) -> None:
        for name in filter(None, (self._ledger.fact("merged") or "").split("/")):
            (self._folder / name).unlink(missing_ok=True)

    def expire(self, before: float, through: int) -> None:
        """Delete the files that were closed before a time, up to the segment `through`.

        The index keeps their posts' keys, so that a later deletion of one still reaches the warehouse.
        """
        for file in self.after(0):
            if file.closed_at < before and file.last <= through:
                (self._folder / file.name).unlink(missing_ok=True)
                self._run("DELETE FROM files WHERE first = ?", (file.first,))
        self._run("DELETE FROM removals WHERE segment < coalesce((SELECT min(first) FROM files), ?)", (through + 1,))
        self._ledger.commit()


def _in_blocks(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Each write to the compressor gives up the interpreter's lock, which a busy thread is slow to give back."""
    block = bytearray()
    for line in lines:
        block += line
        if len(block) >= 1 << 20:
            yield bytes(block)
            block.clear()
    yield bytes(block)
