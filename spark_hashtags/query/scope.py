"""What is known while a query is checked: the columns in reach, and the reasons to doubt the embedded engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pyspark.sql import types as T


class Value(NamedTuple):
    """An expression or a column. None stands for unknown."""

    type: T.DataType | None = None
    name: str | None = None  # as Spark would name it
    source: str = ""  # the table or alias that a column belongs to


@dataclass
class Findings:
    """Each entry is a noun phrase, but for `mistakes`, which are sentences."""

    untested: list[str] = field(default_factory=list)
    different: list[str] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)

    def doubt(self, what: str) -> Value:
        self.untested.append(what)
        return Value()


@dataclass
class Scope:
    """The columns that one SELECT can name."""

    tables: Mapping[str, list[Value]]
    outer: "Scope | None" = None
    columns: list[Value] = field(default_factory=list)  # as `*` lists them
    hidden: list[Value] = field(default_factory=list)  # the two sides' own copies of a USING column
    aliases: dict[str, Value] = field(default_factory=dict)

    def find(self, name: str, source: str = "") -> list[Value]:
        candidates = [c for c in self.columns + self.hidden if c.source == source.lower()] if source else self.columns
        return [column for column in candidates if (column.name or "").lower() == name.lower()]
