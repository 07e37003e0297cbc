"""The fast path for delimited text: Arrow parses the rows ahead, as far as they are regular.

A row is regular if `delimited.Rows`, the reference, would take it as it stands: it has the header's width, quotes only
around its cells, no bare CR, and valid UTF-8. Its first irregular row ends a block.
"""

import codecs
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from spark_hashtags.ingest.limits import MAX_ROW_LINES
from spark_hashtags.ingest.normalise.arrays import is_among, matches
from spark_hashtags.ingest.parse.tabular.dialect import CR_STAND_IN, Shape
from spark_hashtags.ingest.records import Block

_QUOTE, _LF, _CR, _SPACE = b'"\n\r '


class Regular(NamedTuple):
    block: Block  # its positions count lines from 0
    size: int  # in bytes
    lines: int


def regular_rows(content: bytes, shape: Shape, swallows_rows: Callable[[list[str]], bool]) -> Regular | None:
    """The regular rows with which `content` opens. `swallows_rows` judges the lines of a row that has several."""
    data = np.frombuffer(content, np.uint8)
    separator, width = ord(shape.separator), len(shape.names)
    quotes, separators, line_ends = (np.flatnonzero(data == sign) for sign in (_QUOTE, separator, _LF))
    line_ends = line_ends[line_ends < _first_flaw(content, quotes, separator)]
    last_lines = np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)  # of each row
    if not len(last_lines):
        return None
    first_lines, ends = np.append(0, last_lines[:-1] + 1), line_ends[last_lines]
    starts = np.append(0, ends[:-1] + 1)
    between_cells = separators[np.searchsorted(quotes, separators) % 2 == 0]
    is_regular = np.diff(np.searchsorted(between_cells, ends), prepend=0) == width - 1
    is_regular &= last_lines - first_lines < MAX_ROW_LINES
    count = _leading(is_regular)

    # A later line of a row that has a row's separators may be one that an unclosed quote has swallowed.
    is_wide = np.diff(np.searchsorted(separators, line_ends), prepend=0) >= width - 1
    is_wide[first_lines] = False
    for row in np.unique(np.searchsorted(last_lines, np.flatnonzero(is_wide))).tolist():
        if row < count and swallows_rows(
            [f"{line}\n" for line in content[starts[row] : ends[row]].decode().split("\n")]
        ):
            count = row

    # The reference drops the spaces that open a cell, unless it is quoted.
    openings = np.concatenate([starts, between_cells[between_cells < ends[-1]] + 1])
    is_padded = (data[openings] == _SPACE).any()
    if is_padded:
        quoted = openings[data[openings] == _QUOTE]
        count = min([count, *np.searchsorted(ends, quoted[data[quoted + 1] == _SPACE]).tolist()])
    if not count:
        return None
    columns = _parsed(content[: ends[count - 1] + 1], shape)
    columns = [pc.ascii_ltrim(column, " ") for column in columns] if is_padded else columns
    if not (count := _leading(~_may_be_header_or_blank(columns, shape))):
        return None
    block = Block(first_lines[:count], [column[:count] for column in columns])
    return Regular(block, int(ends[count - 1]) + 1, int(last_lines[count - 1]) + 1)


def _leading(tests: np.ndarray) -> int:
    """How many are true before the first that is false."""
    return len(tests) if tests.all() else int(tests.argmin())


def _first_flaw(content: bytes, quotes: np.ndarray, separator: int) -> int:
    data = np.frombuffer(content + b"\n", np.uint8)  # so the byte before the first is a line's end too
    opening, closing = quotes[::2], quotes[1::2]
    returns = np.flatnonzero(data == _CR) if b"\r" in content else quotes[:0]
    flaws = [
        _valid_length(content),
        *opening[~np.isin(data[opening - 1], (separator, _LF, _QUOTE))][:1],
        *closing[~np.isin(data[closing + 1], (separator, _LF, _CR, _QUOTE))][:1],
        *returns[data[returns + 1] != _LF][:1],
    ]
    if (stand_in := content.find(CR_STAND_IN.encode())) >= 0:
        flaws.append(stand_in)
    if content.startswith(codecs.BOM_UTF8):  # which Arrow would drop
        flaws.append(0)
    return min(flaws)


def _valid_length(content: bytes) -> int:
    """How much of it is UTF-8, up to its last line's end. Arrow checks that faster than Python decodes."""
    lines = content[: content.rfind(b"\n") + 1]
    try:
        pa.array([lines], pa.binary()).cast(pa.string())
    except pa.ArrowInvalid:
        try:
            lines.decode()
        except UnicodeDecodeError as error:
            return error.start
    return len(lines)


def _parsed(content: bytes, shape: Shape) -> list[pa.Array]:
    names = [str(place) for place in range(len(shape.names))]
    table = csv.read_csv(
        pa.BufferReader(content.replace(b"\r\n", b"\n") if b"\r" in content else content),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        csv.ParseOptions(delimiter=shape.separator, newlines_in_values=True),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _may_be_header_or_blank(columns: list[pa.Array], shape: Shape) -> np.ndarray:
    if shape.time_places:
        return ~matches(columns[shape.time_places[0]], "[0-9]")
    return is_among(pc.utf8_ltrim(columns[0], "\ufeff"), {"", *shape.names})
