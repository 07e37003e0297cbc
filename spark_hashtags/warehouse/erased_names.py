"""The names of erased people, which the warehouse must recognise and may not keep."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import orjson
from pyspark.sql import Column
from pyspark.sql import functions as F

from spark_hashtags.warehouse.store import Warehouse

_SEALED = "sha256:"
_NOTE = "erased"  # a copy of the sealed names in `tombstones`, which a job can read without a query
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 12  # in one name, such as ann.bsky.social
_SHORTEST_NUMBER = 6  # a shorter one in a path or a message is hardly ever an id


def seal(name: str) -> str:
    """What `tombstones` holds for an id or a handle. A number stays as it is, since its hash would hide nothing."""
    if re.fullmatch(rf"[0-9]+|{_SEALED}[0-9a-f]{{64}}", name):
        return name
    return _SEALED + hashlib.sha256(name.encode()).hexdigest()


def sealed(name: Column) -> Column:
    """`seal` of a column."""
    return F.when(name.rlike("^[0-9]+$"), name).otherwise(F.concat(F.lit(_SEALED), F.sha2(name, 256)))


def stand_in(sealed_name: str) -> str:
    """What takes a name's place in a text. It differs between names, so that two paths stay two."""
    return f"erased{hashlib.sha256(sealed_name.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class ErasedNames:
    names: Collection[str]  # sealed

    @classmethod
    def of(cls, warehouse: Warehouse) -> "ErasedNames":
        return cls(frozenset(warehouse.note(_NOTE) or ()))

    @classmethod
    def record(cls, warehouse: Warehouse, names: Iterable[str]) -> "ErasedNames":
        warehouse.write_note(_NOTE, sorted(set(names)))
        return cls.of(warehouse)

    def scrub(self, text: str) -> str:
        """A path, a message or a JSON document, with a stand-in for each erased name in it."""
        if not self.names:
            return text
        try:
            document = orjson.loads(text) if text.startswith("{") else None
        except orjson.JSONDecodeError:
            document = None
        if document is None:
            return self._scrub_words(text)
        scrubbed = self._scrub_values(document)
        return text if scrubbed == document else orjson.dumps(scrubbed).decode()

    def _scrub_values(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self._scrub_values(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._scrub_values(item) for item in value]
        if key == "author" and isinstance(value, str):  # it is used again, so ann_b must not change with ann
            return self._stand_in_for(value.removeprefix("@")) or value
        return self._scrub_words(value) if isinstance(value, str) else value

    def _scrub_words(self, text: str) -> str:
        words, parts, done = list(_WORD.finditer(text)), [], 0
        for place, first in enumerate(words):
            # A handle may begin or end with underscores.
            starts = range(max(done, len(text[: first.start()].rstrip("_"))), first.start() + 1)
            ends = (
                end
                for last in reversed(words[place : place + _MOST_WORDS])
                for end in range(len(text) - len(text[last.end() :].lstrip("_")), last.end() - 1, -1)
            )
            for start, end in ((start, end) for end in ends for start in starts):
                if replacement := self._stand_in_for(text[start:end]):
                    parts += [text[done:start], replacement]
                    done = end
                    break
        return "".join(parts) + text[done:]

    def _stand_in_for(self, word: str) -> str | None:
        if word.isdigit() and len(word) < _SHORTEST_NUMBER:
            return None
        return next((stand_in(name) for name in (seal(word), seal(word.casefold())) if name in self.names), None)
