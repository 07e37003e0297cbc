"""Telling what a plain file holds, and handing it to the reader for that."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from spark_hashtags.ingest import delimited, json_values
from spark_hashtags.ingest.containers import Stream
from spark_hashtags.ingest.formats import JSON_FORMATS, TEXT_FORMATS, tables, user_lists
from spark_hashtags.ingest.json_records import JsonReader
from spark_hashtags.ingest.lines import Text
from spark_hashtags.ingest.reading import Reading, ReadOptions
from spark_hashtags.ingest.records import (
    UNDECODABLE,
    Draft,
    NoTweetsError,
    Record,
)

POSTS, FOLLOWS, USERS = "posts", "follows", "users"  # a file's role
_PARQUET_BATCH_ROWS = 4096


def read_content(stream: Stream, role: str, reading: Reading) -> Iterator[Record | Draft]:
    """Raises `NoTweetsError`, now or on iteration, if the stream holds nothing for its role."""
    if stream.refusal:
        raise NoTweetsError(stream.refusal)
    if stream.head.startswith(b"PAR1"):
        return _read_parquet(stream, role, reading)
    text = Text(stream, reading.options.encoding)
    if not text.head.strip():
        raise NoTweetsError(stream.damage or "it is empty")
    if text.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise NoTweetsError(f"{UNDECODABLE} utf-16")
    if text.head[:1000].count(0) > 3 and json_values.opening_length(text.head) is None:
        raise NoTweetsError("it is not text, or it needs --encoding")
    if role == FOLLOWS:
        return _read_follows(text, reading)
    if role == USERS:
        shape = delimited.find_header(text, user_lists.user_columns)
        return user_lists.read_users(shape.names, delimited.rows(text, shape), reading.report)
    return _read_posts(text, reading)


def is_json_lines(head: bytes, options: ReadOptions) -> bool:
    known = [json.name for json in JSON_FORMATS]
    forced_text = options.format in [text.name for text in TEXT_FORMATS]
    opens = json_values.opening_length(head) is not None
    # A file may begin within a record, as the parts that `split` makes do.
    likely = opens or options.format in known or b'\n{"' in head
    return likely and not forced_text and json_values.has_record_lines(head)


def _read_posts(text: Text, reading: Reading) -> Iterator[Record | Draft]:
    options = reading.options
    for known in TEXT_FORMATS:
        unforced = options.format is None and not options.columns
        if options.format == known.name or (unforced and known.opening.match(text.head)):
            reading.report.saw(known.name)
            return known.read(text, reading)
    start = json_values.opening_length(text.head)
    if start is None:
        try:
            shape = _find_shape(text, options)
            return tables.read_rows(shape.names, delimited.rows(text, shape), reading)
        except NoTweetsError:
            one_long_line = len(text.head) > 100_000 and b"\n" not in text.head
            if not one_long_line and not is_json_lines(text.head, options):
                raise
    if start is None or is_json_lines(text.head, options):
        return JsonReader(reading).read_lines(chain([text.head[start:]], _rest(text)))
    return JsonReader(reading).read_document(json_values.Document(text.blocks, start))


def _rest(text: Text) -> Iterator[bytes]:
    next(text.blocks)
    return text.blocks


def _find_shape(text: Text, options: ReadOptions) -> delimited.Shape:
    shape = delimited.find_header(text, lambda names: tables.find_columns(names, options))
    numbered = options.columns and all(name.isdecimal() for name in options.columns.values())
    if numbered and any(character.isdigit() for character in shape.names[_time_place(options)]):
        # Columns given by number, and a first row with a time in it: there is no header.
        names = [str(number) for number in range(1, len(shape.names) + 1)]
        return delimited.Shape(shape.separator, names, shape.header_line - 1)
    return shape


def _time_place(options: ReadOptions) -> int:
    return int(options.columns.get("created_at", "1")) - 1


def _read_follows(text: Text, reading: Reading) -> Iterator[Record]:
    try:
        shape = delimited.find_header(text, user_lists.follow_columns)
    except NoTweetsError:
        # A bare edge list, perhaps below comments, as SNAP and KONECT publish them.
        lines = delimited.head_lines(text)
        data = [line for line in lines if line.strip() and not line.startswith(("#", "%", "sep="))]
        separator = next((s for s in delimited.SEPARATORS if data and s in data[0]), " ")
        first, second = (delimited.split_line(line, separator) for line in [*data, "", ""][:2])
        if len(data) > 1 and max(len(first), len(second)) < 2:
            raise NoTweetsError("it has one column, and needs follower_id and followee_id") from None
        if not user_lists.is_bare_edge(first, second):
            raise
        reading.report.note("with no header, the first column was read as following the second")
        names = ["follower", "followee", *[""] * (len(first) - 2)]
        shape = delimited.Shape(separator, names, lines.index(data[0]))
    columns = user_lists.follow_columns(shape.names)
    return user_lists.read_follows(columns, delimited.rows(text, shape))


def _read_parquet(stream: Stream, role: str, reading: Reading) -> Iterator[Record | Draft]:
    with stream.seekable_file() as file:
        try:
            table = pq.ParquetFile(file)
            wanted = wanted_columns(table.schema_arrow, role, reading.options)
            batches = table.iter_batches(_PARQUET_BATCH_ROWS, columns=wanted, use_threads=False)
            yield from read_batches(batches, role, reading)
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            stream.damage = f"it is damaged or cut short ({str(error)[:200]})"


def wanted_columns(schema: pa.Schema, role: str, options: ReadOptions) -> list[str] | None:
    """The columns worth reading from a columnar table; None for all."""
    if role != POSTS or _is_nested(schema) or any(map(str.isdecimal, options.columns.values())):
        return None
    found = tables.find_columns(schema.names, options)
    known, extras = tables.extra_columns(schema.names, options)
    if known.signature:
        return None
    return [schema.names[p] for p in sorted({*chain(*found.values()), *extras.values()})]


def read_batches(batches: Iterable[pa.RecordBatch], role: str, reading: Reading) -> Iterator[Record | Draft]:
    """Records from the rows of a Parquet file or a Delta table."""
    batches = iter(batches)
    first = next(batches, None)
    if first is None:
        raise NoTweetsError("it has no rows")
    names, batches = first.schema.names, chain([first], batches)
    rows: Iterator[Any] = enumerate(chain.from_iterable(map(_rows, batches)), 1)
    if role == FOLLOWS:
        yield from user_lists.read_follows(user_lists.follow_columns(names), rows)
    elif role == USERS:
        yield from user_lists.read_users(names, rows, reading.report)
    elif _is_nested(first.schema):  # JSON that was stored with its structure
        reader = JsonReader(reading)
        for number, cells in rows:
            yield from reader.read_value(number, dict(zip(names, cells, strict=True)))
    else:
        yield from tables.read_rows(names, rows, reading)


def _is_nested(schema: pa.Schema) -> bool:
    return any(map(pa.types.is_struct, schema.types))


def _rows(batch: pa.RecordBatch) -> Iterator[Sequence[Any]]:
    return zip(*(_values(column) for column in batch.columns), strict=True)


def _values(column: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        # As text, since Python's datetime holds neither nanoseconds nor every year.
        zone = "UTC" if column.type.tz else None
        column = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.string())
    elif pa.types.is_binary(column.type):
        column = column.cast(pa.string())
    values: list[Any] = column.to_pylist()
    return values
