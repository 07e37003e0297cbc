"""Records from JSON text: each is offered to the formats in turn, so that one file may mix them."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from spark_hashtags.ingest.files.lines import split_lines
from spark_hashtags.ingest.limits import NESTED_TOO_DEEP, RECORD_TOO_LARGE
from spark_hashtags.ingest.parse import json_values
from spark_hashtags.ingest.parse.formats import JSON_FORMATS, twitter_v1, twitter_v1_fast
from spark_hashtags.ingest.parse.formats.layout import JsonObject, at
from spark_hashtags.ingest.parse.tabular.rows import RowMapper
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import (
    BadRecordError,
    Fields,
    Notice,
    NoTweetsError,
    Post,
    RawPost,
    Reject,
    shown,
)

Found = Post | RawPost | Notice | Reject

_MONGO_TYPES = ("$oid", "$date", "$numberLong", "$numberInt", "$numberDouble", "$numberDecimal")
_MAX_SHAPES = 100  # sets of keys remembered for objects that are read as rows
_MAX_MISSES = 50  # records in a row that the fast path declines before it rests


class JsonReader:
    def __init__(self, reading: Reading, fast: bool = True):
        self._reading = reading
        forced = reading.options.format
        self._formats = [known for known in JSON_FORMATS if forced in (None, known.name)]
        self._fast = fast and twitter_v1.FORMAT in self._formats and not reading.options.keep
        self._tables: dict[tuple[str, ...], RowMapper | str] = {}

    def read_lines(self, blocks: Iterable[bytes]) -> Iterator[Found]:
        """One value a line."""
        read_tweet = twitter_v1_fast.read_tweet
        number = hits = misses = 0
        for number, line in enumerate(split_lines(blocks), 1):
            if line is None:
                yield Reject(number, RECORD_TOO_LARGE)
            elif self._fast and (hits or misses < _MAX_MISSES) and (post := read_tweet(line)):
                hits += 1
                yield post
            elif line:
                misses = (misses + 1) % 1000
                yield from self._read_line(number, line)
        self._reading.report.lines = number - 1
        if hits:
            self._reading.report.saw(twitter_v1.FORMAT.name)

    def read_document(self, document: json_values.Document) -> Iterator[Found]:
        for found in document:
            if isinstance(found, Reject):
                yield found
            elif self._fast and (post := twitter_v1_fast.read_tweet(found[1])):
                self._reading.report.saw(twitter_v1.FORMAT.name)
                yield post
            else:
                try:
                    yield from self.read_value(found[0], json_values.parse(found[1]))
                except BadRecordError as error:
                    yield Reject(found[0], str(error))
        self._reading.report.unread += document.unread

    def read_value(self, position: int, value: Any) -> Iterator[Found]:
        """A record, or a page or list of them."""
        found = self._read_record(position, value)
        items = value if isinstance(value, list) else None
        if isinstance(found[0], Reject) and isinstance(value, dict):
            pages = (known.unpack(value) for known in JSON_FORMATS)
            items = next((page for page in pages if page is not None), None)
        if items is None:
            yield from found
        for item, record in enumerate(items or (), 1):
            yield from self._read_record(position, record, item)

    def _read_line(self, number: int, line: bytes) -> Iterator[Found]:
        if len(line) < 1000 and json_values.FRAMING.fullmatch(line):
            return
        line = line.removeprefix(codecs.BOM_UTF8).strip(b", \t\r")
        try:
            value = json_values.parse(line)
        except BadRecordError as error:
            # Several values, or the first or last line of an array.
            several = "extra data" in str(error) or line.startswith(b"[{")
            if several and str(error) != NESTED_TOO_DEEP:
                yield from self.read_document(json_values.Document([line + b"]"], line=number))
            elif line:
                yield Reject(number, str(error))
        else:
            yield from self.read_value(number, value)

    def _read_record(self, position: int, record: Any, item: int | None = None) -> list[Found]:
        place = f"item {item}: " if item else ""
        if not isinstance(record, dict):
            return [Reject(position, f"{place}expected an object, found {shown(record)}")]
        try:
            found = self._recognise(_without_mongo_types(record) if "_id" in record else record)
        except BadRecordError as error:
            return [Reject(position, f"{place}{error}", recognised=True)]
        except RecursionError:
            return [Reject(position, f"{place}{NESTED_TOO_DEEP}")]
        except NoTweetsError as error:
            return [Reject(position, f"{place}not a post of a known format: {error}")]
        if isinstance(found, Notice):
            return [found]
        return [RawPost(position, fields, item) for fields in (found if isinstance(found, list) else [found])]

    def _recognise(self, record: JsonObject) -> Fields | list[Fields] | Notice:
        for known in self._formats:
            if (found := known.read(record, self._reading)) is not None:
                self._reading.report.saw(known.name)
                if self._reading.options.keep and not isinstance(found, Notice):
                    (found[0] if isinstance(found, list) else found)["extra"] = self._reading.extra(partial(at, record))
                return found
        return self._read_as_row(record)

    def _read_as_row(self, record: JsonObject) -> Fields | Notice:
        """Any other object is a row, whose columns are its keys and those one level down."""
        row: JsonObject = {}
        for name, value in record.items():
            if isinstance(value, dict):
                row |= {f"{name}.{inner}": cell for inner, cell in value.items()}
            else:
                row[name] = value
        names, cells = tuple(row), list(row.values())
        if names not in self._tables:
            if len(self._tables) == _MAX_SHAPES:
                self._tables.clear()
            try:
                self._tables[names] = RowMapper(names, [cells], self._reading)
            except NoTweetsError as error:
                self._tables[names] = str(error)
        table = self._tables[names]
        if isinstance(table, str):
            raise NoTweetsError(table)
        self._reading.report.saw(table.format.name)
        return table.fields(cells)


def _without_mongo_types(value: Any) -> Any:
    """mongoexport wraps long numbers and dates, as in {"$date": {"$numberLong": "1710406800000"}}."""
    if isinstance(value, list):
        return list(map(_without_mongo_types, value))
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (wrapper := next(iter(value))) in _MONGO_TYPES:
        return _without_mongo_types(value[wrapper])
    return {key: _without_mongo_types(inner) for key, inner in value.items()}
