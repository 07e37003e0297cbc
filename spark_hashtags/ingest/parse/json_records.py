"""Records from JSON text: each is offered to the formats in turn, so that one file may mix them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from spark_hashtags.ingest.files.lines import split_lines
from spark_hashtags.ingest.limits import NESTED_TOO_DEEP, RECORD_TOO_LARGE
from spark_hashtags.ingest.parse import json_values, wrappers
from spark_hashtags.ingest.parse.formats import JSON_FORMATS, gaps, twitter_v1, twitter_v1_fast
from spark_hashtags.ingest.parse.formats.layout import JsonObject, at
from spark_hashtags.ingest.parse.json_rows import JsonRow, JsonTables, flattened
from spark_hashtags.ingest.parse.tabular.names import names_a_post
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import UNDECODABLE, BadRecordError, Fields, Notice, Post, RawPost, Reject, shown

Found = Post | RawPost | Notice | Reject

EVENT_STREAM = re.compile(rb"(?:\s*:[^\n]*\n)*+\s*event: ?[\w.]+\r?\ndata:")  # server-sent events
_MAX_MISSES = 50  # records in a row that the fast path declines before it rests
_MAX_PAGE_DEPTH = 2  # a list of pages of records


class JsonReader:
    def __init__(self, reading: Reading, fast: bool = True):
        self._reading = reading
        forced = reading.options.format
        self._formats = [known for known in JSON_FORMATS if forced in (None, known.name) or known is gaps.FORMAT]
        self._fast = fast and twitter_v1.FORMAT in self._formats and not reading.options.keep
        self._tables = JsonTables(reading)

    def read_lines(self, blocks: Iterable[bytes]) -> Iterator[Found]:
        """One value a line."""
        return self._tables.read(self._lines(blocks))

    def read_document(self, document: json_values.Document) -> Iterator[Found]:
        return self._tables.read(self._document(document))

    def read_values(self, values: Iterable[Any]) -> Iterator[Found]:
        return self._tables.read(found for numbered in enumerate(values, 1) for found in self._value(*numbered))

    def read_events(self, blocks: Iterable[bytes]) -> Iterator[Found]:
        """Server-sent events, each read as the WebSocket frame that says the same."""
        return self._tables.read(self._events(blocks))

    def _lines(self, blocks: Iterable[bytes]) -> Iterator[Found | JsonRow]:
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
                yield from self._line(number, line)
        self._reading.report.lines = number - 1
        if hits:
            self._reading.report.saw(twitter_v1.FORMAT.name)

    def _document(self, document: json_values.Document) -> Iterator[Found | JsonRow]:
        for found in document:
            if isinstance(found, Reject):
                yield found
            elif self._fast and (post := twitter_v1_fast.read_tweet(found[1])):
                self._reading.report.saw(twitter_v1.FORMAT.name)
                yield post
            else:
                try:
                    yield from self._value(found[0], json_values.parse(found[1]))
                except BadRecordError as error:
                    yield Reject(found[0], str(error))
        self._reading.report.unread += document.unread

    def _events(self, blocks: Iterable[bytes]) -> Iterator[Found | JsonRow]:
        event = b""
        for number, line in enumerate(split_lines(blocks), 1):
            field, _, value = (line or b"").partition(b":")
            if line is None:
                yield Reject(number, RECORD_TOO_LARGE)
            elif field == b"event":
                event = value.strip()
            elif field == b"data":
                try:
                    yield from self._value(number, {"event": event.decode(), "payload": value.strip().decode()})
                except UnicodeDecodeError:
                    yield Reject(number, UNDECODABLE)
            elif field.strip() not in (b"", b"id", b"retry"):
                yield Reject(number, "it is no line of an event")

    def _line(self, number: int, line: bytes) -> Iterator[Found | JsonRow]:
        if len(line) < 1000 and json_values.FRAMING.fullmatch(line):
            return
        line = line.removeprefix(codecs.BOM_UTF8).strip(b", \t\r")
        try:
            value = json_values.parse(line)
        except BadRecordError as error:
            # Several values, or the first or last line of an array.
            several = "extra data" in str(error) or line.startswith(b"[{")
            if several and str(error) != NESTED_TOO_DEEP:
                yield from self._document(json_values.Document([line + b"]"], line=number))
            elif line:
                yield Reject(number, str(error))
        else:
            yield from self._value(number, value)

    def _value(self, position: int, value: Any, item: int | None = None, depth: int = 0) -> Iterator[Found | JsonRow]:
        """A record, or a page or list of them."""
        place = f"item {item}: " if item else ""
        try:
            value = wrappers.unwrapped(value) if isinstance(value, dict) else value
            found = self._recognise(value) if isinstance(value, dict) else None
        except BadRecordError as error:
            yield Reject(position, f"{place}{error}", recognised=True)
            return
        except RecursionError:
            yield Reject(position, f"{place}{NESTED_TOO_DEEP}")
            return
        if isinstance(found, Notice):
            yield found
        elif found is not None:
            yield from (RawPost(position, fields, item) for fields in (found if isinstance(found, list) else [found]))
        elif depth < _MAX_PAGE_DEPTH and (items := _items(value)) is not None:
            for number, record in enumerate(items, 1):
                yield from self._value(position, record, number, depth + 1)
        elif isinstance(value, dict):
            yield JsonRow(position, flattened(value), item)
        else:
            yield Reject(position, f"{place}expected an object, found {shown(value)}")

    def _recognise(self, record: JsonObject) -> Fields | list[Fields] | Notice | None:
        for known in self._formats:
            if (found := known.read(record, self._reading)) is not None:
                self._reading.report.saw(known.name)
                if self._reading.options.keep and not isinstance(found, Notice):
                    (found[0] if isinstance(found, list) else found)["extra"] = self._reading.extra(partial(at, record))
                return found
        return None


def _items(value: object) -> list[Any] | None:
    """The records of a list or a page. A post may have such a list too, as of its comments, and is no page."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    pages = (unpack(value) for unpack in (wrappers.items_of, *(known.unpack for known in JSON_FORMATS)))
    items = next((page for page in pages if page is not None), None)
    return None if items is None or names_a_post(value) else items
