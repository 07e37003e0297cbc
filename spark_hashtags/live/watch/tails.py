"""The whole records that a growing file of lines has gained."""

import zlib
from pathlib import Path
from typing import IO, NamedTuple

import orjson

_JSON_LINES, _TABLES = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv")
_SAMPLE_BYTES = 4 << 10
_LONGEST_LINE = 16 << 20
_BLOCK_BYTES = 64 << 20  # the most that one tick takes of a file


class Tail(NamedTuple):
    """Bytes `start` to `stop` are new, and end with a record."""

    start: int
    stop: int
    checksum: int  # of the file up to `stop`
    header: bytes  # what must stand before them
    has_more: bool


def tail_of(path: Path, start: int, checksum: int, *, is_settled: bool) -> Tail | None:
    """None if it is no plain file of lines. If what was read before has changed, the tail starts at 0.

    A table's last line counts without its line end only if the file `is_settled`.
    """
    is_table = path.suffix.lower() in _TABLES
    if not is_table and path.suffix.lower() not in _JSON_LINES:
        return None
    with path.open("rb") as file:
        first = file.readline(_LONGEST_LINE)
        if not (_is_header(first) if is_table else _is_object(first) or not first.endswith(b"\n")):
            return None
        if not is_table and not first.endswith(b"\n") and not first.lstrip().startswith(b"{"):
            return None
        if start and _checksum(file, start) != checksum:
            start = 0
        file.seek(start)
        block = file.read(_BLOCK_BYTES)
        has_more = len(block) == _BLOCK_BYTES
        length = _whole_records(block, is_table)
        rest = block[length:]
        if not has_more and (is_settled or (not is_table and _is_object(rest))):
            length = len(block)
        if has_more and not length:
            return None
        stop = start + length
        return Tail(start, stop, _checksum(file, stop), first if is_table and start else b"", has_more)


def _is_header(line: bytes) -> bool:
    """A title, a preamble or UTF-16 would need the whole reader."""
    names = line.strip().replace(b"\t", b",").replace(b";", b",").replace(b"|", b",").split(b",")
    is_named = sum(name.strip(b'" ')[:1].isalpha() for name in names) > max(1, len(names) / 2)
    return is_named and b"\0" not in line and line.count(b'"') % 2 == 0 and not any(name.isdigit() for name in names)


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(orjson.loads(line.removeprefix(b"\xef\xbb\xbf")), dict)
    except orjson.JSONDecodeError:
        return False


def _whole_records(block: bytes, is_table: bool) -> int:
    """The length up to the last line end, which in a table must be outside quotes."""
    end = block.rfind(b"\n") + 1
    quotes = block.count(b'"', 0, end) if is_table else 0
    while quotes % 2 and end:
        earlier = block.rfind(b"\n", 0, end - 1) + 1
        quotes -= block.count(b'"', earlier, end)
        end = earlier
    return end


def _checksum(file: IO[bytes], stop: int) -> int:
    """Of the first and the last bytes before `stop`, so that its cost does not grow with the file."""
    file.seek(0)
    head = file.read(min(_SAMPLE_BYTES, stop))
    file.seek(max(0, stop - _SAMPLE_BYTES))
    return zlib.crc32(head + file.read(min(_SAMPLE_BYTES, stop)))
