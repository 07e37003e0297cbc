"""Removing people from every table and file, and keeping them out of later ingests."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.warehouse import upkeep
from spark_hashtags.warehouse.erased import HANDLE, USER, Erased, listed, user_columns
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POST_COPIES, POSTS, TOMBSTONES, USERS

Tombstone = tuple[str, str]  # kind and id
_OF_POSTS = (POST_COPIES, POSTS)


def add_tombstones(warehouse: Warehouse, named: Sequence[str]) -> None:
    """It comes first, and the later steps act on all tombstones, so that any later erasure finishes a killed one."""
    buried = {tuple(row) for row in warehouse.read(TOMBSTONES).where(F.col("kind").isin(USER, HANDLE)).collect()}
    if new := {tombstone for word in named for tombstone in _tombstones(warehouse, word, buried)} - buried:
        warehouse.append(TOMBSTONES, warehouse.rows(TOMBSTONES, [{"kind": k, "id": i} for k, i in sorted(new)]))


def tables_naming_people(warehouse: Warehouse) -> list[Table]:
    return [table for table in warehouse.tables() if user_columns(table.column_names) or _hashtag_columns(table)]


def delete_files(warehouse: Warehouse, tables: Sequence[Table]) -> None:
    """Remove the bytes of deleted rows: from files that deletion vectors only mask, and from earlier versions."""
    upkeep.for_each(warehouse, tables, lambda table: warehouse.delta(table).purge())
    upkeep.vacuum(warehouse, tables, days=0)


def _identities(warehouse: Warehouse) -> DataFrame:
    """(user_id, listed_id, handle): every id and handle that each account goes by, even if it is only referred to."""
    users, posts, none = warehouse.read(USERS), warehouse.read(POSTS), F.lit(None).cast("string")
    targets = posts.select(F.explode("interactions").alias("to"))
    return (
        users.select("user_id", "listed_id", F.col("listed_name").alias("handle"))
        .union(users.select("user_id", none, F.lower("user_name")))
        .union(posts.select("user_id", none, F.lower("user_name")))
        .union(targets.select(F.coalesce("to.user_id", "to.user_name"), none, "to.user_name"))
        .union(warehouse.read(FOLLOWS).select(F.explode(F.array(*FOLLOWS.column_names)), none, none))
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
        if {(USER, word), (USER, handle)} & buried:
            return set()
        raise UserError(f"{warehouse.uri} has no user {word}. Look in its table users. Nothing was erased.")
    rows = known.where(F.col("user_id").isin(*found)).distinct().collect()
    handles = {row.handle for row in rows if row.handle}
    ids_only = (found | {row.listed_id for row in rows if row.listed_id}) - handles
    # A number in a file is an id, even if it is also this person's handle.
    ids_and_handles = found | ids_only | {name for name in handles if not name.isdigit()}
    by_handle = set() if ids_only else handles
    return {(USER, one) for one in ids_and_handles} | {(HANDLE, one) for one in by_handle}


def _hashtag_columns(table: Table) -> list[str]:
    return [name for name in table.column_names if name == "hashtag" or name.endswith("_hashtag")]


def delete_rows(warehouse: Warehouse, tables: list[Table]) -> dict[Table, int]:
    """Their rows, and the rows about hashtags that nobody else has posted. Posts go last, since they tell which."""
    ids, handles = listed(warehouse.read(TOMBSTONES))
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
        touched = gone | erased.linked() if table in _OF_POSTS else gone
        rows = warehouse.read(table).crossJoin(as_row())
        changes, deleted = rows.agg(F.count_if(touched), F.count_if(gone)).collect()[0]
        if changes:
            warehouse.changing(table).redact(as_row(), touched, gone, erased.redactions() if table in _OF_POSTS else {})
        return deleted

    deleted = upkeep.for_each(warehouse, [table for table in tables if table is not POSTS], delete)
    return {POSTS: delete(POSTS)} | deleted
