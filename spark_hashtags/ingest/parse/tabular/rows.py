"""From a table's rows to the fields of posts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from spark_hashtags.common.text_rules import clean_text, find_hashtags, find_links
from spark_hashtags.ingest.normalise import ids, permalinks, times
from spark_hashtags.ingest.normalise.text_repairs import repaired
from spark_hashtags.ingest.parse.tabular.columnar import rows_of
from spark_hashtags.ingest.parse.tabular.columns import (
    AUTHOR_FIELDS,
    FLAGS,
    KINDS,
    NO,
    PERMISSIONS,
    YES,
    Sample,
    describe,
    settle_columns,
)
from spark_hashtags.ingest.parse.tabular.names import key
from spark_hashtags.ingest.parse.tabular.tools import WEIBO_TOPIC, extra_columns, tool_of
from spark_hashtags.ingest.reading import Reading, add_distinct
from spark_hashtags.ingest.records import BadRecordError, Fields, Notice, RawPost, Reject, Row

_SAMPLE_ROWS = 200
_ROW_NUMBER_DIGITS = 7  # tweet ids had eight by March 2007
_PRINTED_ID = re.compile(r"""["']id["']: ["']?(\d+)""")
_PRINTED_NAME = re.compile(r"""["'](?:username|screen_name)["']: ["'](\w+)""")
_HANDLE = re.compile(r"@?[A-Za-z0-9_.@-]*|https?://.*")
_CHINESE = re.compile("[\u4e00-\u9fff]")
_VERSIONS_OF_TEXT = {"extendedtweetfulltext", "fulltext", "text"}


class RowMapper:
    """Turns a table's rows into fields. `sample` shows what its columns really hold."""

    def __init__(self, names: Sequence[str], sample: Sample, reading: Reading):
        options, self._reading = reading.options, reading
        self.format = tool_of(names, options)
        places = settle_columns(names, sample, options)
        self._name_column = next((field for field in ("user_name", "user", "name") if field in places), None)
        if "user_id" in places or not self._has_display_names(names, places, sample):
            places.pop("user_created", None)
        self._extra = {name: place for name in options.keep for place, one in enumerate(names) if key(one) == key(name)}
        tool_columns = extra_columns(names, self.format)
        self._places = list((places | tool_columns).items())
        self._states_replies = "is_reply" in places or any(field.startswith("reply_") for field in places)
        self._longer_text = "other_text" in places and key(names[places["other_text"]]) in _VERSIONS_OF_TEXT
        # A column called just `id` is often the row's number, which another file would repeat.
        trusts_ids = "post_id" in options.columns or options.default_time  # drafts are never merged
        self._bare_id = "post_id" in places and key(names[places["post_id"]]) == "id" and not trusts_ids
        kept = {f"extra[{name}]": place for name, place in self._extra.items()}
        add_distinct(reading.report.layouts, describe(names, places | kept, tool_columns.values()))
        if "created_at" not in places and not options.default_time:
            reading.report.note("it has no column of times, so they were taken from the tweet ids")
        self._check_texts([row[places["text"]] for row in sample] if "text" in places else [])

    def _has_display_names(self, names: Sequence[str], places: dict[str, int], sample: Sample) -> bool:
        if self._name_column is None:
            return False
        is_kaggle = {"username", "usercreated", "userfavourites"} <= set(map(key, names))  # from tweepy's `user.name`
        return is_kaggle or any(_is_display_name(row[places[self._name_column]]) for row in sample)

    def _check_texts(self, texts: list[Any]) -> None:
        topics = (topic for text in texts if isinstance(text, str) for topic in WEIBO_TOPIC.findall(text))
        if self.format.name == "table" and 4 * sum(bool(_CHINESE.search(topic)) for topic in topics) > len(texts):
            self._reading.report.note("it writes topics as #topic#, which X's rules do not read; give --format weibo")

    def fields(self, cells: Sequence[Any]) -> Fields:
        fields = {field: cells[place] for field, place in self._places}
        self._identify(fields)
        if (default := self._reading.options.default_time) and _is_missing(fields.get("created_at")):
            fields["created_at"] = default
        _set_time(fields)
        self._set_content(fields)
        _set_flags(fields)
        fields["states_replies"] = self._states_replies
        if self._extra:
            fields["extra"] = self._reading.extra(
                lambda name: cells[self._extra[name]] if name in self._extra else None
            )
        if self.format.adjust:
            self.format.adjust(fields)
        return fields

    def _identify(self, fields: Fields) -> None:
        """Settle the author and the post's id."""
        note, name = self._reading.report.note, fields.get(self._name_column or "")
        if "user" in fields:
            fields |= _user_fields(fields["user"]) | fields
        elif "name" in fields:
            fields["user_name"] = name
        if self._bare_id and len(str(fields["post_id"])) <= _ROW_NUMBER_DIGITS + 2:
            number = ids.id_or_none(fields["post_id"]) or ""
            if number.isdigit() and len(number) <= _ROW_NUMBER_DIGITS:
                fields["post_id"] = None
                fields["row_number"] = number
                note("short numbers in the column id were taken for row numbers; --column post_id=id keeps them")
        if "permalink" in fields:
            stated = {field: fields[field] for field in (*AUTHOR_FIELDS, "post_id") if fields.get(field)}
            fields |= {"user_name": None} | permalinks.read(fields["permalink"]) | stated
            fields |= ids.from_at_uri(fields["permalink"])
        if opened := re.findall(r"\d+", str(fields.get("user_created") or "")):
            fields["user_id"] = "opened:" + "-".join(opened)
            note("its names are display names, so accounts were told apart by when they were opened")
        elif not fields.get("user_id") and _is_display_name(name):
            note(
                "its authors look like display names, which people share and change; "
                "if a column has ids or handles, name it with --column user_id=NAME or user_name=NAME"
            )

    def _set_content(self, fields: Fields) -> None:
        text, other = fields.get("text", ""), fields.get("other_text")
        # `full_text` is often filled only where `text` is cut, and Apify has it the other way round.
        if other and (_is_missing(text) or (self._longer_text and len(str(other)) > len(str(text)))):
            text = other
        if _is_missing(text) and text != "-":
            text = ""
        fields["text"] = text = repaired(text) if isinstance(text, str) else text
        if "original_text" in fields:
            original = fields.pop("original_text")
            if not _is_missing(original):
                fields["original_text"] = repaired(original) if isinstance(original, str) else original
        if "hashtags" in fields:
            written = find_hashtags(clean_text(text)) if isinstance(text, str) else []
            cell = fields["hashtag_cell"] = fields["hashtags"]
            fields["hashtags"] = written + _listed_hashtags(cell)
        if "links" in fields:
            fields["links"] = find_links(re.sub(r"""[|'"]|[,;](?=\s*http)""", " ", str(fields["links"]))) or None
        if isinstance(fields.get("language"), list):
            fields["language"] = next(iter(fields["language"]), None)


def _is_missing(cell: object) -> bool:
    return cell is None or str(cell).strip() in ids.MISSING


def _is_display_name(cell: object) -> bool:
    return isinstance(cell, str) and not _HANDLE.fullmatch(cell.strip()) and not cell.startswith(("{", "did:"))


def _user_fields(cell: object) -> Fields:
    """A column that holds ids, handles, or whole user objects as pandas prints them."""
    if isinstance(cell, str) and cell.startswith("{"):
        user_id, name = _PRINTED_ID.search(cell), _PRINTED_NAME.search(cell)
        return {"user_id": user_id and user_id[1], "user_name": name and name[1]}
    return {"user_id" if ids.looks_numeric(cell) or ids.is_did(cell) else "user_name": cell}


def _set_time(fields: Fields) -> None:
    if "created_at" not in fields:
        instant = ids.time_in_id(ids.id_or_none(fields.get("post_id")))
        fields["created_at"] = instant and instant // times.SECOND  # to the second, as Twitter states times
    if "clock" in fields:
        fields["created_at"] = f"{fields['created_at']} {fields['clock']}"
    if "zone" in fields:  # or it is the author's profile setting, such as "Quito"
        zone = str(fields["zone"]).strip()
        fields["zone"] = zone if times.is_zone(zone) else None


def _set_flags(fields: Fields) -> None:
    is_refused = any(str(fields.get(flag)).strip().lower() in NO for flag in PERMISSIONS)
    for flag in FLAGS:
        if flag in fields:
            fields[flag] = str(fields[flag]).strip().lower() in YES
    if is_refused:
        fields["opted_out"] = True
    if "kind" in fields and (kind := KINDS.get(key(str(fields["kind"])[:30]))):
        fields[f"is_{kind}"] = True


def _listed_hashtags(cell: object) -> list[Any]:
    """The tags of a cell such as `a b`, `#a, #b`, `['a', 'b']` or `[{"text": "a"}]`."""
    if isinstance(cell, list):
        return [tag.get("text") or tag.get("tag") if type(tag) is dict else tag for tag in cell]
    if not isinstance(cell, str) or cell.strip() in ids.MISSING:
        return []
    if "{" in cell:
        return re.findall(r"""["'](?:text|tag)["']: *u?["']([^"']+)""", cell)
    words = re.split(r"""(?:^c\(|\bu(?=')|[\s,;|#'"\[\]()])+""", cell)
    return find_hashtags(" #".join(["", *(word for word in words if "\\" not in word)]))


def read_rows(
    names: Sequence[str], rows: Iterable[Row | Reject], reading: Reading, named: bool = True
) -> Iterator[RawPost | Notice | Reject]:
    rows = iter(rows)
    first = list(islice(rows, _SAMPLE_ROWS))
    sample = [row[1] for row in first if not isinstance(row, Reject)]
    if reading.sample:
        sample = [cells for batch in reading.sample.to_batches() for cells in rows_of(batch)][:_SAMPLE_ROWS]
    table = RowMapper(names, sample, reading)
    if named:
        reading.report.saw(table.format.name)
    for row in chain(first, rows):
        if isinstance(row, Reject):
            yield row._replace(recognised=True)
            continue
        try:
            found = table.fields(row[1])
        except BadRecordError as error:
            yield Reject(row[0], str(error), recognised=True)
        else:
            yield RawPost(row[0], found)
