"""Steps on Arrow arrays that the rules for columns share."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.ingest.records import Fields

# What `str.strip` removes.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def values_of(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """A column's cells as the rules for rows take them."""
    if pa.types.is_timestamp(column.type):
        # As text, since Python's datetime holds neither nanoseconds nor every year.
        zone = "UTC" if column.type.tz else None
        column = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.string())
    elif pa.types.is_binary(column.type):
        column = column.cast(pa.string())
    values: list[Any] = column.to_pylist()
    return values


def as_text(column: pa.Array, numbers: bool = False) -> pa.Array | None:
    """A column of any type of text, or with `numbers` of whole numbers, as plain text. None for other types."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())
    return column.cast(pa.string()) if is_text or (numbers and pa.types.is_integer(kind)) else None


def to_mask(tests: pa.Array) -> np.ndarray:
    return tests.fill_null(False).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Where a regular expression of RE2 matches."""
    return to_mask(pc.match_substring_regex(texts, pattern))


def is_among(column: pa.Array, words: Collection[str]) -> np.ndarray:
    """Where a cell is null, or but for its margins is one of the words."""
    texts = as_text(column)
    found = to_mask(column.is_null())
    if texts is None:
        return found
    # Trimming copies, so it is spared the texts that are too long and have no margin.
    content, offsets = bytes_of(texts)
    ends = (content.take(one, mode="clip") for one in (offsets[:-1], offsets[1:] - 1)) if len(content) else ()
    is_short = np.diff(offsets) <= max(len(word.encode()) for word in words)
    rows = np.flatnonzero(np.logical_or.reduce([is_short, *((end <= ord(" ")) | (end >= 0x80) for end in ends)]))
    found[rows] |= to_mask(pc.is_in(pc.utf8_trim(texts.take(rows), SPACES), pa.array(list(words))))
    return found


def distinct_rows(columns: Mapping[str, pa.Array], count: int) -> tuple[list[Fields], np.ndarray]:
    """The distinct combinations of the columns' values, and for each of the `count` rows the number of its own."""
    codes = np.zeros(count, np.int64)
    first = np.zeros(1, np.int64)
    for column in columns.values():
        if pa.types.is_nested(column.type):
            own = np.arange(count)
        else:
            own = pc.dictionary_encode(column).indices.fill_null(-1).to_numpy().astype(np.int64) + 1
        _, first, codes = np.unique(codes * (own.max() + 1) + own, return_index=True, return_inverse=True)
    values = {name: values_of(column.take(first)) for name, column in columns.items()}
    return [{name: cells[number] for name, cells in values.items()} for number in range(len(first))], codes


def patched(column: pa.Array, rows: np.ndarray, values: Sequence[object]) -> pa.Array:
    """The column with other values in these rows."""
    if not len(rows):
        return column
    places = np.arange(len(column))
    places[rows] = len(column) + np.arange(len(rows))
    return pa.concat_arrays([column, pa.array(values, column.type)]).take(places)


def bytes_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 of all texts in turn, and the offsets at which each starts and the last ends."""
    _, offsets, content = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset).astype(np.int64)
    return np.frombuffer(content or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]
