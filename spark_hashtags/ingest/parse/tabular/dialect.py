"""The separator and the header of delimited text, and its lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from spark_hashtags.ingest.files.lines import Text, split_lines
from spark_hashtags.ingest.limits import MAX_RECORD_BYTES
from spark_hashtags.ingest.parse.tabular.header import HEADER_ROWS, Check, first_accepted
from spark_hashtags.ingest.parse.tabular.names import USUAL_NAMES, key

SEPARATORS = ",\t;|"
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
    lines = text.head.split(_line_end(text.head), HEADER_ROWS)[:HEADER_ROWS]
    return [line.decode(errors="replace").strip("\r\n") for line in lines]


def split_line(line: str, separator: str) -> list[str]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    try:
        return next(csv.reader([line.rstrip()], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_header(text: Text, check: Check) -> Shape:
    """The first line that `check` accepts under some separator."""

    def candidates() -> Iterator[tuple[tuple[str, int], list[str]]]:
        for number, line in enumerate(head_lines(text), 1):
            splits = {(separator, number): split_line(line, separator) for separator in SEPARATORS}
            yield from sorted(splits.items(), key=lambda split: -len(split[1]))

    (separator, number), names = first_accepted(candidates(), check)
    return Shape(separator, names, number)
