"""The rows of delimited text as people save it: with stray quotes, ragged ends, and other files joined on."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence

from spark_hashtags.ingest.files.lines import Text
from spark_hashtags.ingest.limits import MAX_RECORD_BYTES, MAX_ROW_LINES, RECORD_TOO_LARGE
from spark_hashtags.ingest.parse.tabular.blocks import regular_rows
from spark_hashtags.ingest.parse.tabular.dialect import CR_STAND_IN, Lines, Shape, split_line, undecodable
from spark_hashtags.ingest.parse.tabular.header import Check
from spark_hashtags.ingest.parse.tabular.names import count_known
from spark_hashtags.ingest.records import CUT_OFF, UNDECODABLE, Block, NoTweetsError, Reject, Row

_BARE_CR = re.compile(r"\r(?!\r*\n?$)")
_BLOCK_BYTES = 2 << 20
_ROWS_AFTER_SHORT_BLOCK = 100  # are read singly, so that a file of irregular rows costs little more than without blocks
_TIME = re.compile(r"\d:\d\d:\d\d|\d[-/.]\d\d?[-/.]\d|^\d{10}|\d:\d\d.*\d{4}|\d{4}.*\d:\d\d")
_DIGIT = re.compile(r"\d")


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
            line = _BARE_CR.sub(CR_STAND_IN, line.rstrip("\r\n")) + "\n"
        return line

    @property
    def holds_lines(self) -> bool:
        return bool(self._returned)

    def keep_first_line(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


class Rows:
    """The rows below the header. Where files were joined, another header that passes `check` starts a new section."""

    def __init__(self, text: Text, shape: Shape, check: Check | None = None, in_blocks: bool = False):
        csv.field_size_limit(MAX_RECORD_BYTES)
        self._lines, header = Lines(text), ""
        for _ in range(shape.header_line):
            header = next(self._lines, "") or ""
        lines: Iterator[str | None] = self._lines
        is_padded = header.rstrip("\r\n").endswith(" ")  # every line is, also after a closing quote
        if is_padded:
            lines = (line and re.sub(r'" +(?=\r?\n)', '"', line) for line in lines)
        self._in_blocks = in_blocks and not is_padded and self._lines.end == b"\n" and len(shape.names) > 1
        self._text, self._shape, self._check, self._feed = text, shape, check, _Feed(lines)
        self._block_bytes = _BLOCK_BYTES
        self._number, self._ended = shape.header_line + 1, False

    def sections(self) -> Iterator[tuple[Sequence[str], Iterator[Row | Block | Reject]]]:
        """Each header with its rows, which must be read before the next is asked for."""
        while not self._ended:
            yield self._shape.names, self.section()

    def section(self) -> Iterator[Row | Block | Reject]:
        """Each row with its line number and exactly one cell a column, or `in_blocks` many regular ones at once."""
        feed, shape, width = self._feed, self._shape, len(self._shape.names)
        reader = csv.reader(feed, delimiter=shape.separator, skipinitialspace=True, strict=True)
        resting = 0
        taken = _ROWS_AFTER_SHORT_BLOCK  # in blocks, since the last irregular row
        while True:
            number = self._number = self._number + len(feed.taken)
            feed.taken.clear()
            resting -= 1
            if self._in_blocks and resting < 0 and not feed.holds_lines:
                block = self._next_block()
                if block:
                    taken += len(block.positions)
                    yield block
                    continue
                resting = _ROWS_AFTER_SHORT_BLOCK if taken < _ROWS_AFTER_SHORT_BLOCK else 0
                taken = 0
            try:
                cells = next(reader)
            except StopIteration:
                self._ended = True
                return
            except csv.Error:
                cells = None
            if cells and (names := self._as_header(cells)):
                if names == list(shape.names):
                    continue
                self._shape = Shape(shape.separator, names, number)
                return
            swallows = len(feed.taken) > 1 and _swallows_rows(feed.taken, cells, shape)
            if cells is None or len(cells) != width or swallows:
                repaired = _repair(None if swallows else cells, feed, shape)
                if isinstance(repaired, str):
                    yield Reject(number, repaired)
                    continue
                cells = repaired
            if (joined := "".join(cells)).strip():
                yield self._checked(number, cells, joined)

    def _next_block(self) -> Block | None:
        shape, content = self._shape, self._lines.ahead(self._block_bytes)
        found = content and regular_rows(content, shape, lambda lines: _swallows_rows(lines, list(shape.names), shape))
        # Only as much is searched as is likely to be regular.
        self._block_bytes = min(max(4 * found.size if found else 0, _BLOCK_BYTES >> 5), _BLOCK_BYTES)
        if not found:
            return None
        block = found.block._replace(positions=found.block.positions + self._number)
        self._lines.skip(found.size)
        self._number += found.lines
        return block

    def _checked(self, number: int, cells: list[str], joined: str) -> Row | Reject:
        if self._text.stream.damage and not (self._feed.taken[-1] or "").endswith("\n"):
            return Reject(number, CUT_OFF)
        if undecodable(joined):
            return Reject(number, UNDECODABLE)
        return number, [cell.replace(CR_STAND_IN, "\n") for cell in cells] if CR_STAND_IN in joined else cells

    def _as_header(self, cells: list[str]) -> list[str] | None:
        shape = self._shape
        if len(cells) == len(shape.names):  # a quick look, since nearly every row is none
            is_dated = shape.time_places and _DIGIT.search(cells[shape.time_places[0]])
            if is_dated or not (shape.time_places or cells[0].lstrip("\ufeff") in shape.names):
                return None
        names = [cell.lstrip("\ufeff").strip().strip('"') for cell in cells]
        if names == list(shape.names):
            return names
        if not self._check or not (set(names) == set(shape.names) or count_known(names) >= 2):
            return None
        try:
            self._check(names)
        except NoTweetsError:
            return None
        return names


def _is_whole_row(line: str | None, shape: Shape) -> bool:
    """Whether the line alone has a row's cells with a time among them, with or without quoting, or a last quote."""
    bare = (line or "").rstrip("\r\n")
    if bare.count(shape.separator) + 1 < len(shape.names):
        return False
    for cells in (bare.split(shape.separator), *(split_line(one, shape.separator) for one in (bare, bare + '"'))):
        if len(cells) == len(shape.names):
            times = (cells[place].strip('" ') for place in shape.time_places or range(len(cells)))
            if any(len(cell) < 50 and _TIME.search(cell) for cell in times):
                return True
    return False


def _swallows_rows(lines: Sequence[str | None], cells: list[str] | None, shape: Shape) -> bool:
    """Whether a quote that was never closed has taken in the rows after it."""
    first, *middle, last = lines
    if any(_is_whole_row(line, shape) for line in middle):
        return True
    if not shape.time_places and len(middle) >= 3 and len(shape.names) > 1:  # a list has no times to go by
        return all(len(split_line(line or "", shape.separator)) == len(shape.names) for line in middle)
    is_sound = cells is not None and len(cells) == len(shape.names)
    return _is_whole_row(last, shape) and (not is_sound or _is_whole_row(first, shape))


def _repair(cells: list[str] | None, feed: _Feed, shape: Shape) -> list[str] | str:
    """The cells of a row that did not parse as it stands, or the reason to reject it."""
    width, line = len(shape.names), feed.taken[0]
    if line is None:
        return RECORD_TOO_LARGE
    if cells is not None:
        named = max((place for place, name in enumerate(shape.names, 1) if name), default=width)
        if line.startswith(("sep=", "```")) or not "".join(cells).strip():
            return []
        if shape.is_open_ended and len(cells) >= width - 1:
            return [*cells[: width - 1], " ".join(cells[width - 1 :])]
        if len(cells) >= named and not "".join(cells[width:]).strip():
            return (cells + [""] * width)[:width]
    elif feed.ended and not line.endswith("\n") and not _is_whole_row(line, shape):
        return CUT_OFF
    elif feed.ended and len(feed.taken) > 1 and not _swallows_rows(feed.taken, None, shape):
        return CUT_OFF  # within a quoted cell

    last = not (feed.taken[-1] or "").endswith("\n") and len(feed.taken) == 1
    is_cut = last and feed.ended
    if cells is None or _is_whole_row(line, shape):
        feed.keep_first_line()
        bare = line.rstrip("\r\n").replace("\r", CR_STAND_IN)
        if not is_cut and (found := next((one for one in _other_splits(bare, shape) if len(one) == width), None)):
            return found
    if cells is None:
        return CUT_OFF if is_cut else "a quote is not closed, or not doubled within the text"
    if last and len(cells) < width:
        return CUT_OFF
    return f"the row has {len(cells)} cells where the header has {width}"


def _other_splits(line: str, shape: Shape) -> Iterator[list[str]]:
    """R escapes quotes with a backslash, many scripts do not quote at all, and GetOldTweets does not double quotes."""
    if '\\"' in line:
        yield split_line(line.replace('\\"', '""'), shape.separator)
    plain = line.split(shape.separator)
    if sum(cell.startswith('"') for cell in plain) <= 1:
        yield plain
    if len(plain) < len(shape.names) + 100:
        mark = re.escape(shape.separator)
        yield [quoted or bare for quoted, bare in re.findall(f'(?:"(.*?)"|([^{mark}]*)){mark}', line + shape.separator)]
