"""Turn settings classes into flags, and flags and a TOML file into checked settings. Flags win."""

import argparse
import tomllib
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from spark_hashtags.errors import UserError, suggest
from spark_hashtags.runtime.stores import failure, open_file
from spark_hashtags.settings import Settings

S = TypeVar("S", bound=Settings)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("expected at least one argument"):
            message += " (a shell drops a word that starts with # unless it is in quotes)"
        raise UserError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def fields(kind: type[Settings]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in kind.model_fields.items()}


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows, with unions and `Annotated` taken apart."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType, typing.Annotated):
        for argument in arguments[:1] if origin is typing.Annotated else arguments:
            yield from _alternatives(argument)
    else:
        yield annotation


def _takes_several(field: FieldInfo) -> bool:
    return any(typing.get_origin(one) is tuple for one in _alternatives(field.annotation))


def _is_switch(field: FieldInfo) -> bool:
    return bool in _alternatives(field.annotation)


def add_flags(parser: Parser, kinds: Sequence[type[Settings]]) -> None:
    added = set()  # settings of one name, such as `seed`, share a flag
    for kind in kinds:
        group = parser.add_argument_group(f"settings of [{kind.section}]") if kind.section else parser
        for key, field in fields(kind).items():
            if key in added:
                continue
            added.add(key)
            value = " ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
            default = "" if value in (None, "") else f" (default: {value})"
            details: dict[str, Any] = {"help": f"{field.description}{default}".replace("%", "%%")}
            if _takes_several(field):
                details |= {"nargs": "+", "action": "extend"}
            if _is_switch(field):
                details["action"] = argparse.BooleanOptionalAction
            if typing.get_origin(field.annotation) is typing.Literal:
                details["metavar"] = "|".join(typing.get_args(field.annotation))
            group.add_argument(flag(key), dest=key, default=argparse.SUPPRESS, **details)


def read_settings_file(path: str, every_kind: Sequence[type[Settings]]) -> dict[str, dict[str, Any]]:
    """Values by section. One file serves every job, so its keys are checked against all of their settings."""
    try:
        with open_file(path) as file:
            document = tomllib.loads(file.read().decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read the settings file {path}: {failure(path, error)}. Check --config.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not UTF-8 TOML: {error}. conf/settings.toml is an example.") from None

    known: dict[str, list[str]] = {}
    for kind in every_kind:
        known.setdefault(kind.section, []).extend(fields(kind))
    sections: dict[str, dict[str, Any]] = {section: {} for section in known}
    for name, content in document.items():
        section, table = (_plain(name), content) if isinstance(content, dict) else ("", {name: content})
        if section not in known:
            names = [section for section in known if section]
            raise UserError(f"{path} has an unknown table [{name}].{suggest(section, names)} Use {', '.join(names)}.")
        for key, value in table.items():
            if _plain(key) not in known[section]:
                raise UserError(_unknown_key(path, section, key, known))
            if _plain(key) in sections[section]:
                raise UserError(f"{path} sets `{_plain(key)}` twice. Remove one.")
            sections[section][_plain(key)] = value
    return sections


def _plain(key: str) -> str:
    return key.lower().replace("-", "_")


def _unknown_key(path: str, section: str, key: str, known: Mapping[str, list[str]]) -> str:
    def place(section: str) -> str:
        return f"under [{section}]" if section else "at the top of the file"

    if homes := [home for home, keys in known.items() if _plain(key) in keys]:
        return f"{path} has `{key}` {place(section)}. Move it {' or '.join(map(place, homes))}."
    hint = suggest(_plain(key), known[section]) or suggest(_plain(key), [k for keys in known.values() for k in keys])
    return f"{path} has an unknown setting `{key}` {place(section)}.{hint} Valid there: {', '.join(known[section])}."


def build(kind: type[S], flags: Mapping[str, Any], file: Mapping[str, Mapping[str, Any]]) -> S:
    known = fields(kind)
    stored = {key: value for key, value in file.get(kind.section, {}).items() if key in known}
    given = {key: value for key, value in flags.items() if key in known}
    if given.keys() & kind.alternatives:
        stored = {key: value for key, value in stored.items() if key not in kind.alternatives}
    values = {
        key: [value] if _takes_several(known[key]) and not isinstance(value, list | dict) else value
        for key, value in (stored | given).items()
    }
    for key, value in values.items():
        if isinstance(value, bool) and not _is_switch(known[key]):  # pydantic would read it as 0 or 1
            raise UserError(f"The setting `{key}` cannot be {value}: it is not a switch.")
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if not problem["loc"]:
            raise UserError(f"{reason}.") from None
        key = str(problem["loc"][0])
        source = flag(key) if key in given else f"The setting `{key}`"
        raise UserError(f"{source} cannot be {problem['input']!r}: {reason[0].lower()}{reason[1:]}.") from None
