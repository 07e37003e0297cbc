"""JSON objects of no known format, read as the rows of a table whose columns are their paths."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress, islice
from typing import Any, NamedTuple, TypeVar

from spark_hashtags.ingest.parse.formats.layout import JsonObject
from spark_hashtags.ingest.parse.tabular.columns import AUTHOR_FIELDS
from spark_hashtags.ingest.parse.tabular.guesses import may_matter
from spark_hashtags.ingest.parse.tabular.names import count_known
from spark_hashtags.ingest.parse.tabular.rows import SAMPLE_ROWS, RowMapper
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import NoTweetsError, RawPost, Reject

T = TypeVar("T")
_DEEPEST, _MOST_COLUMNS, _MOST_TABLES = 5, 2_000, 8


class JsonRow(NamedTuple):
    position: int
    cells: JsonObject
    item: int | None = None


def flattened(record: JsonObject, prefix: str = "", depth: int = 1) -> JsonObject:
    cells: JsonObject = {}
    for name, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            cells |= flattened(value, f"{prefix}{name}.", depth + 1)
        else:
            cells[f"{prefix}{name}"] = value
    return cells


class JsonTables:
    """Objects leave out what they lack, so the columns are found from many at once. A file may mix a few kinds."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._tables: list[RowMapper] = []
        self._seen: set[str] = set()

    def read(self, found: Iterable[T | JsonRow]) -> Iterator[T | RawPost | Reject]:
        """The records in their order, with each row as a raw post or a reject."""
        found = iter(found)
        for first in found:
            if not isinstance(first, JsonRow):
                yield first
                continue
            records = [first, *islice(found, SAMPLE_ROWS - 1)]
            refusal = self._learn([record for record in records if isinstance(record, JsonRow)])
            for record in records:
                yield self._read_row(record, refusal) if isinstance(record, JsonRow) else record

    def _learn(self, rows: list[JsonRow]) -> NoTweetsError | None:
        """Find tables for these rows. Returns why some have none."""
        unseen = {name for row in rows for name in row.cells.keys() - self._seen}
        self._seen |= unseen if len(self._seen) < _MOST_COLUMNS else set()
        if any(count_known([name]) or may_matter(name) for name in unseen) or (unseen and self._reading.options.keep):
            self._tables = [self._widened(table, rows) for table in self._tables]
        refusal = None
        for _ in range(_MOST_TABLES):
            if not (rows := [row for row in rows if not self._table_of(row)]):
                break
            alike = [_are_alike(row.cells, rows[0].cells) for row in rows]
            try:
                table = self._new_table(list(compress(rows, alike)))
            except NoTweetsError as error:
                refusal = refusal or error
            else:
                self._tables = [*self._tables[1 - _MOST_TABLES :], table]
                alike = [_fits(table, row) or row is rows[0] for row in rows]
            rows = [row for row, is_tried in zip(rows, alike, strict=True) if not is_tried]
        return refusal

    def _new_table(self, rows: list[JsonRow], known: Iterable[str] = ()) -> RowMapper:
        names = list(dict.fromkeys([*known, *(name for row in rows for name in row.cells)]))[:_MOST_COLUMNS]
        table = RowMapper(names, [list(map(row.cells.get, names)) for row in rows], self._reading)
        if not any(_columns(table) == _columns(other) for other in self._tables):
            table.announce()
        self._reading.report.saw(table.format.name)
        return table

    def _widened(self, table: RowMapper, rows: list[JsonRow]) -> RowMapper:
        """The table with the columns that these rows add, if its earlier columns keep their meaning."""
        try:
            wider = self._new_table([row for row in rows if _fits(table, row)], table.names)
        except NoTweetsError:
            return table
        return wider if _columns(table).items() <= _columns(wider).items() else table

    def _table_of(self, row: JsonRow) -> RowMapper | None:
        return next((table for table in self._tables if _fits(table, row)), None)

    def _read_row(self, row: JsonRow, refusal: NoTweetsError | None) -> RawPost | Reject:
        if table := self._table_of(row):
            cells: list[Any] = list(map(row.cells.get, table.names))
            return table.raw_post(row.position, cells, row.item)
        place = f"item {row.item}: " if row.item else ""
        cause = refusal or "it lacks the time, the author or the text that the others have"
        return Reject(
            row.position, f"{place}not a post of a known format: {cause}", flags=refusal.flags if refusal else ()
        )


def _columns(table: RowMapper) -> dict[str, str]:
    return {field: table.names[place] for field, place in table.places.items()}


def _fits(table: RowMapper, row: JsonRow) -> bool:
    """Whether the row has the table's time and author. If it lacks the text, it must have no other that may be it."""

    def has(*fields: str) -> bool:
        names = [table.names[table.places[field]] for field in fields if field in table.places]
        return not names or any(name in row.cells for name in names)

    if not (has("created_at") and has(*AUTHOR_FIELDS, "name", "permalink")):
        return False
    return has("text", "other_text") or not any(map(may_matter, row.cells.keys() - set(table.names)))


def _are_alike(cells: JsonObject, others: JsonObject) -> bool:
    """Whether two objects share at least half of the top-level keys of the smaller."""
    own, other = ({name.partition(".")[0] for name in one} for one in (cells, others))
    return 2 * len(own & other) >= min(len(own), len(other)) and bool(own & other or own == other)
