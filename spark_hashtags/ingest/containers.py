"""Compressed files and archives, told apart by their first bytes and opened as streams."""

from __future__ import annotations

import bz2
import io
import lzma
import re
import shutil
import struct
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from isal import igzip, isal_zlib

from spark_hashtags.ingest.limits import MAX_CONTAINERS
from spark_hashtags.ingest.listing import is_litter, printable
from spark_hashtags.ingest.records import UnreadableError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_BYTES = 1 << 18

_DECOMPRESSORS: list[tuple[re.Pattern[bytes], Callable[[Any], Any]]] = [
    (re.compile(rb"\x1f\x8b"), igzip.open),  # ISA-L inflates about three times as fast as zlib
    (re.compile(rb"BZh[1-9]"), bz2.open),
    (re.compile(rb"\xfd7zXZ\x00"), lzma.open),
    (re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), zstd.open),
]
_ZIP_HEADER = struct.Struct("<6xHH8xI4xHH")
_DAMAGE = (
    *(EOFError, OSError, ValueError, zlib.error, isal_zlib.error, lzma.LZMAError, zstd.ZstdError),
    *(tarfile.TarError, zipfile.BadZipFile),
)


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
        self.head = self._next_block()
        self._unread = memoryview(self.head)

    @classmethod
    def of_file(cls, file: IO[bytes]) -> Stream:
        def read(size: int) -> bytes:
            try:
                return file.read(size)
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
            except _DAMAGE as error:
                piece, self.damage = b"", _describe(error)
            self._ended = not piece
            pieces.append(piece)
            size += len(piece)
        return b"".join(pieces) if len(pieces) != 1 else pieces[0]


def is_container(head: bytes) -> bool:
    return _is_tar(head) or _is_zip(head) or any(magic.match(head) for magic, _ in _DECOMPRESSORS)


def members(stream: Stream, damaged: Callable[[str | None, str], None], depth: int = 0) -> Iterator[Stream]:
    """The plain files within `stream`, each to be read before the next is asked for."""
    if not is_container(stream.head):
        yield stream
    elif depth == MAX_CONTAINERS:
        reason = f"containers are nested deeper than the limit of {MAX_CONTAINERS}; unpack it first"
        yield Stream.refused(stream.member, reason)
    else:
        for inner in _open(stream):
            yield from members(inner, damaged, depth + 1)
    if stream.damage:
        damaged(stream.member, stream.damage)


def _open(stream: Stream) -> Iterator[Stream]:
    if _is_tar(stream.head):
        yield from _tar_members(stream)
    elif _is_zip(stream.head):
        yield from _zip_members(stream)
    else:
        opener = next(opener for magic, opener in _DECOMPRESSORS if magic.match(stream.head))
        with opener(io.BufferedReader(stream, BLOCK_BYTES)) as plain:
            # read1 hands over what it has before it raises, so a cut file keeps its start.
            yield Stream(plain.read1, stream.member)


def _tar_members(stream: Stream) -> Iterator[Stream]:
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
            raw: Any = archive.fileobj
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
                if entry.isfile() and not is_litter(entry.name):
                    yield Stream(_exactly(raw.read, entry.size), _within(stream, entry.name))
            # tarfile takes a cut or damaged header for the end, which is two blocks of zeros.
            if raw.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError
    except _DAMAGE as error:
        stream.damage = stream.damage or _describe(error)


def _exactly(read: Callable[[int], bytes], size: int) -> Callable[[int], bytes]:
    """Reads `size` bytes in all. Unlike `extractfile`, it gives up a cut member's last bytes."""

    def read_part(most: int) -> bytes:
        nonlocal size
        piece = read(min(most, size))
        if size and not piece:
            raise EOFError
        size -= len(piece)
        return piece

    return read_part


def _zip_members(stream: Stream) -> Iterator[Stream]:
    with stream.seekable_file() as file:
        try:
            archive = zipfile.ZipFile(file)
        except (*_DAMAGE, NotImplementedError):
            stream.damage = "it ends early"
            yield from _unindexed_members(stream, file)
            return
        if "xl/workbook.xml" in archive.namelist():
            yield Stream.refused(stream.member, "it is an Excel workbook; save it as CSV UTF-8")
            return
        # By name, so that a personal archive's account.js comes before its tweets.
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if entry.filename.endswith("/") or is_litter(entry.filename):
                continue
            name = _within(stream, entry.filename)
            try:
                content: Any = archive.open(entry)
            except (*_DAMAGE, RuntimeError) as error:
                cause = "it has a password" if entry.flag_bits & 1 else error
                yield Stream.refused(name, f"it cannot be unzipped ({cause}); unpack it first")
            else:
                yield Stream(content.read1, name)


def _unindexed_members(stream: Stream, file: IO[bytes]) -> Iterator[Stream]:
    """A cut zip file has lost the index that `zipfile` needs, but each member also has a header."""
    file.seek(0)
    while len(header := file.read(_ZIP_HEADER.size)) == _ZIP_HEADER.size and _is_zip(header):
        flags, method, size, name_length, extra_length = _ZIP_HEADER.unpack(header)
        name = file.read(name_length).decode(errors="replace")
        start = file.tell() + extra_length
        sized = not flags & 8 and size < 0xFFFFFFFF  # a streaming writer does not know the size yet
        if flags & 1 or not (method == zipfile.ZIP_DEFLATED or (method == zipfile.ZIP_STORED and sized)):
            return
        file.seek(start)
        if not name.endswith("/") and not is_litter(name):
            read = _inflating(file) if method == zipfile.ZIP_DEFLATED else _exactly(file.read, size)
            yield Stream(read, _within(stream, name))
        if not sized:
            return
        file.seek(start + size)


def _inflating(file: IO[bytes]) -> Callable[[int], bytes]:
    """Unlike `zipfile`, it gives up all that a cut member holds before it raises."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)

    def read_part(most: int) -> bytes:
        while not inflater.eof:
            packed = inflater.unconsumed_tail or file.read(BLOCK_BYTES)
            if piece := inflater.decompress(packed, most):
                return piece
            if not packed:
                raise EOFError
        return b""

    return read_part


def _is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[100:157]


def _is_zip(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04")


def _within(stream: Stream, name: str) -> str:
    return f"{stream.member}/{printable(name)}" if stream.member else printable(name)


def _describe(error: Exception) -> str:
    cut = isinstance(error, EOFError) or "end of data" in str(error)
    return "it ends early" if cut else f"it is damaged ({error})"
