"""The job `erase`: remove people from every table and file, and keep them out of later ingests."""

from typing import ClassVar

from pydantic import Field
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.commands.job import Command, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.errors import UserError
from spark_hashtags.ingest import erasure
from spark_hashtags.ingest.erasure import Erased
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Settings, WarehouseSettings
from spark_hashtags.warehouse import upkeep
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, TOMBSTONES, USERS

Tombstone = tuple[str, str]  # kind and id


class EraseSettings(Settings):
    section: ClassVar[str] = "erase"

    # Excluded, so that the record of the run does not name them.
    user: tuple[str, ...] = Field((), exclude=True, description="ids, or handles, of the people to erase for good")


def main(options: Options, console: Console) -> None:
    named = [word for given in options[EraseSettings].user for word in given.replace(",", " ").split()]
    if not named:
        raise UserError("Name the people to erase with --user, by id or by handle.")
    with writing("erase", options, console) as run:
        warehouse = run.warehouse
        with console.step("Finding them"):
            buried = {tuple(row) for row in _buried(warehouse).collect()}
            new = {tombstone for word in named for tombstone in _tombstones(warehouse, word, buried)} - buried
        # First, and every step below acts on all tombstones, so that any later run finishes a killed one.
        if new:
            warehouse.append(TOMBSTONES, warehouse.rows(TOMBSTONES, [{"kind": k, "id": i} for k, i in sorted(new)]))
        tables = [t for t in warehouse.tables() if erasure.user_columns(t.column_names) or _hashtag_columns(t)]
        with console.step("Deleting their rows"):
            deleted = _delete(warehouse, tables)
        with console.step("Deleting the files that held them"):
            upkeep.vacuum(warehouse, tables, hours=0)

    if rows := [(table.name, f"{count:,}") for table, count in deleted.items() if count]:
        console.table(("table", "rows deleted"), rows)
    console.say(f"Erased {', '.join(named)}, for this and every later ingest.")
    console.say("Your archive files, and reports written earlier, are not changed. Run the jobs again to renew totals.")


def _buried(warehouse: Warehouse) -> DataFrame:
    return warehouse.read(TOMBSTONES).where(F.col("kind") != erasure.POST)


def _identities(warehouse: Warehouse) -> DataFrame:
    """Each user_id with every id and handle that it goes by."""
    users, ends = warehouse.read(USERS), F.explode(F.array(*FOLLOWS.column_names))
    return (
        users.select("user_id", "listed_id", F.col("listed_name").alias("handle"))
        .union(users.select("user_id", F.lit(None), F.lower("user_name")))
        .union(warehouse.read(POSTS).select("user_id", F.lit(None), F.lower("user_name")))
        .union(warehouse.read(FOLLOWS).select(ends, F.lit(None), F.lit(None)))
    )


def _tombstones(warehouse: Warehouse, word: str, buried: set[tuple]) -> set[Tombstone]:
    """What keeps one person out: the id, and each handle, which is the id in files that have no other."""
    handle, known = word.removeprefix("@").casefold(), _identities(warehouse)
    matches = (F.col("user_id") == word) | (F.col("listed_id") == word)
    if not word.isdigit():  # a number is an id, unless it has an @
        matches |= F.col("handle") == handle
    found = {row.user_id for row in known.where(matches).select("user_id").distinct().collect()}
    if len(found - {handle}) > 1:
        ids = ", ".join(sorted(found - {handle}))
        raise UserError(f"Several accounts have been called {word}: {ids}. Give --user an id. Nothing was erased.")
    if not found:
        if {(erasure.USER, word), (erasure.USER, handle)} & buried:
            return set()
        raise UserError(f"{warehouse.uri} has no user {word}. Look in its table users. Nothing was erased.")
    rows = known.where(F.col("user_id").isin(*found)).distinct().collect()
    handles = {row.handle for row in rows if row.handle}
    ids_only = (found | {row.listed_id for row in rows if row.listed_id}) - handles
    # A number in a file is an id, even if it is also this person's handle.
    ids_and_handles = found | ids_only | {name for name in handles if not name.isdigit()}
    by_handle = set() if ids_only else handles
    return {(erasure.USER, one) for one in ids_and_handles} | {(erasure.HANDLE, one) for one in by_handle}


def _hashtag_columns(table: Table) -> list[str]:
    return [name for name in table.column_names if name == "hashtag" or name.endswith("_hashtag")]


def _delete(warehouse: Warehouse, tables: list[Table]) -> dict[Table, int]:
    """Their rows, and the rows about hashtags that nobody else has posted. Posts go last, since they tell which."""
    ids, handles = erasure.listed(warehouse.read(TOMBSTONES))
    # The lists are joined in as a row, because Delta would copy literals into its log.
    erased = Erased(lambda v: F.array_contains("erased_ids", v), lambda v: F.array_contains("erased_handles", v))
    lists = {"erased_ids": ids, "erased_handles": handles}

    def as_row() -> DataFrame:
        return warehouse.spark.range(1, numPartitions=1).select(
            *(F.lit(values).cast("array<string>").alias(name) for name, values in lists.items())
        )

    posts = warehouse.read(POSTS).crossJoin(as_row())
    uses = posts.select(F.explode("hashtags").alias("hashtag"), erased.named_in(POSTS.column_names).alias("theirs"))
    theirs_alone = uses.groupBy("hashtag").agg(F.every("theirs").alias("alone")).where("alone")
    lists["erased_hashtags"] = [row.hashtag for row in theirs_alone.collect()]

    def delete(table: Table) -> int:
        gone: Column = erased.named_in(table.column_names)
        for name in _hashtag_columns(table):
            gone |= F.array_contains("erased_hashtags", F.col(name))
        touched = gone | erased.linked() if table is POSTS else gone
        rows = warehouse.read(table).crossJoin(as_row()).where(touched)
        changes, deleted = rows.agg(F.count("*"), F.count_if(gone)).collect()[0]
        if changes:
            warehouse.changing(table).redact(as_row(), touched, gone, erased.redactions() if table is POSTS else {})
        return deleted

    deleted = upkeep.for_each(warehouse, [table for table in tables if table is not POSTS], delete)
    return {POSTS: delete(POSTS)} | deleted


COMMAND = Command("erase people from every table, for good", (WarehouseSettings, EraseSettings), main)
