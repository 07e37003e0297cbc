"""Files as they appear in a folder, and the new lines of those that grow."""

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from spark_hashtags.common.digest import digest
from spark_hashtags.errors import UserError
from spark_hashtags.ingest.files.listing import SourceFile, list_files
from spark_hashtags.live.watch.feed import Batch, Feed, Position
from spark_hashtags.live.watch.tails import tail_of
from spark_hashtags.pipeline.run import Run
from spark_hashtags.runtime.stores import local_path

_SETTLED_SECONDS = 60  # a file that has not changed for this long is taken to be complete
_DRAFTS = (".part", ".partial", ".tmp", ".crdownload")


class Seen(NamedTuple):
    size: int
    modified: int
    offset: int = 0  # up to which its lines are stored
    checksum: int = 0


class FolderFeed(Feed):
    """A file's new lines reach `ingest` as a small file of their own, in `pieces`."""

    def __init__(
        self, locations: Sequence[str], others: Sequence[str], pieces: Path, warn: Callable[[str], None], *, once: bool
    ) -> None:
        """`others` are the warehouse and any lists of users or follows, which may lie in the same folder."""
        self.key = "files"
        self._locations = locations
        self._warehouse, *lists = others
        self._lists = {file.name for file in list_files(lists)}
        self._pieces = pieces
        self._warn = warn
        self._once = once
        self._last_look: dict[str, Seen] = {}
        self._refused: dict[str, Seen] = {}  # until they change, or the next start
        self._origins: dict[str, str] = {}  # the key of the file behind each of the batch's
        self._position: Position = {}
        self._reached: Position = {}

    def start(self, run: Run) -> None:
        for location in self._locations:
            folder = local_path(location)
            if not (folder and folder.is_dir()):  # a folder may still be empty
                self._listed(location, strictly=self._once or not any(sign in location for sign in "*?["))

    def _listed(self, location: str, *, strictly: bool = False) -> list[SourceFile]:
        try:
            return list_files([location], self._warehouse)
        except UserError:  # an empty folder, or a file that went while it was being listed
            if strictly:
                raise
            return []

    def pending(self, position: Position) -> Batch:
        shutil.rmtree(self._pieces, ignore_errors=True)
        listed = (file for location in self._locations for file in self._listed(location))
        present = {
            str(digest(file.name)): file
            for file in listed
            if file.name not in self._lists and not file.name.endswith(_DRAFTS)
        }
        looks = {key: Seen(file.size, file.modified) for key, file in present.items()}
        reached = {key: seen for key, seen in position.items() if key in present or not present}
        files, has_more = [], False
        self._origins.clear()
        for key, file in present.items():
            before = Seen(*position.get(key, (-1, 0)))
            if not file.size or (before[:2] == looks[key][:2] and before.offset in (0, file.size)):
                continue
            if self._refused.get(key) == looks[key]:
                continue
            is_old = time.time() - file.modified / 1e6 > _SETTLED_SECONDS
            is_still = self._once or is_old or self._last_look.get(key) == looks[key]
            try:
                new, seen, is_cut = self._new_part(key, file, before, is_still, is_old)
            except FileNotFoundError:
                continue
            has_more |= is_cut
            if new:
                files.append(new)
                self._origins[new.name] = key
                reached[key] = list(seen)
        self._last_look = looks
        self._position = position
        self._reached = reached
        return Batch(files, reached, has_more=has_more)

    def _new_part(
        self, key: str, file: SourceFile, before: Seen, is_still: bool, is_old: bool
    ) -> tuple[SourceFile | None, Seen, bool]:
        path = Path(file.path)
        tail = None if file.store or file.is_delta else tail_of(path, before.offset, before.checksum, is_settled=is_old)
        if tail is None:  # such as a gzip file, which is read whole once its writer seems to have finished
            return file if is_still else None, Seen(file.size, file.modified), False
        seen = Seen(file.size, file.modified, tail.stop, tail.checksum)
        if self._once and tail.stop < file.size and not tail.has_more:
            self._warn(f"{file.name} ends without a line end, so its last row waits until the file is a minute old.")
        if tail.stop == tail.start:
            return None, seen, False
        if tail.start == 0 and tail.stop == file.size:
            return file, seen, False
        piece = self._pieces / f"{key.lstrip('-')}-{tail.checksum:08x}" / f"{path.stem}.from-{tail.start}{path.suffix}"
        piece.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as source:
            source.seek(tail.start)
            piece.write_bytes(tail.header + source.read(tail.stop - tail.start))
        piece.chmod(path.stat().st_mode & 0o666 | 0o600)
        return list_files([str(piece)])[0], seen, tail.has_more

    def refused(self, file: SourceFile, error: UserError) -> None:
        """One bad file must not end a watch of weeks. Its position stays, so nothing of it is lost."""
        if self._once:
            raise error
        key = self._origins[file.name]
        self._refused[key] = self._last_look[key]
        self._reached.pop(key)
        if key in self._position:
            self._reached[key] = self._position[key]
        self._warn(f"a file is left until it changes. {error}")

    def stored(self, batch: Batch) -> None:
        shutil.rmtree(self._pieces, ignore_errors=True)
