"""The base of every job's settings, and the settings that jobs share."""

import copy
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Annotated, Any, ClassVar, Literal, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_serializer

from spark_hashtags.errors import UserError, suggest

_UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_UNIT_SPELLING = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"


class Settings(BaseModel):
    """Frozen and strict. Each field `some_name` is the flag `--some-name` and a key of the table `[section]`.

    A tuple field takes several values, and a field's description is its help.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    section: ClassVar[str] = ""  # empty: the top level of the settings file
    alternatives: ClassVar[frozenset[str]] = frozenset()  # a flag for one of these overrides the file for all


S = TypeVar("S", bound=Settings)


def configure(kind: type[S], values: Mapping[str, object]) -> S:
    """Settings from Python's keywords. A mistake is a `UserError` that names the keyword."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name, reason = ".".join(map(str, problem["loc"][:1])), problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            known = list(kind.model_fields)
            raise UserError(f"There is no setting `{name}`.{suggest(name, known)} Valid: {', '.join(known)}.") from None
        raise UserError(f"{name} cannot be {problem['input']!r}: {reason}." if name else f"{reason}.") from None


class Options:
    """The settings of one invocation, by class."""

    def __init__(self, *settings: Settings, verbose: bool = False, argument: str = "") -> None:
        self._settings = {type(one): one for one in settings}
        self.verbose = verbose
        self.argument = argument
        self.default_engine = "auto"  # where neither a flag nor the settings file names one

    def __getitem__(self, kind: type[S]) -> S:
        return cast(S, self._settings[kind] if kind in self._settings else kind())

    def replacing(self, *settings: Settings) -> "Options":
        """The same invocation, with these settings in place of those of their classes."""
        copied = copy.copy(self)
        copied._settings = self._settings | {type(one): one for one in settings}
        return copied

    def as_document(self) -> dict[str, Any]:
        """Everything, laid out like the settings file."""
        document: dict[str, Any] = {}
        for one in self._settings.values():
            table = document.setdefault(one.section, {}) if one.section else document
            table.update(one.model_dump(mode="json", by_alias=True))
        return document


def parse_instant(value: object) -> datetime:
    """An ISO date or time as a UTC instant. It is UTC unless it has an offset."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip().upper()
    try:
        moment = datetime.fromisoformat(text.replace("/", "-").removesuffix("UTC").strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            "give a whole date with the year first, as in 2022-03-28, 2022-03-28T14:00 or 2022-03-28T14:00-04:00"
        ) from None


def show_time(moment: datetime) -> str:
    """A UTC time as `--until` accepts it."""
    return moment.replace(tzinfo=None).isoformat(timespec="seconds" if moment.second else "minutes")


def names_among(given: Iterable[str], known: Collection[str], noun: str) -> tuple[str, ...]:
    """The known names that were typed, in any case, with - or _, and apart or with commas. `all` is all of them."""
    names = [name.lower().replace("_", "-") for word in given for name in word.replace(",", " ").split()]
    for name in names:
        if name != "all" and name not in known:
            raise ValueError(f"there is no {noun} `{name}`.{suggest(name, known)} Choose among all, {', '.join(known)}")
    if not names:
        raise ValueError(f"name a {noun}: all, {', '.join(known)}")
    return tuple(known if "all" in names else dict.fromkeys(names))


def duration_seconds(text: str) -> int:
    """The seconds in a duration such as `15m`, `1h` or `2 days`."""
    match = re.fullmatch(rf"(\d{{1,6}})\s*({_UNIT_SPELLING})", text.strip().lower())
    if not match or int(match[1]) == 0:
        raise ValueError("write a whole number and a unit (s, m, h, d or w), as in 15m, 1h or 1d")
    return int(match[1]) * _UNIT_SECONDS[match[2][0]]


def none_if_cleared(value: object) -> object:
    """The word `none` clears a setting that would otherwise be remembered."""
    return None if isinstance(value, str) and value.strip().lower() == "none" else value


Clearable = BeforeValidator(none_if_cleared)
Instant = Annotated[datetime, BeforeValidator(parse_instant)]


class WarehouseSettings(Settings):
    """Where the tables are."""

    warehouse: str = Field("warehouse", min_length=1, description="folder or URI that holds the Delta tables")
    catalog_schema: str | None = Field(
        None,
        alias="schema",
        pattern=r"^([\w-]+\.)?\w+$",
        description="also register the tables in SCHEMA or CATALOG.SCHEMA",
    )
    engine: Literal["auto", "embedded", "spark"] = Field(
        "auto",
        description="what runs the job; auto takes the embedded engine for a small local archive, or without Java",
    )
    remote: str | None = Field(
        None, description="Spark Connect server to run on, as sc://HOST:PORT (default: SPARK_REMOTE)"
    )

    @field_serializer("remote", when_used="json-unless-none")
    def _without_token(self, url: str) -> str:
        return url.partition(";")[0]


class CutoffSettings(Settings):
    """How much of the archive a job may see."""

    until: Instant | None = Field(
        None,
        description="use only what happened before this time, which is UTC unless it has an offset "
        "(default: the end of the last post's hour)",
    )
