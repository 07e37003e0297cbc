"""Finding and opening the files behind paths, folders, globs and object-store URIs.

Spark's own listing skips names that begin with `_` or `.` and fails on `:`, so it is not used.
"""

# pathlib is slow on folders of very many files.
# ruff: noqa: PTH110, PTH111, PTH114, PTH116, PTH118, PTH123, PTH207, PTH208

from __future__ import annotations

import glob
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, NamedTuple, cast
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyarrow import fs

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.files.checksum import Checksum
from spark_hashtags.runtime.stores import failure, file_system, locate, split_uri, without_credentials

_URI = re.compile(r"[a-z][a-z0-9]+://")
_SAMPLE_BYTES = 16 << 10
_DELTA_LOG = "/_delta_log/"
# What file managers and Hadoop leave beside the data.
_LITTER = re.compile(r"(?:^|/)(?:\.DS_Store|Thumbs\.db|_SUCCESS|\.[^/]*\.crc|\._[^/]*)$|/\.git/")


class SourceFile(NamedTuple):
    path: str  # within `store`
    size: int
    modified: int  # microseconds since 1970
    store: str | None = None  # the URI of the bucket, with its options; None for local files
    is_delta: bool = False

    @property
    def name(self) -> str:
        """How `source_files` knows it: an absolute path, or a URI without credentials."""
        if self.store is None:
            return printable(self.path)
        parts = urlsplit(self.store)
        inner = self.path.removeprefix(file_system(self.store)[1]).lstrip("/")
        host = parts.netloc if parts.scheme.startswith("abfs") else parts.netloc.rpartition("@")[2]
        return f"{parts.scheme}://{host}/{inner}"

    def open(self) -> IO[bytes]:
        if self.store is None:
            return open(self.path, "rb")
        return cast("IO[bytes]", file_system(self.store)[0].open_input_file(self.path))

    def fingerprint(self) -> int:
        """A hash of the size and of both ends, which tells most files apart without reading them."""
        with self.open() as file:
            content = file.read(_SAMPLE_BYTES)
            file.seek(max(len(content), self.size - _SAMPLE_BYTES))
            content += file.read(_SAMPLE_BYTES)
        return int.from_bytes(hashlib.blake2b(b"%d %b" % (self.size, content), digest_size=8).digest(), signed=True)

    def checksum(self) -> int:
        with self.open() as file:
            return Checksum(file, 0, self.size).value()


def printable(name: str) -> str:
    """A file's name as valid Unicode, whatever bytes it is made of."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_litter(name: str) -> bool:
    return bool(_LITTER.search(name))


def list_files(locations: Iterable[str], exclude: str | None = None) -> list[SourceFile]:
    """Every file at the locations, once each, by name. A Delta table counts as one file.

    `exclude` is a folder, the warehouse, that a search of the folders above it leaves out.
    """
    excluded = exclude and (_local_path(exclude) or exclude).rstrip("/") + "/"
    found: dict[str, SourceFile] = {}
    for location in locations:
        path = _local_path(location)
        try:
            files = list(_list_remote(location) if path is None else _list_local(path))
        except (OSError, pa.ArrowException) as error:
            raise UserError(f"Cannot list {without_credentials(location)}: {failure(location, error)}.") from None
        if excluded and not (path or location).startswith(excluded):
            files = [file for file in files if not file.name.startswith(excluded)]
        if not files:
            raise UserError(f"There is no file at {without_credentials(location)}. Check the path.")
        found.update((file.name, file) for file in _fold_delta_tables(files))
    return [found[name] for name in sorted(found)]


def _local_path(location: str) -> str | None:
    if location.startswith("file:"):
        location = unquote(re.sub(r"^file:(//(localhost)?)?", "", location))
    elif _URI.match(location):
        return None
    if not location:
        raise UserError("A path is empty. Name a file, a folder or a pattern.")
    return os.path.realpath(os.path.expanduser(location))


def _list_local(path: str) -> Iterator[SourceFile]:
    # A name such as "tweets [old].csv" is itself before it is a pattern.
    exists = os.path.exists(path)
    pending = [path] if exists else glob.glob(path, recursive=True, include_hidden=True)
    visited: set[str] = set()  # links may form a loop
    while pending:
        current = pending.pop()
        try:
            status = os.stat(current)
        except OSError:
            if os.path.islink(current):  # to nothing
                continue
            raise
        if stat.S_ISDIR(status.st_mode):
            if (real := os.path.realpath(current)) not in visited:
                visited.add(real)
                pending += (os.path.join(real, name) for name in os.listdir(real))
        elif stat.S_ISREG(status.st_mode):
            if current == path or not is_litter(current):
                name = current if os.sep == "/" else Path(current).as_posix()
                yield SourceFile(name, status.st_size, status.st_mtime_ns // 1000)
        elif current == path:
            raise UserError(f"{path} is a pipe or a device. Save its content to a file first.")


def _list_remote(uri: str) -> Iterator[SourceFile]:
    store, (system, path) = split_uri(uri)[0], locate(uri)
    info, pattern = system.get_file_info(path), None
    if info.type == fs.FileType.NotFound and (wildcard := re.search(r"[*\[]", path)):
        pattern, path = path.split("/"), path[: wildcard.start()].rpartition("/")[0]
    selector = fs.FileSelector(path, allow_not_found=True, recursive=True)
    for entry in [info] if info.is_file else system.get_file_info(selector):
        wanted = pattern is None or _matches(entry.path.split("/"), pattern)
        if entry.is_file and wanted and not is_litter(entry.path):
            yield SourceFile(entry.path, entry.size, (entry.mtime_ns or 0) // 1000, store)


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Whether the pattern matches the path, or a folder above it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _fold_delta_tables(files: list[SourceFile]) -> Iterator[SourceFile]:
    """A Delta folder also holds its earlier versions' files, so only its log says what to read."""
    tables: dict[str, SourceFile] = {}
    for file in files:
        root, log, name = file.path.partition(_DELTA_LOG)
        if log and name.endswith(".json"):
            commit = file._replace(path=root, is_delta=True)
            tables[root] = max(tables.get(root, commit), commit, key=lambda f: f.modified)
    yield from tables.values()
    inside = tuple(root + "/" for root in tables)
    yield from (file for file in files if not file.path.startswith(inside))
