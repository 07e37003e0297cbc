"""What it means that a user is erased, for stored rows and for those of every later ingest alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import or_

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_hashtags.warehouse.erased_names import seal, sealed, stand_in
from spark_hashtags.warehouse.schema import Holds
from spark_hashtags.warehouse.tables import all_tables

# The kinds of tombstone: what the platform has deleted, and who has been erased.
POST, ACCOUNT = "post", "account"
USER, HANDLE, TEXT = ERASURE_KINDS = ("user", "handle", "text")

# Where an address names an account: first in a path of these sites, or after a mark that other sites use.
_SITES = r"twitter\.com|x\.com|instagram\.com|facebook\.com|t\.me"
_ACCOUNT_IN_LINK = rf"(?:(?:^|[/.])(?:{_SITES})/(?:#!/)?|/@|/profile/|/users?/|^at://|screen_name=)@?([^/?#&]+)"
_TEXT_START = 100  # characters by which a copy is known, since a repost may be cut short


@cache
def _columns_holding(kind: Holds) -> frozenset[str]:
    """A name means the same in every table, so that a frame can be judged by its columns' names."""
    return frozenset(one.name for table in all_tables().values() for one in table.holding(kind) if one.type == "string")


def any_of(tests: Iterable[Column]) -> Column:
    """False where it is unknown."""
    return F.coalesce(reduce(or_, tests, F.lit(False)), F.lit(False))


def names_no_original() -> Column:
    """Whether a post is marked as a repost and does not say whose it is."""
    names_one = F.exists(
        "interactions",
        lambda edge: (edge["kind"] == "repost") & F.coalesce(edge["user_id"], edge["user_name"]).isNotNull(),
    )
    return any_of([F.col("is_repost")]) & ~any_of([names_one])


def text_key() -> Column:
    """What a post's text shares with a repost's copy of it."""
    return F.substring(F.regexp_replace(F.trim("text"), "^RT:? +", ""), 1, _TEXT_START)


@dataclass(frozen=True)
class Erased:
    """Handles pass from one account to another, so one counts only for a person whose id was never known."""

    lists: Mapping[str, list[str]]  # sealed, by kind
    from_row: bool = False  # whether its tests read the lists from the columns of `as_row`

    @classmethod
    def of(cls, tombstones: DataFrame) -> Erased | None:
        """Each erasure took a request, so they are few. A file that --author gave to a stand-in is still theirs."""
        rows = tombstones.where(F.col("kind").isin(*ERASURE_KINDS)).collect()
        lists = {kind: [seal(row.id) for row in rows if row.kind == kind] for kind in ERASURE_KINDS}
        lists[USER] += [seal(stand_in(name)) for name in lists[USER]]
        return cls(lists) if lists[USER] else None

    def as_row(self, spark: SparkSession) -> tuple[Erased, DataFrame]:
        """For a change to a table: the lists as one row to join, since Delta would copy literals into its log."""
        columns = (F.lit(values).cast("array<string>").alias(f"erased_{kind}") for kind, values in self.lists.items())
        return replace(self, from_row=True), spark.range(1, numPartitions=1).select(*columns)

    def has(self, kind: str, value: Column) -> Column:
        if not self.lists[kind]:
            return F.lit(False)
        return (
            F.array_contains(f"erased_{kind}", sealed(value)) if self.from_row else sealed(value).isin(self.lists[kind])
        )

    def named_in(self, names: list[str]) -> Column:
        """Whether a row with these columns is about an erased user."""
        ids = (self.has(USER, F.col(name)) for name in names if name in _columns_holding(Holds.USER))
        handles = (self.has(HANDLE, F.lower(name)) for name in names if name in _columns_holding(Holds.HANDLE))
        return any_of([*ids, *handles])

    def drop(self, rows: DataFrame) -> DataFrame:
        return rows.where(~self.named_in(rows.columns))

    def linked(self) -> Column:
        """Whether a post reposts, answers, quotes, mentions or links to an erased user."""
        return any_of([F.exists("interactions", self._is_target), F.exists("links", self._leads_to), self._is_copy()])

    def redactions(self) -> dict[str, Column]:
        """Other people's posts lose their edges and links to an erased user, and `extra`, which may name them.

        A repost also loses its copy of the text and the links.
        """
        links = F.filter("links", lambda link: ~self._leads_to(link))
        return {
            "text": F.when(self._is_copy(), "").otherwise(F.col("text")),
            "links": F.when(self._is_copy(), F.array().cast("array<string>")).otherwise(links),
            "extra": F.when(~self.linked(), F.col("extra")),
            "interactions": F.filter("interactions", lambda edge: ~self._is_target(edge)),
        }

    def _is_copy(self) -> Column:
        reposts_them = F.exists("interactions", lambda edge: (edge["kind"] == "repost") & self._is_target(edge))
        return any_of([reposts_them, *([names_no_original() & self.has(TEXT, text_key())] if self.lists[TEXT] else [])])

    def _is_target(self, edge: Column) -> Column:
        return any_of(
            [self.has(USER, F.coalesce(edge["user_id"], edge["user_name"])), self.has(HANDLE, edge["user_name"])]
        )

    def _leads_to(self, link: Column) -> Column:
        account = F.regexp_extract(F.lower(link), _ACCOUNT_IN_LINK, 1)
        host = F.regexp_extract(F.lower(link), "://([^/]+)", 1)
        spellings = (account, F.concat(account, F.lit("@"), host), F.concat(F.lit("bluesky:"), account))
        return any_of(self.has(USER, one) for one in spellings)
