"""A stream of bytes that survives damage."""

from __future__ import annotations

import io
import lzma
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from isal import isal_zlib

from spark_hashtags.ingest.records import UnreadableError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

BLOCK_BYTES = 1 << 18
ENDS_EARLY = "it ends early"
_IsalError = cast(type[Exception], isal_zlib.IsalError)  # its stub calls the class an instance
DAMAGE: tuple[type[Exception], ...] = (
    *(EOFError, OSError, ValueError, zlib.error, _IsalError, lzma.LZMAError, ZstdError),
    *(tarfile.TarError, zipfile.BadZipFile),
)
_XLS = b"\xd0\xcf\x11\xe0"


class Stream(io.RawIOBase):
    """Bytes with a look at their start. Damage ends the stream, and is kept in `damage`."""

    def __init__(
        self,
        read: Callable[[int], bytes],
        member: str | None = None,
        file: IO[bytes] | None = None,
    ):
        self._read = read
        self._ended = False
        self._file = file
        self.member = member  # its path within the archives around it
        self.damage: str | None = None
        self.refusal: str | None = None  # why it cannot be opened at all
        self.unread = 0  # bytes that the damage hid
        self.head = self._next_block()
        self.is_workbook = self.head.startswith(_XLS)
        self._unread = memoryview(self.head)

    @classmethod
    def of_file(cls, file: IO[bytes], read_file: Callable[[int], bytes]) -> Stream:
        def read(size: int) -> bytes:
            try:
                return read_file(size)
            except OSError as error:  # the storage failed, which says nothing of the content
                raise UnreadableError(str(error)) from None

        return cls(read, file=file)

    @classmethod
    def refused(cls, member: str | None, reason: str) -> Stream:
        stream = cls(lambda _: b"", member)
        stream.refusal = reason
        return stream

    def blocks(self) -> Iterator[bytes]:
        if self._unread:
            block, self._unread = bytes(self._unread), memoryview(b"")
            yield block
        yield from iter(self._next_block, b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(self._next_block())
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def read_exactly(self, size: int) -> bytes:
        """Fewer bytes only at the end."""
        found = b""
        while len(found) < size and (piece := self.read(size - len(found))):
            found += piece
        return found

    def put_back(self, taken: bytes) -> None:
        self._unread = memoryview(taken + self._unread)

    @contextmanager
    def seekable_file(self) -> Iterator[IO[bytes]]:
        """For zip and Parquet, whose index is at the end. Inside a container, a copy on disk."""
        if self._file:
            self._file.seek(0)
            yield self._file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self, copy, BLOCK_BYTES)
            copy.seek(0)
            yield copy

    def _next_block(self) -> bytes:
        pieces, size = [], 0
        while size < BLOCK_BYTES and not self._ended:
            try:
                piece = self._read(BLOCK_BYTES)
            except DAMAGE as error:
                piece, self.damage = b"", describe_damage(error)
            self._ended = not piece
            pieces.append(piece)
            size += len(piece)
        return b"".join(pieces) if len(pieces) != 1 else pieces[0]


def describe_damage(error: Exception) -> str:
    cut = isinstance(error, EOFError) or "end of data" in str(error)
    return ENDS_EARLY if cut else f"it is damaged ({error})"
