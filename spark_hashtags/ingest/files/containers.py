"""Compressed files and archives, told apart by their first bytes and opened as streams."""

from __future__ import annotations

import bz2
import io
import lzma
import re
import struct
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from isal import igzip

from spark_hashtags.ingest.files.listing import is_litter, printable
from spark_hashtags.ingest.files.stream import BLOCK_BYTES, DAMAGE, ENDS_EARLY, Stream, describe_damage
from spark_hashtags.ingest.limits import MAX_CONTAINERS, MAX_WORKBOOK_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_DECOMPRESSORS: list[tuple[re.Pattern[bytes], Callable[[Any], Any]]] = [
    (re.compile(rb"\x1f\x8b"), igzip.open),  # ISA-L inflates about three times as fast as zlib
    (re.compile(rb"BZh[1-9]"), bz2.open),
    (re.compile(rb"\xfd7zXZ\x00"), lzma.open),
    (re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), zstd.open),
]
_INDEX_DAMAGE: tuple[type[Exception], ...] = (*DAMAGE, NotImplementedError)
_MEMBER_DAMAGE: tuple[type[Exception], ...] = (*DAMAGE, RuntimeError)  # also a password, or an unknown method
_WORKBOOK_PARTS = ({"xl/workbook.xml"}, {"xl/workbook.bin"}, {"mimetype", "content.xml"})
_ZIP_HEADER = struct.Struct("<6xHH8xI4xHH")


def is_container(head: bytes) -> bool:
    return _is_tar(head) or _is_zip(head) or any(magic.match(head) for magic, _ in _DECOMPRESSORS)


def members(stream: Stream, damaged: Callable[[Stream], None], depth: int = 0) -> Iterator[Stream]:
    """The plain files within `stream`, each to be read before the next is asked for."""
    if stream.is_workbook or not is_container(stream.head):
        yield stream
    elif depth == MAX_CONTAINERS:
        reason = f"containers are nested deeper than the limit of {MAX_CONTAINERS}; unpack it first"
        yield Stream.refused(stream.member, reason)
    else:
        for inner in _open(stream):
            yield from members(inner, damaged, depth + 1)
        if stream.damage and not _is_zip(stream.head):
            stream.unread += sum(map(len, stream.blocks()))
    if stream.damage:
        damaged(stream)


def _open(stream: Stream) -> Iterator[Stream]:
    if _is_tar(stream.head):
        yield from _tar_members(stream)
    elif _is_zip(stream.head):
        yield from _zip_members(stream)
    else:
        opener = next(opener for magic, opener in _DECOMPRESSORS if magic.match(stream.head))
        with opener(source := io.BufferedReader(stream, BLOCK_BYTES)) as plain:
            # read1 hands over what it has before it raises, so a cut file keeps its start.
            yield (inner := Stream(plain.read1, stream.member))
            if inner.damage and inner.damage != ENDS_EARLY:
                stream.damage, stream.unread = stream.damage or inner.damage, len(source.peek())


def _tar_members(stream: Stream) -> Iterator[Stream]:
    """Of one tar, or of several that were joined. Zeros end each, and `tarfile` would stop at the first."""
    try:
        while header := stream.read_exactly(tarfile.BLOCKSIZE):
            if any(header):
                stream.put_back(header)
                yield from _one_tar(stream)
    except DAMAGE as error:
        stream.damage = stream.damage or describe_damage(error)


def _one_tar(stream: Stream) -> Iterator[Stream]:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
        raw: Any = archive.fileobj
        try:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
                if entry.isfile() and not is_litter(entry.name):
                    yield Stream(_exactly(raw.read, entry.size), _within(stream, entry.name))
            # tarfile takes a cut or damaged header for the end, which is two blocks of zeros.
            if (after := raw.read(tarfile.BLOCKSIZE)) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.HeaderError("a header is invalid") if len(after) == tarfile.BLOCKSIZE else EOFError
        finally:
            stream.put_back(raw.buf)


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
        except _INDEX_DAMAGE:
            stream.damage = ENDS_EARLY
            yield from _unindexed_members(stream, file)
            return
        if any(parts <= set(archive.namelist()) for parts in _WORKBOOK_PARTS):
            yield _workbook(stream, file, sum(entry.file_size for entry in archive.infolist()))
            return
        if start := min((entry.header_offset for entry in archive.infolist()), default=0):
            stream.damage, stream.unread = "it is several zip files joined, of which only the last was read", start
        # By name, so that a personal archive's account.js and notes come before its tweets.
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if entry.filename.endswith("/") or is_litter(entry.filename):
                continue
            name = _within(stream, entry.filename)
            try:
                content: Any = archive.open(entry)
            except _MEMBER_DAMAGE as error:
                cause = "it has a password" if entry.flag_bits & 1 else error
                yield Stream.refused(name, f"it cannot be unzipped ({cause}); unpack it first")
            else:
                yield Stream(content.read1, name)


def _workbook(stream: Stream, file: IO[bytes], size: int) -> Stream:
    if size > MAX_WORKBOOK_BYTES:
        reason = f"it is a workbook of over {MAX_WORKBOOK_BYTES >> 30} GiB unzipped; save it as CSV UTF-8"
        return Stream.refused(stream.member, reason)
    file.seek(0)
    book = Stream(file.read, stream.member, file)
    book.is_workbook = True
    return book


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
