"""The separator and the header of delimited text, and its lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from spark_hashtags.ingest.files.lines import Text
from spark_hashtags.ingest.limits import MAX_RECORD_BYTES
from spark_hashtags.ingest.parse.tabular.header import HEADER_ROWS, Check, first_accepted
from spark_hashtags.ingest.parse.tabular.names import USUAL_NAMES, key

SEPARATORS = ",\t;|"
CR_STAND_IN = "\ufdd0"  # a noncharacter, since the csv module refuses a CR in an unquoted cell
_UNDECODABLE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Shape:
    separator: str
    names: Sequence[str]
    header_line: int  # 0 if there is none

    @cached_property
    def time_places(self) -> list[int]:
        return [place for place, name in enumerate(self.names) if key(name) in USUAL_NAMES["created_at"]]

    @cached_property
    def is_open_ended(self) -> bool:
        """Twitter's tweets.csv of 2013 ends each row with a cell for each link, however many."""
        return key(self.names[-1]) == "expandedurls"


def undecodable(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODABLE.search(text))


class Lines:
    """Lines, each ending in LF unless the file ends first. None for one over the limit, which is never held whole."""

    def __init__(self, text: Text) -> None:
        self._blocks = text.blocks
        self.end = _line_end(text.head)
        self._held, self._at = b"", 0

    def __iter__(self) -> Iterator[str | None]:
        return self

    def __next__(self) -> str | None:
        while (stop := self._held.find(self.end, self._at)) < 0:
            size = len(self._held) - self._at
            if size > MAX_RECORD_BYTES:
                self._skip_line()
                return None
            if not self._fill(min(2 * size, MAX_RECORD_BYTES) + 1):
                last, self._at = self._held[self._at :], len(self._held)
                if not last.strip():
                    raise StopIteration
                return last.decode(errors="surrogateescape")
        line, self._at = self._held[self._at : stop], stop + 1
        return line.decode(errors="surrogateescape").lstrip("\n") + "\n" if len(line) <= MAX_RECORD_BYTES else None

    def ahead(self, size: int) -> bytes:
        """About so many of the bytes that come next. `skip` passes over them."""
        self._fill(size)
        return self._held[self._at : self._at + size]

    def skip(self, size: int) -> None:
        self._at += size

    def _fill(self, wanted: int) -> bool:
        """Hold `wanted` bytes ahead if the text has them. True if any were added."""
        size, added = len(self._held) - self._at, []
        while size < wanted and (block := next(self._blocks, None)) is not None:
            added.append(block)
            size += len(block)
        if added:
            self._held, self._at = b"".join([self._held[self._at :], *added]), 0
        return bool(added)

    def _skip_line(self) -> None:
        self._held = next((block for block in self._blocks if self.end in block), b"")
        self._at = self._held.find(self.end) + 1


def _line_end(head: bytes) -> bytes:
    """CR where it ends the first line, as in files from an old Mac."""
    first = re.search(rb"\r*\n|\r", head.lstrip())
    return b"\r" if first and first[0] == b"\r" else b"\n"


def head_lines(text: Text) -> list[str]:
    lines = text.head.split(_line_end(text.head), HEADER_ROWS)[:HEADER_ROWS]
    return [line.decode(errors="replace").strip("\r\n") for line in lines]


def split_line(line: str, separator: str) -> list[str]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    try:
        return next(csv.reader([line.rstrip()], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_header(text: Text, check: Check, may_guess: bool = False) -> Shape:
    """The first line that `check` accepts under some separator."""

    def candidates() -> Iterator[tuple[tuple[str, int], list[str]]]:
        for number, line in enumerate(head_lines(text), 1):
            splits = {(separator, number): split_line(line, separator) for separator in SEPARATORS}
            yield from sorted(splits.items(), key=lambda split: -len(split[1]))

    (separator, number), names = first_accepted(candidates(), check, may_guess)
    return Shape(separator, names, number)
