"""A stream's text as UTF-8, in blocks or in numbered lines, in bounded memory."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from spark_hashtags.ingest.files.stream import Stream
from spark_hashtags.ingest.limits import MAX_RECORD_BYTES

# Bytes that do not decode become one that UTF-8 never uses, which fails only their own record.
codecs.register_error("mark_undecodable", lambda error: ("\udcff", getattr(error, "end", 0)))


class Text:
    """A stream in UTF-8, without its byte-order mark, and with a look at its start."""

    def __init__(self, stream: Stream, encoding: str | None):
        self.stream = stream
        blocks = stream.blocks()
        if not is_utf8(encoding):
            decoded = codecs.iterdecode(blocks, encoding or "", "mark_undecodable")
            blocks = (text.encode(errors="surrogateescape") for text in decoded)
        self.head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        self.blocks: Iterator[bytes] = chain([self.head], blocks)

    def hold_first_line(self) -> None:
        """Lengthen the head to the end of the first line, since flattened JSON can have a vast header."""
        next(self.blocks)
        pieces, size = [self.head], len(self.head)
        while b"\n" not in pieces[-1] and b"\r" not in pieces[-1] and size < MAX_RECORD_BYTES:
            if not (block := next(self.blocks, b"")):
                break
            pieces.append(block)
            size += len(block)
        self.head = b"".join(pieces)
        self.blocks = chain([self.head], self.blocks)


def is_utf8(encoding: str | None) -> bool:
    return encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def split_lines(blocks: Iterable[bytes], end: bytes = b"\n") -> Iterator[bytes | None]:
    """Each line without its end; None for one over the limit, which is never held whole.

    As with `bytes.split`, the last item is whatever follows the last line end, even if empty.
    """
    pieces: list[bytes] = []
    size = 0
    for block in blocks:
        start = 0
        # `find` scans many bytes at a step and `split` only one, which tells on lines of several kB.
        while (stop := block.find(end, start)) >= 0:
            if size:
                yield b"".join([*pieces, block[:stop]]) if size + stop <= MAX_RECORD_BYTES else None
                pieces, size = [], 0
            else:
                yield block[start:stop]
            start = stop + 1
        if start < len(block):
            size += len(block) - start
            if size <= MAX_RECORD_BYTES:
                pieces.append(block[start:])
    yield b"".join(pieces) if size <= MAX_RECORD_BYTES else None


def lines_within(blocks: Iterable[bytes], length: int, skip_first: bool) -> Iterator[bytes]:
    """The blocks of one split: up to the first line end at or past `length` bytes.

    Every split but the first drops its first line, which the split before it has read.
    """
    offset = 0
    for block in blocks:
        stop = block.find(b"\n", max(length - offset, 0)) + 1
        offset += len(block)
        kept = block[:stop] if stop else block
        if skip_first:
            _, found, kept = kept.partition(b"\n")
            skip_first = not found
        yield kept
        if stop:
            return
