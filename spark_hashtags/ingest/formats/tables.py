"""Posts from any table: which column is which, and the quirks of the tools that write them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from spark_hashtags.common.text_rules import clean_text, find_hashtags
from spark_hashtags.ingest import ids, json_values, times
from spark_hashtags.ingest.formats.columns import USUAL_NAMES, key, keys
from spark_hashtags.ingest.formats.twitter_v1 import LAYOUT as V1_LAYOUT
from spark_hashtags.ingest.reading import Reading, ReadOptions
from spark_hashtags.ingest.records import (
    BadRecordError,
    Draft,
    Fields,
    NoTweetsError,
    Reject,
    shown,
)

Row = tuple[int, Sequence[Any]]  # position and cells

_SAMPLE_ROWS = 200
_ROW_NUMBER_DIGITS = 7  # tweet ids had eight by March 2007
_PRINTED_ID = re.compile(r"""["']id["']: ["']?(\d+)""")
_PRINTED_NAME = re.compile(r"""["'](?:username|screen_name)["']: ["'](\w+)""")
_NEEDED = {
    "created_at": ("created_at",),
    "user_name": ("user_id", "user_name", "user", "name"),
    "text": ("text", "hashtags"),
}


@dataclass(frozen=True)
class TableFormat:
    name: str
    signature: str = ""  # columns that together only this tool writes
    extras: str = ""  # further columns that `adjust` finds among the fields, by key
    adjust: Callable[[Fields], None] | None = None


def _json_cell(cell: object) -> Any:
    try:
        return json_values.parse(cell.encode()) if isinstance(cell, str) and cell else None
    except BadRecordError:
        return None


def _adjust_tags(fields: Fields) -> None:
    fields |= V1_LAYOUT.extract({"entities": _json_cell(fields.get("entitiesstr"))})


def _adjust_twarc(fields: Fields) -> None:
    kind = "repost" if fields.get("tweettype") == "retweet" else "quote"
    fields[f"{kind}_post_id"] = fields.get("retweetorquoteid")
    fields[f"{kind}_user_id"] = fields.get("retweetorquoteuserid")
    fields[f"{kind}_user_name"] = fields.get("retweetorquotescreenname")


def _adjust_twarc_csv(fields: Fields) -> None:
    if isinstance(fields.get("text"), str):
        fields["text"] = fields["text"].replace("\\n", "\n")
    mentioned = _json_cell(fields.get("entitiesmentions"))
    if isinstance(mentioned, list) and all(isinstance(user, dict) for user in mentioned):
        fields["mention_ids"] = [user.get("id") for user in mentioned]
        fields["mention_names"] = [user.get("username") for user in mentioned]


def _adjust_rtweet(fields: Fields) -> None:
    names = str(fields.get("mentionsscreenname") or "")
    if names not in ids.MISSING:
        fields["mention_names"] = names.split()
        fields["mention_ids"] = str(fields.get("mentionsuserid") or "").split()


TABLE_FORMATS = (
    TableFormat("tags", "id_str from_user entities_str", "entities_str", _adjust_tags),
    TableFormat(
        "twarc",
        "tweet_type retweet_or_quote_id",
        "tweet_type retweet_or_quote_id retweet_or_quote_user_id retweet_or_quote_screen_name",
        _adjust_twarc,
    ),
    TableFormat("twarc-csv", "author.username author_id", "entities.mentions", _adjust_twarc_csv),
    TableFormat(
        "rtweet",
        "status_id screen_name is_retweet",
        "mentions_screen_name mentions_user_id",
        _adjust_rtweet,
    ),
    TableFormat("twint", "tweet username conversation_id cashtags"),
    TableFormat("twitteR", "screenName replyToSN created"),
    TableFormat("table"),
)


def find_columns(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    """The candidate columns of each field. Raises `NoTweetsError` if they make no post."""
    places = {key(name): place for place, name in reversed(list(enumerate(names)))}
    chosen = {}
    for field, name in options.columns.items():
        if key(name) in places:
            chosen[field] = [places[key(name)]]
        elif name.isdecimal() and 1 <= int(name) <= len(names):
            chosen[field] = [int(name) - 1]
        else:
            raise NoTweetsError(f"it has no column {shown(name)}; {_listed(names)}")
    taken = {place for (place,) in chosen.values()}
    author = _NEEDED["user_name"]
    for field, usual in USUAL_NAMES.items():
        found = [places[name] for name in usual if name in places and places[name] not in taken]
        superfluous = field in ("user", "name") and (options.columns if field == "user" else chosen).keys() & author
        if found and field not in chosen and not superfluous:
            chosen[field] = found
    if missing := [field for field, any_of in _NEEDED.items() if not chosen.keys() & any_of]:
        flags = " ".join(f"--column {field}=NAME" for field in missing)
        raise NoTweetsError(f"it needs {flags} to be read as posts; {_listed(names)}")
    return chosen


def _listed(names: Sequence[str]) -> str:
    return "its columns are " + ", ".join(map(shown, names[:20])) + ", ..." * (len(names) > 20)


def extra_columns(names: Sequence[str], options: ReadOptions) -> tuple[TableFormat, dict[str, int]]:
    """The tool that wrote the table, and where its own columns are."""
    places = {key(name): place for place, name in enumerate(names)}
    forced = [known for known in TABLE_FORMATS if known.name == options.format]
    known = (forced or [f for f in TABLE_FORMATS if places.keys() >= set(keys(f.signature))])[0]
    return known, {name: places[name] for name in keys(known.extras) if name in places}


class RowMapper:
    """Turns a table's rows into fields. `sample` shows what its columns really hold."""

    def __init__(
        self,
        names: Sequence[str],
        sample: Sequence[Sequence[Any]],
        reading: Reading,
        sampled: bool = True,  # False if `sample` is a single row of many
    ):
        candidates = find_columns(names, reading.options)
        self.format, extras = extra_columns(names, reading.options)
        places = {field: found[0] for field, found in candidates.items()} | extras
        places |= _time_columns(candidates["created_at"], sample)
        self._places = list(places.items())
        self._other_texts = candidates.get("text", [])[1:2]
        self._report = reading.report
        self._states_replies = any(field.startswith("reply_") for field in places)
        # A column called just `id` is often the row's number, which another file would repeat.
        self._bare_id = "post_id" in places and key(names[places["post_id"]]) == "id"
        self._bare_id &= "post_id" not in reading.options.columns
        # What has rounded one column of ids has rounded them all.
        numbers = [place for field, place in places.items() if field.endswith(("_id", "user"))]
        self._zero_filled = sampled and ids.zero_filled(r[p] for r in sample for p in numbers)

    def fields(self, cells: Sequence[Any]) -> Fields:
        fields = {field: cells[place] for field, place in self._places}
        fields["states_replies"] = self._states_replies
        for place in self._other_texts:  # `full_text` is often filled only where `text` is cut
            if (fields["text"] is None or str(fields["text"]) in ids.MISSING) and cells[place]:
                fields["text"] = cells[place]
        if "user" in fields:
            fields = _user_fields(fields["user"]) | fields
        elif "name" in fields:
            fields["user_name"] = fields["name"]
        if self._zero_filled:
            fields |= {f: ids.without_filled_zeros(v) for f, v in fields.items() if f[-3:] == "_id"}
        if self._bare_id and len(str(fields["post_id"])) <= _ROW_NUMBER_DIGITS + 2:
            self._drop_row_number(fields)
        if "clock" in fields:
            fields["created_at"] = f"{fields['created_at']} {fields['clock']}"
        if "zone" in fields:  # or it is the author's profile setting, such as "Quito"
            zone = str(fields["zone"]).strip()
            fields["zone"] = zone if times.is_zone(zone) else None
        if "original_text" in fields and str(fields["original_text"]).strip() in ids.MISSING:
            del fields["original_text"]
        if "hashtags" in fields:
            text = fields.setdefault("text", "")
            written = find_hashtags(clean_text(text)) if isinstance(text, str) else []
            fields["hashtags"] = written + _listed_hashtags(fields["hashtags"])
        if self.format.adjust:
            self.format.adjust(fields)
        return fields

    def _drop_row_number(self, fields: Fields) -> None:
        number = ids.id_or_none(fields["post_id"]) or ""
        if number.isdigit() and len(number) <= _ROW_NUMBER_DIGITS:
            fields["post_id"] = None
            self._report.note(
                "short numbers in the column id were taken for row numbers; --column post_id=id keeps them as post ids"
            )


def _user_fields(cell: object) -> Fields:
    """A column that holds ids, handles, or whole user objects as pandas prints them."""
    if isinstance(cell, str) and cell.startswith("{"):
        user_id, name = _PRINTED_ID.search(cell), _PRINTED_NAME.search(cell)
        return {"user_id": user_id and user_id[1], "user_name": name and name[1]}
    return {"user_id" if ids.looks_numeric(cell) else "user_name": cell}


def _time_columns(candidates: list[int], sample: Sequence[Sequence[Any]]) -> dict[str, int]:
    """The first column with both date and time, or else a date column and a time column."""
    dates, clocks = [], []
    for place in candidates:
        values = (str(row[place]).strip() for row in sample)
        value = next((value for value in values if value not in ids.MISSING), None)
        if value is None:
            continue
        if re.fullmatch(r"\d\d?:\d\d[\d:.]*\s*[A-Za-z.+\d:-]*", value):
            clocks.append(place)
        elif times.has_clock(value) or re.fullmatch(r"\d{9,}(\.\d+)?|\d{5}[.,]\d+", value):
            return {"created_at": place}
        else:
            dates.append(place)
    if dates and clocks:
        return {"created_at": dates[0], "clock": clocks[0]}
    return {"created_at": (dates or candidates)[0]}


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
) -> Iterator[Draft | Reject]:
    rows = iter(rows)
    first = list(islice(rows, _SAMPLE_ROWS))
    table = RowMapper(names, [row[1] for row in first if not isinstance(row, Reject)], reading)
    if named:
        reading.report.saw(table.format.name)
    for row in chain(first, rows):
        if isinstance(row, Reject):
            yield row._replace(recognised=True)
            continue
        try:
            yield Draft(row[0], table.fields(row[1]))
        except BadRecordError as error:
            yield Reject(row[0], str(error), recognised=True)
