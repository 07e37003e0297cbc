"""Reading the posts of a table, a row or a block of rows at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.ingest.normalise.arrays import as_text, is_among, matches
from spark_hashtags.ingest.normalise.text_repairs import may_need_repair
from spark_hashtags.ingest.parse.tabular import cells
from spark_hashtags.ingest.parse.tabular.columnar import rows_of
from spark_hashtags.ingest.parse.tabular.rows import ROW_NUMBER_DIGITS, SAMPLE_ROWS, RowMapper, set_flags
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Block, Fields, Raw, RawBatch, RawPost, Reject, Row

# Fields that rework a row's other fields. A row that has a value in one goes through `RowMapper` alone.
_REWORKING = ("other_text", "original_text", "target_post_id", "reposter_id", "reposter_name")
_LIST = pa.list_(pa.string())
_ONLY_BY_ROW = ("permalink", "user_created", "clock", "zone", "seen_at")


def read_rows(
    names: Sequence[str], rows: Iterable[Row | Block | Reject], reading: Reading, named: bool = True
) -> Iterator[Raw | Reject]:
    rows = iter(rows)
    first: list[Row | Block | Reject] = []
    sample: list[Sequence[Any]] = []
    while len(sample) < SAMPLE_ROWS and len(first) < SAMPLE_ROWS and (row := next(rows, None)) is not None:
        first.append(row)
        if isinstance(row, Block):
            sample += rows_of([column[: SAMPLE_ROWS - len(sample)] for column in row.columns])
        elif not isinstance(row, Reject):
            sample.append(row[1])
    if not first:
        return
    if reading.sample:
        sample = list(rows_of(reading.sample[:SAMPLE_ROWS].columns))
    table = RowMapper(names, sample, reading)
    table.announce()
    if named:
        reading.report.saw(table.format.name)
    for row in chain(first, rows):
        if isinstance(row, Reject):
            yield row._replace(recognised=True)
        elif not isinstance(row, Block):
            yield table.raw_post(*row)
        elif batch := _raw_batch(table, row, reading):
            yield batch
        else:
            yield from map(table.raw_post, row.positions.tolist(), rows_of(row.columns))


def _raw_batch(table: RowMapper, block: Block, reading: Reading) -> RawBatch | None:
    """What `RowMapper` does to a row, done to columns. None if this table's rows need more."""
    fields = {field: block.columns[place] for field, place in table.places.items()}
    if table.format.adjust or reading.options.keep or not reading.by_columns or "created_at" not in fields:
        return None
    text = as_text(fields["text"]) if "text" in fields else pa.nulls(len(block.positions), pa.string())
    if text is None or not fields.keys().isdisjoint(_ONLY_BY_ROW):
        return None

    fields["text"] = text = text.fill_null("")
    is_plain = ~may_need_repair(text)
    is_plain &= ~is_among(text, cells.MISSING_TEXTS - {""})
    for field in _REWORKING:
        if field in fields:
            is_plain &= is_among(fields.pop(field), cells.MISSING_TEXTS)
    if table.has_bare_id:
        if (numbers := as_text(fields["post_id"], numbers=True)) is None:
            return None
        is_number = matches(numbers, f"^[0-9]{{1,{ROW_NUMBER_DIGITS}}}$")
        is_plain &= is_number | matches(numbers, f"^[0-9]{{{ROW_NUMBER_DIGITS + 1}}}[0-9]*$")
        if is_number.any():
            table.note_row_numbers()
            fields["post_id"] = pc.if_else(pa.array(is_number), None, numbers)
    if "hashtags" in fields:
        listed = map(cells.listed_hashtags, fields.pop("hashtags").to_pylist())
        fields["listed_hashtags"] = pa.array([[one for one in tags if isinstance(one, str)] for tags in listed], _LIST)
    if "links" in fields:
        fields["links"] = pa.array(map(cells.listed_links, fields["links"].to_pylist()), _LIST)

    def settle(row: Fields) -> None:
        table.identify(row)
        set_flags(row)

    def by_row(rows: np.ndarray) -> Iterator[RawPost | Reject]:
        chosen = rows_of([column.take(rows) for column in block.columns]) if len(rows) else ()
        return map(table.raw_post, block.positions[rows].tolist(), chosen)

    return RawBatch(fields, is_plain, table.constants, settle, by_row)
