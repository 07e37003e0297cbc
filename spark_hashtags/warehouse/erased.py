"""What it means that a user is erased, for stored rows and for those of every later ingest alike."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

# The kinds of tombstone: what the platform has deleted, and who has been erased.
POST, ACCOUNT = "post", "account"
USER, HANDLE = "user", "handle"
_ID_COLUMN = re.compile(r"(?:\w+_)?user_id|follower_id|followee_id|listed_id|other_id")
_NAME_COLUMNS = ("user_name", "listed_name")


def user_columns(names: list[str]) -> list[str]:
    """The columns, of any table, that hold a user's id."""
    return [name for name in names if _ID_COLUMN.fullmatch(name)]


@dataclass(frozen=True)
class Erased:
    """Handles pass from one account to another, so one counts only for a person whose id was never known."""

    has_id: Callable[[Column], Column]
    has_handle: Callable[[Column], Column]

    @classmethod
    def of(cls, tombstones: DataFrame) -> Erased | None:
        ids, handles = listed(tombstones)
        return cls(lambda value: value.isin(ids), lambda value: value.isin(handles)) if ids else None

    def named_in(self, names: list[str]) -> Column:
        """Whether a row with these columns is about an erased user."""
        tests = [self.has_id(F.col(name)) for name in user_columns(names)]
        tests += [self.has_handle(F.lower(name)) for name in names if name in _NAME_COLUMNS]
        found = F.lit(False)
        for test in tests:
            found |= test
        return F.coalesce(found, F.lit(False))

    def drop(self, rows: DataFrame) -> DataFrame:
        return rows.where(~self.named_in(rows.columns))

    def linked(self) -> Column:
        """Whether a post reposts, answers, quotes or mentions an erased user."""
        return F.exists("interactions", self._is_target)

    def redactions(self) -> dict[str, Column]:
        """Other people's posts lose their edges to an erased user, and `extra`, which may name them.

        A repost also loses its copy of the text and the links.
        """
        is_copy = F.exists("interactions", lambda edge: (edge["kind"] == "repost") & self._is_target(edge))
        return {
            "text": F.when(is_copy, "").otherwise(F.col("text")),
            "links": F.when(is_copy, F.array().cast("array<string>")).otherwise(F.col("links")),
            "extra": F.when(~self.linked(), F.col("extra")),
            "interactions": F.filter("interactions", lambda edge: ~self._is_target(edge)),
        }

    def _is_target(self, edge: Column) -> Column:
        found = self.has_id(F.coalesce(edge["user_id"], edge["user_name"])) | self.has_handle(edge["user_name"])
        return F.coalesce(found, F.lit(False))


def listed(tombstones: DataFrame) -> tuple[list[str], list[str]]:
    """The erased ids and handles. Each took a request, so they are few."""
    rows = tombstones.where(F.col("kind").isin(USER, HANDLE)).collect()
    return [row.id for row in rows if row.kind == USER], [row.id for row in rows if row.kind == HANDLE]
