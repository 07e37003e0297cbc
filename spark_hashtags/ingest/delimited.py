"""Delimited text as people save it: any separator, a title above the header, stray quotes."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from spark_hashtags.ingest.limits import MAX_RECORD_BYTES, MAX_ROW_LINES, RECORD_TOO_LARGE
from spark_hashtags.ingest.lines import Text, split_lines
from spark_hashtags.ingest.records import CUT_OFF, UNDECODABLE, NoTweetsError, Reject

SEPARATORS = ",\t;|"
_HEADER_LINES = 30
_MAX_HEADER_CHARS = 100_000
_BARE_CR = re.compile(r"\r(?!\r*\n?$)")
_CR_STAND_IN = "\ufdd0"  # a noncharacter, since the csv module refuses a CR in an unquoted cell
_UNDECODABLE = re.compile("[\udc80-\udcff]")
_TIME = re.compile(r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|^\d{10}")


@dataclass(frozen=True)
class Shape:
    separator: str
    names: Sequence[str]
    header_line: int  # 0 if there is none


def undecodable(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODABLE.search(text))


def text_lines(text: Text) -> Iterator[str | None]:
    """Lines, each ending in LF unless the file ends first. None for one over the limit."""
    lines = split_lines(text.blocks, _line_end(text.head))
    held = next(lines)
    for line in lines:
        yield None if held is None else held.decode(errors="surrogateescape").lstrip("\n") + "\n"
        held = line
    if held is None or held.strip():
        yield None if held is None else held.decode(errors="surrogateescape")


def _line_end(head: bytes) -> bytes:
    """CR where it ends the first line, as in files from an old Mac."""
    first = re.search(rb"\r*\n|\r", head.lstrip())
    return b"\r" if first and first[0] == b"\r" else b"\n"


def head_lines(text: Text) -> list[str]:
    lines = text.head.split(_line_end(text.head), _HEADER_LINES)[:_HEADER_LINES]
    return [line[:_MAX_HEADER_CHARS].decode(errors="replace").strip("\r\n") for line in lines]


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line.rstrip()], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_header(text: Text, check: Callable[[Sequence[str]], object]) -> Shape:
    """The first line that `check` accepts under some separator. It refuses by `NoTweetsError`."""
    refusal, widest = NoTweetsError("it is neither JSON nor a table with a header"), 1
    for number, line in enumerate(head_lines(text), 1):
        splits = {separator: split_line(line, separator) for separator in SEPARATORS}
        for separator, names in sorted(splits.items(), key=lambda split: -len(split[1])):
            try:
                check(names)
            except NoTweetsError as error:
                # The first line with several named columns is the likeliest header.
                if widest < 3 and widest < (width := sum(map(bool, names))):
                    refusal, widest = error, width
            else:
                return Shape(separator, [name.strip() for name in names], number)
    raise refusal


class _Feed:
    """Gives the csv module its lines, and takes back those that an open quote swallowed."""

    def __init__(self, lines: Iterator[str | None]):
        self._lines = lines
        self._returned: deque[str | None] = deque()
        self._size = 0
        self.ended = False
        self.taken: list[str | None] = []  # the lines of the current row

    def __iter__(self) -> _Feed:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._lines, "")
        self.ended = line == ""
        if self.ended:
            raise StopIteration
        self._size = len(line or "") + (self._size if self.taken else 0)
        self.taken.append(line)
        if line is None or len(self.taken) > MAX_ROW_LINES or self._size > MAX_RECORD_BYTES:
            raise csv.Error
        if "\r" in line:
            line = _BARE_CR.sub(_CR_STAND_IN, line.rstrip("\r\n")) + "\n"
        return line

    def keep_first_line(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def rows(text: Text, shape: Shape) -> Iterator[tuple[int, list[str]] | Reject]:
    """Each row below the header, with its line number and exactly one cell a column."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = text_lines(text)
    header = ""
    for _ in range(shape.header_line):
        header = next(lines, "") or ""
    if header.rstrip("\r\n").endswith(" "):  # every line is padded, also after a closing quote
        lines = (line and re.sub(r'" +(?=\r?\n)', '"', line) for line in lines)
    feed = _Feed(lines)
    reader = csv.reader(feed, delimiter=shape.separator, skipinitialspace=True, strict=True)
    width, first_name = len(shape.names), shape.names[0]
    number = shape.header_line + 1
    while True:
        number += len(feed.taken)
        feed.taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is None or len(cells) != width or (len(feed.taken) > 1 and _merged(feed, shape)):
            repaired = _repair(cells, feed, shape)
            if isinstance(repaired, str):
                yield Reject(number, repaired)
                continue
            cells = repaired
        joined = "".join(cells)
        if not joined.strip() or (cells[0].lstrip("\ufeff") == first_name and _same(cells, shape)):
            continue  # an empty row, or the header again where files were joined
        if text.stream.damage and not (feed.taken[-1] or "").endswith("\n"):
            yield Reject(number, CUT_OFF)
        elif undecodable(joined):
            yield Reject(number, UNDECODABLE)
        elif _CR_STAND_IN in joined:
            yield number, [cell.replace(_CR_STAND_IN, "\n") for cell in cells]
        else:
            yield number, cells


def _same(cells: list[str], shape: Shape) -> bool:
    return [cell.strip() for cell in cells[1:]] == list(shape.names[1:])


def _is_whole_row(line: str | None, shape: Shape) -> bool:
    cells = (line or "").split(shape.separator)
    return len(cells) == len(shape.names) and any(len(c) < 40 and _TIME.search(c) for c in cells)


def _merged(feed: _Feed, shape: Shape) -> bool:
    """In a file without quoting, a post that opens a quote runs on to one that closes it."""
    return _is_whole_row(feed.taken[-1], shape) and _is_whole_row(feed.taken[0], shape)


def _repair(cells: list[str] | None, feed: _Feed, shape: Shape) -> list[str] | str:
    """The cells of a row that did not parse as it stands, or the reason to reject it."""
    width, line = len(shape.names), feed.taken[0]
    if line is None:
        return RECORD_TOO_LARGE
    if cells is not None and not (len(feed.taken) > 1 and _merged(feed, shape)):
        named = max((place for place, name in enumerate(shape.names, 1) if name), default=width)
        if line.startswith(("sep=", "```")) or not "".join(cells).strip():
            return []
        if len(cells) >= named and not "".join(cells[width:]).strip():
            return (cells + [""] * width)[:width]
    elif feed.ended and not any(_is_whole_row(other, shape) for other in feed.taken):
        return CUT_OFF  # within a quoted cell

    last = not (feed.taken[-1] or "").endswith("\n") and len(feed.taken) == 1
    if cells is None or _is_whole_row(line, shape):
        feed.keep_first_line()
        bare = line.rstrip("\r\n").replace("\r", _CR_STAND_IN)
        # R escapes quotes with a backslash, and many scripts do not quote at all.
        escaped = split_line(bare.replace('\\"', '""'), shape.separator) if '\\"' in bare else []
        if len(escaped) == width:
            return escaped
        plain = bare.split(shape.separator)
        quoted = sum(cell.startswith('"') for cell in plain)
        if len(plain) == width and quoted <= 1 and not (last and bare.count('"') % 2):
            return plain
    if cells is None:
        return CUT_OFF if last else "a quote is not closed, or not doubled within the text"
    if last and len(cells) < width:
        return CUT_OFF
    return f"the row has {len(cells)} cells where the header has {width}"
