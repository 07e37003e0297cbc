"""From a table's rows to the fields of posts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from spark_hashtags.ingest.normalise import ids, permalinks, times
from spark_hashtags.ingest.normalise.text_repairs import repaired
from spark_hashtags.ingest.parse.tabular import cells as cell_rules
from spark_hashtags.ingest.parse.tabular.cells import is_display_name, is_missing
from spark_hashtags.ingest.parse.tabular.columns import (
    AUTHOR_FIELDS,
    FLAGS,
    KINDS,
    NO,
    PERMISSIONS,
    YES,
    describe,
    settle_columns,
)
from spark_hashtags.ingest.parse.tabular.guesses import Sample, words_of
from spark_hashtags.ingest.parse.tabular.names import OPENING_DATES, key
from spark_hashtags.ingest.parse.tabular.tools import WEIBO_TOPIC, extra_columns, tool_of
from spark_hashtags.ingest.reading import Reading, add_distinct
from spark_hashtags.ingest.records import BadRecordError, Fields, RawPost, Reject, shown

SAMPLE_ROWS = 200
ROW_NUMBER_DIGITS = 7  # tweet ids had eight by March 2007
_CHINESE = re.compile("[\u4e00-\u9fff]")
_VERSIONS_OF_TEXT = {"extendedtweetfulltext", "fulltext", "text"}
# On these platforms #a#b is two hashtags, where on X it is none.
_OTHER_PLATFORM = re.compile(
    r"(?:https?://)?(?:[\w-]+\.)?(?:(?:tiktok|instagram|youtube|facebook|threads)\.(?:com|net)|t\.me)\b"
)
_OTHER_PLATFORMS_WORDS = ("caption", "video", "aweme")


class RowMapper:
    """Turns a table's rows into fields. `sample` shows what its columns really hold."""

    def __init__(self, names: Sequence[str], sample: Sample, reading: Reading):
        options, self._reading = reading.options, reading
        self.format = tool_of(names, options)
        places, self._guessed = settle_columns(names, sample, options)
        self.names, self.places = names, places
        self._name_column = next((field for field in ("user_name", "user", "name") if field in places), None)
        if "user_id" in places or not self._has_display_names(sample):
            places.pop("user_created", None)
        if (
            opened := next((place for place, name in enumerate(names) if key(name) in OPENING_DATES), None)
        ) is not None:
            places["account_created_at"] = opened
        self._extra = {name: place for name in options.keep for place, one in enumerate(names) if key(one) == key(name)}
        self._tool_columns = extra_columns(names, self.format)
        self._places = list((places | self._tool_columns).items())
        self.constants: Fields = {
            "states_replies": "is_reply" in places or any(field.startswith("reply_") for field in places),
            "joins_hashtags": self._is_of_another_platform(sample),
        }
        self._longer_text = "other_text" in places and key(names[places["other_text"]]) in _VERSIONS_OF_TEXT
        # A column called just `id` is often the row's number, which another file would give to another copy.
        trusts_ids = "post_id" in options.columns or options.default_time  # drafts are never merged
        self.has_bare_id = "post_id" in places and key(names[places["post_id"]]) == "id" and not trusts_ids
        self._check_texts([row[places["text"]] for row in sample] if "text" in places else [])

    def announce(self) -> None:
        """Say which columns were chosen."""
        report, places = self._reading.report, self.places
        kept = {f"extra[{name}]": place for name, place in self._extra.items()}
        add_distinct(report.layouts, describe(self.names, places | kept, self._tool_columns.values()))
        if self._guessed:
            report.guessed = True
            found = ", ".join(f"{field} = {shown(self.names[places[field]])}" for field in self._guessed)
            report.note(f"by their values, these columns were taken: {found} (--column)")
        if "created_at" not in places and not self._reading.options.default_time:
            report.note("it has no column of times, so they were taken from the tweet ids")

    def _has_display_names(self, sample: Sample) -> bool:
        if self._name_column is None or "user_created" not in self.places:
            return False
        is_kaggle = {"username", "usercreated", "userfavourites"} <= set(map(key, self.names))  # tweepy's `user.name`
        return is_kaggle or any(is_display_name(row[self.places[self._name_column]]) for row in sample)

    def _is_of_another_platform(self, sample: Sample) -> bool:
        """Shown by a column's name, or by a column in which each row has an address there."""
        own = (self.names[self.places[field]] for field in ("text", "post_id") if field in self.places)
        if any(not words_of(name).isdisjoint(_OTHER_PLATFORMS_WORDS) for name in own):
            return True
        shared = {self.places.get(field) for field in ("text", "links")}
        columns = ((row[place] for row in sample) for place in range(len(self.names)) if place not in shared)
        return bool(sample) and any(all(_OTHER_PLATFORM.match(str(cell)) for cell in cells) for cells in columns)

    def _check_texts(self, texts: list[Any]) -> None:
        marked = (text for text in texts if isinstance(text, str) and _CHINESE.search(text))
        topics = sum(bool(_CHINESE.search(topic)) for text in marked for topic in WEIBO_TOPIC.findall(text))
        if self.format.name == "table" and 4 * topics > len(texts) and not self.constants["joins_hashtags"]:
            self._reading.report.note("it writes topics as #topic#, which X's rules do not read; give --format weibo")

    def raw_post(self, position: int, cells: Sequence[Any], item: int | None = None) -> RawPost | Reject:
        try:
            return RawPost(position, self._fields(cells), item)
        except BadRecordError as error:
            return Reject(position, f"item {item}: {error}" if item else str(error), recognised=True)

    def _fields(self, cells: Sequence[Any]) -> Fields:
        fields = {field: cells[place] for field, place in self._places}
        self.identify(fields)
        if self.has_bare_id:
            self._drop_row_number(fields)
        if "permalink" in fields:
            stated = {field: fields[field] for field in (*AUTHOR_FIELDS, "post_id") if fields.get(field)}
            fields |= {"user_name": None} | permalinks.read(fields["permalink"]) | stated
            fields |= ids.from_at_uri(fields["permalink"])
        if (default := self._reading.options.default_time) and is_missing(fields.get("created_at")):
            fields["created_at"] = default
        _set_time(fields)
        set_flags(fields)
        _set_target(fields)
        self._set_content(fields)
        if not (is_missing(fields.get("reposter_id")) and is_missing(fields.get("reposter_name"))):
            _give_to_reposter(fields)
        fields |= self.constants
        if self._extra:
            fields["extra"] = self._reading.extra(
                lambda name: cells[self._extra[name]] if name in self._extra else None
            )
        if self.format.adjust:
            self.format.adjust(fields)
        return fields

    def identify(self, fields: Fields) -> None:
        """Settle `user_id` and `user_name`."""
        note, name = self._reading.report.note, fields.get(self._name_column or "")
        if "user" in fields:
            fields |= cell_rules.user_fields(fields["user"]) | fields
        elif "name" in fields:
            fields["user_name"] = name
        if opened := re.findall(r"\d+", str(fields.get("user_created") or "")):
            fields["user_id"] = "opened:" + "-".join(opened)
            note("its names are display names, so accounts were told apart by when they were opened")
        elif not fields.get("user_id") and "permalink" not in fields and is_display_name(name):
            note(
                "its authors look like display names, which people share and change; "
                "if a column has ids or handles, name it with --column user_id=NAME or user_name=NAME"
            )

    def _drop_row_number(self, fields: Fields) -> None:
        number = ids.id_or_none(fields["post_id"]) if len(str(fields["post_id"])) <= ROW_NUMBER_DIGITS + 2 else None
        if number and number.isdigit() and len(number) <= ROW_NUMBER_DIGITS:
            fields["post_id"] = None
            fields["row_number"] = number
            self.note_row_numbers()

    def note_row_numbers(self) -> None:
        self._reading.report.note(
            "short numbers in the column id were taken for row numbers; --column post_id=id keeps them"
        )

    def _set_content(self, fields: Fields) -> None:
        text, other = cell_rules.text_of(fields.get("text")), cell_rules.text_of(fields.get("other_text"))
        # `full_text` is often filled only where `text` is cut, and Apify has it the other way round.
        if other and (not text or (self._longer_text and len(str(other)) > len(str(text)))):
            text = other
        fields["text"] = repaired(text) if isinstance(text, str) else text
        if original := cell_rules.text_of(fields.pop("original_text", None)):
            fields["original_text"] = repaired(original) if isinstance(original, str) else original
        if "hashtags" in fields:
            fields["hashtag_cell"] = fields.pop("hashtags")
            fields["listed_hashtags"] = cell_rules.listed_hashtags(fields["hashtag_cell"])
        if "links" in fields:
            fields["links"] = cell_rules.listed_links(fields["links"])
        if isinstance(fields.get("language"), list):
            fields["language"] = next(iter(fields["language"]), None)


def _set_time(fields: Fields) -> None:
    if "created_at" not in fields:
        fields["created_at"] = _second_in_id(fields.get("post_id"))
    if "clock" in fields:
        fields["created_at"] = f"{fields['created_at']} {fields['clock']}"
    if "zone" in fields:  # or it is the author's profile setting, such as "Quito"
        zone = str(fields["zone"]).strip()
        fields["zone"] = zone if times.is_zone(zone) else None


def _second_in_id(post_id: object) -> int | None:
    instant = ids.time_in_id(ids.id_or_none(post_id))
    return instant and instant // times.SECOND  # as Twitter states times


def set_flags(fields: Fields) -> None:
    is_refused = any(str(fields.get(flag)).strip().lower() in NO for flag in PERMISSIONS)
    for flag in FLAGS:
        if flag in fields:
            fields[flag] = str(fields[flag]).strip().lower() in YES
    if is_refused:
        fields["opted_out"] = True
    if "kind" in fields and (kind := KINDS.get(key(str(fields["kind"])[:30]))):
        fields[f"is_{kind}"] = True


def _set_target(fields: Fields) -> None:
    """One set of columns serves for whichever kind of reference the row has."""
    if "target_post_id" in fields and (kind := KINDS.get(key(str(fields.get("kind"))[:30]))):
        for name in ("post_id", "user_id"):
            if not is_missing(target := fields.get(f"target_{name}")):
                fields[f"{kind}_{name}"] = target
        if kind == "repost":
            fields["original_text"] = fields.get("target_text")


def _give_to_reposter(fields: Fields) -> None:
    """A timeline shows a repost as its original. There, a column such as `retweet_id` has the repost's own id."""
    own_id = fields.get("repost_post_id")
    for name in ("post_id", "user_id", "user_name"):
        fields[f"repost_{name}"] = fields.get(name)
    fields["user_id"] = fields.get("reposter_id")
    fields["user_name"] = fields.get("reposter_name")
    fields["post_id"] = None if is_missing(own_id) or own_id == fields["repost_post_id"] else own_id
    stated = None if is_missing(fields.get("reposted_at")) else fields["reposted_at"]
    fields["created_at"] = stated or _second_in_id(fields["post_id"]) or fields["created_at"]
    fields["original_text"] = fields["text"]
    fields |= dict.fromkeys(("followers", "followees", "account_created_at"))
