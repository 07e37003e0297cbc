"""The flags of `ingest`, which the jobs that can ingest share."""

import codecs
import zoneinfo
from dataclasses import replace
from typing import Literal

from pydantic import Field, field_serializer, field_validator

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.errors import suggest
from spark_hashtags.ingest.limits import MAX_NAME_CHARS
from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.normalise.terms import Terms
from spark_hashtags.ingest.parse.formats import FORMAT_NAMES
from spark_hashtags.ingest.parse.tabular.names import SETTABLE_FIELDS
from spark_hashtags.ingest.reading import ReadOptions
from spark_hashtags.runtime.stores import without_credentials
from spark_hashtags.settings import Settings

DEFAULT_MAX_REJECTS = 0.1


class ReadSettings(Settings):
    """What files cannot say for themselves."""

    section = "suggest"

    timezone: str | None = Field(
        None, description="zone of the times that have none, such as America/New_York (default: UTC)"
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        None, description="day-first or month-first: how to read 03/04/2021 where the file does not show it"
    )
    encoding: str | None = Field(None, description="text encoding, such as cp1252 or utf-16 (default: utf-8)")
    format: str | None = Field(None, description=f"one of {', '.join(FORMAT_NAMES)} (default: by content)")
    column: tuple[str, ...] = Field(
        (), description="FIELD=NAME: the column of a table, by name or number, that holds a field such as text"
    )

    @property
    def read_options(self) -> ReadOptions:
        columns = dict(pair.split("=", 1) for pair in self.column)
        return ReadOptions(self.timezone, self.encoding, self.format, self.date_order, columns)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is None:
            return None
        zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
        typed = name.strip().lower().replace(" ", "_")
        if typed in ("est", "mst"):  # the database has these, but without summer time
            raise ValueError("name a place, such as America/New_York, so that summer time is known")
        if typed not in zones:
            places = [zone for zone in zones.values() if zone.lower().endswith(f"/{typed}")]
            hint = f" Did you mean {min(places)}?" if places else suggest(name, zones.values())
            raise ValueError(f"name a zone such as America/New_York or UTC.{hint}")
        return zones[typed]

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError("name a text encoding such as utf-8, cp1252, mac-roman or utf-16") from None
        return codecs.lookup(name).name

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        if name is None:
            return None
        known = {one.lower(): one for one in FORMAT_NAMES} | dict.fromkeys(
            ("csv", "tsv", "parquet", "delta", "xlsx"), "table"
        )
        if name.lower() not in known:
            raise ValueError(f"leave it out, or choose among {', '.join(FORMAT_NAMES)}")
        return known[name.lower()]

    @field_validator("column", mode="before")
    @classmethod
    def _from_inline_table(cls, given: object) -> object:
        return [f"{field}={name}" for field, name in given.items()] if isinstance(given, dict) else given

    @field_validator("column")
    @classmethod
    def _known_fields(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        columns: dict[str, str] = {}
        for pair in pairs:
            field, _, name = (part.strip() for part in pair.partition("="))
            field = field.lower().replace("-", "_")
            if field not in SETTABLE_FIELDS or not name:
                hint = suggest(field, SETTABLE_FIELDS) if name else ""
                raise ValueError(f"write FIELD=NAME, where FIELD is one of {', '.join(SETTABLE_FIELDS)}.{hint}")
            if columns.setdefault(field, name) != name:
                raise ValueError(f"name one column for {field}")
        return tuple(f"{field}={name}" for field, name in sorted(columns.items()))


class IngestSettings(ReadSettings):
    """What to read, and how."""

    section = "ingest"

    input: tuple[str, ...] = Field((), description="files, folders, patterns or URIs of posts")
    follows: str | None = Field(None, description="table of follower_id and followee_id, or a bare edge list")
    users: str | None = Field(None, description="table of user_id, user_name and any attributes")
    author: str | None = Field(None, description="handle of the account whose posts these are, if the files name none")
    keep: tuple[str, ...] = Field((), description="columns, or dotted paths in JSON, to keep in posts.extra")
    include_private: bool = Field(False, description="also count posts that are not public; none is ever quoted")
    cashtags: bool = Field(False, description="count cashtags such as $AAPL as hashtags; the warehouse remembers it")
    track: tuple[str, ...] = Field(
        (), description="words or phrases that count as hashtags, in place of those that the warehouse remembers"
    )
    max_rejects: float | None = Field(
        None, ge=0, le=1, description=f"largest share of records that may be rejected (default: {DEFAULT_MAX_REJECTS})"
    )

    @property
    def has_files(self) -> bool:
        return bool(self.input or self.follows or self.users)

    @property
    def names_terms(self) -> bool:
        return not self.model_fields_set.isdisjoint(("cashtags", "track"))

    @property
    def read_options(self) -> ReadOptions:
        private = self.include_private if "include_private" in self.model_fields_set else None
        keep = sorted({name.strip() for names in self.keep for name in names.split(",")} - {""})
        return replace(super().read_options, author=self.author, keep=keep, include_private=private)

    def command(self, warehouse: str) -> list[str]:
        """The command line that gives these settings."""
        words = ["spark-hashtags", "ingest", "--warehouse", without_credentials(warehouse)]
        for name, value in self.model_dump(mode="json").items():
            if value is None or value is False or value == []:
                continue
            flag = f"--{name.replace('_', '-')}"
            words += [flag] if value is True else [flag, *value] if isinstance(value, list) else [flag, str(value)]
        return words

    def terms(self, remembered: Terms) -> Terms:
        """A flag that is left out keeps its remembered value."""
        phrases = sorted({normalise_hashtag(" ".join(phrase.split())) for phrase in self.track} - {""})
        return Terms(
            self.cashtags if "cashtags" in self.model_fields_set else remembered.cashtags,
            tuple(phrases) if "track" in self.model_fields_set else remembered.phrases,
        )

    @field_serializer("input", "follows", "users", when_used="json-unless-none")
    def _as_recorded(self, given: str | tuple[str, ...]) -> str | list[str]:
        return without_credentials(given) if isinstance(given, str) else list(map(without_credentials, given))

    @field_validator("author")
    @classmethod
    def _a_handle(cls, given: str | None) -> str | None:
        if given is not None and not (len(given) <= MAX_NAME_CHARS and (given := ids.handle(given))):
            raise ValueError("name an account by its handle")
        return given
