"""How a JSON format is described: where each field of a post lies in a record."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from spark_hashtags.ingest.normalise.audience import may_be_shown
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields, Notice

JsonObject = dict[str, Any]


class FieldPaths:
    """Paths by field. `a.b|c` tries `a.b`, then `c`; `a[].b` is `b` of each item of the list `a`.

    `a.0` is the first item of the list `a`.
    """

    def __init__(self, **paths: str):
        self._paths = {
            field: [path.replace("[]", ".[]").split(".") for path in options.split("|")]
            for field, options in paths.items()
        }

    def extract(self, record: object) -> Fields:
        fields = {}
        for field, options in self._paths.items():
            for steps in options:
                if (value := _follow(record, steps)) is not None:
                    fields[field] = value
                    break
        return fields


def _follow(value: Any, steps: list[str]) -> Any:
    for done, step in enumerate(steps, 1):
        if step == "[]":
            return [_follow(v, steps[done:]) for v in value] if isinstance(value, list) else None
        if isinstance(value, dict):
            value = value.get(step)
        elif step == "0" and isinstance(value, list) and value:
            value = value[0]
        else:
            return None
    return value


def at(record: object, path: str) -> Any:
    """The value at a dotted path, or None."""
    return _follow(record, path.split("."))


def objects(value: object) -> Iterator[JsonObject]:
    """The objects in what should be a list of them."""
    return (item for item in value if isinstance(item, dict)) if isinstance(value, list) else iter(())


def link(fields: Fields, kind: str, target: Fields) -> None:
    """Record that a post reposts, answers or quotes the post whose fields are `target`."""
    for name in ("user_id", "user_name", "post_id"):
        if name in target:
            fields[f"{kind}_{name}"] = target[name]
    if kind == "repost":
        fields |= {f"original_{name}": target.get(name) for name in ("text", "hashtags", "links")}
        fields["original_withheld"] = not may_be_shown(target)


@dataclass(frozen=True)
class JsonFormat:
    name: str
    # A post's fields, those of several, or a notice; None if the record is not of this format.
    read: Callable[[JsonObject, Reading], Fields | list[Fields] | Notice | None]
    # The records of a page; None if the object is not a page of this format.
    unpack: Callable[[JsonObject], list[Any] | None] = lambda _: None
