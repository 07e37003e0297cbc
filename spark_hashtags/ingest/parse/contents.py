"""Telling what a plain file holds, and handing it to the reader for that."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spark_hashtags.ingest.files.lines import Text
from spark_hashtags.ingest.files.stream import Stream
from spark_hashtags.ingest.parse import json_values, pandas_json
from spark_hashtags.ingest.parse.formats import JSON_FORMATS, TEXT_FORMATS
from spark_hashtags.ingest.parse.json_records import EVENT_STREAM, JsonReader
from spark_hashtags.ingest.parse.tabular import columnar, dialect, user_lists, workbooks
from spark_hashtags.ingest.parse.tabular.columns import check_names
from spark_hashtags.ingest.parse.tabular.delimited import Rows
from spark_hashtags.ingest.parse.tabular.header import Check
from spark_hashtags.ingest.parse.tabular.tables import read_rows
from spark_hashtags.ingest.reading import Reading, ReadOptions
from spark_hashtags.ingest.records import (
    UNDECODABLE,
    Block,
    NoTweetsError,
    Raw,
    Record,
    UnreadableError,
)

POSTS, FOLLOWS, USERS = "posts", "follows", "users"  # a file's role
_PARQUET_BATCH_ROWS = 8192
_PYTHON_REPR = re.compile(rb"\s*\[?(?:\{u?'\w+': |Status\(_api=)")
_DAMAGED_ARRAY = re.compile(rb'\s*\[.*?\}\s*,\s*\{\s*"', re.DOTALL)  # its first record does not open as one
Tables = Iterable[tuple[Sequence[str], Iterable[Any]]]  # each a header, and its rows, blocks and rejects


def read_content(stream: Stream, role: str, reading: Reading) -> Iterator[Record | Raw]:
    """Raises `NoTweetsError`, now or on iteration, if the stream holds nothing for its role."""
    if stream.refusal:
        raise NoTweetsError(stream.refusal)
    if stream.head.startswith(b"PAR1"):
        return _read_parquet(stream, role, reading)
    check = _header_check(role, reading.options)
    if stream.is_workbook:
        return _read_tables(workbooks.sheets(stream, check, reading.report, role == POSTS), role, reading)
    text = Text(stream, reading.options.encoding)
    if not text.head.strip():
        raise NoTweetsError(stream.damage or "it is empty")
    if text.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise NoTweetsError(f"{UNDECODABLE} utf-16", ["--encoding", "utf-16"])
    if text.head[:1000].count(0) > 3 and json_values.opening_length(text.head) is None:
        raise NoTweetsError("it is not text, or it needs --encoding")
    if role == POSTS:
        return _read_posts(text, check, reading)
    shape = _follows_shape(text, reading) if role == FOLLOWS else dialect.find_header(text, check)
    return _read_tables(Rows(text, shape, check).sections(), role, reading)


def is_json_lines(head: bytes, options: ReadOptions) -> bool:
    known = [json.name for json in JSON_FORMATS]
    forced_text = options.format in [text.name for text in TEXT_FORMATS]
    opens = json_values.opening_length(head) is not None
    # A file may begin within a record, as the parts that `split` makes do.
    likely = opens or options.format in known or b'\n{"' in head
    return likely and not forced_text and json_values.has_record_lines(head)


def _header_check(role: str, options: ReadOptions) -> Check:
    lists: dict[str, Check] = {FOLLOWS: user_lists.follow_columns, USERS: user_lists.user_columns}
    return lists.get(role) or partial(check_names, options=options)


def _read_tables(tables: Tables, role: str, reading: Reading) -> Iterator[Record | Raw]:
    for number, (names, rows) in enumerate(tables):
        try:
            if role == FOLLOWS:
                yield from user_lists.read_follows(names, rows)
            elif role == USERS:
                yield from user_lists.read_users(names, rows, reading.report)
            else:
                yield from read_rows(names, rows, reading)
        except NoTweetsError as error:
            if number:  # the file's earlier rows are already counted, so it cannot be skipped
                raise UnreadableError(f"one of the tables in it cannot be read: {error}") from None
            raise


def _read_posts(text: Text, check: Check, reading: Reading) -> Iterator[Record | Raw]:
    options = reading.options
    for known in TEXT_FORMATS:
        unforced = options.format is None and not options.columns
        if options.format == known.name or (unforced and known.opening.match(text.head)):
            reading.report.saw(known.name)
            return known.read(text, reading)
    if _PYTHON_REPR.match(text.head):
        raise NoTweetsError("it holds Python's printed objects (repr), not JSON; write each with json.dumps")
    start, reader = json_values.opening_length(text.head), JsonReader(reading)
    if EVENT_STREAM.match(text.head):
        return reader.read_events(text.blocks)
    if start is None:
        shape: dialect.Shape | None
        try:
            shape = _posts_shape(text, check, options, may_guess=False)
        except NoTweetsError:
            if _DAMAGED_ARRAY.match(text.head) and not is_json_lines(text.head, options):
                return reader.read_document(json_values.Document(text.blocks))
            within_json = len(text.head) > 100_000 and b'":' in text.head.partition(b"\n")[0][100_000:]
            is_json = within_json or is_json_lines(text.head, options)
            shape = None if is_json else _posts_shape(text, check, options, may_guess=True)
        if shape:
            return _read_tables(Rows(text, shape, check, reading.by_columns).sections(), POSTS, reading)
    if pandas_json.opens(text.head):
        return reader.read_values(pandas_json.records(text.blocks))
    if start is None or is_json_lines(text.head, options):
        next(text.blocks)
        return reader.read_lines(chain([text.head[start:]], text.blocks))
    return reader.read_document(json_values.Document(text.blocks, start))


def _posts_shape(text: Text, check: Check, options: ReadOptions, may_guess: bool) -> dialect.Shape:
    text.hold_first_line()
    shape = dialect.find_header(text, check, may_guess)
    numbered = options.columns and all(name.isdecimal() for name in options.columns.values())
    if numbered and any(sign.isdigit() for sign in shape.names[int(options.columns.get("created_at", "1")) - 1]):
        # Columns given by number, and a first row with a time in it: there is no header.
        names = [str(number) for number in range(1, len(shape.names) + 1)]
        return dialect.Shape(shape.separator, names, shape.header_line - 1)
    return shape


def _follows_shape(text: Text, reading: Reading) -> dialect.Shape:
    try:
        return dialect.find_header(text, user_lists.follow_columns)
    except NoTweetsError:
        # A bare edge list, perhaps below comments, as SNAP and KONECT publish them.
        lines = dialect.head_lines(text)
        data = [line for line in lines if line.strip() and not line.startswith(("#", "%", "sep="))]
        separator = next((s for s in dialect.SEPARATORS if data and s in data[0]), " ")
        first, second = (dialect.split_line(line, separator) for line in [*data, "", ""][:2])
        if len(data) > 1 and max(len(first), len(second)) < 2:
            raise NoTweetsError("it has one column, and needs follower_id and followee_id") from None
        if not user_lists.is_bare_edge(first, second):
            raise
        reading.report.note("with no header, the first column was read as following the second")
        return dialect.Shape(separator, ["follower", "followee", *[""] * (len(first) - 2)], lines.index(data[0]))


def _read_parquet(stream: Stream, role: str, reading: Reading) -> Iterator[Record | Raw]:
    with stream.seekable_file() as file:
        try:
            table = pq.ParquetFile(file)
            yield from read_batches(table.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False), role, reading)
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            stream.damage = f"it is damaged or cut short ({str(error)[:200]})"


def read_batches(batches: Iterable[pa.RecordBatch], role: str, reading: Reading) -> Iterator[Record | Raw]:
    """Records from the rows of a Parquet file, a Delta table or a frame."""
    batches = (batch for batch in batches if batch.num_rows)
    first = next(batches, None)
    if first is None:
        raise NoTweetsError("it has no rows")
    names, batches = first.schema.names, chain([first], batches)
    if role == POSTS and not columnar.is_nested(first.schema):
        return _read_tables([(names, _blocks(batches))], role, reading)
    rows = chain.from_iterable(columnar.rows_of(batch.columns) for batch in batches)
    if role == POSTS:
        return JsonReader(reading).read_values(dict(zip(names, cells, strict=True)) for cells in rows)
    return _read_tables([(names, enumerate(rows, 1))], role, reading)


def _blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    start = 1
    for batch in batches:
        yield Block(np.arange(start, start + batch.num_rows), batch.columns)
        start += batch.num_rows
