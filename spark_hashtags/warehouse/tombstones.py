"""Finding the people whom a user names, and recording that they are erased."""

from collections.abc import Collection, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.errors import UserError
from spark_hashtags.warehouse.erased import ERASURE_KINDS, HANDLE, TEXT, USER, Erased, names_no_original, text_key
from spark_hashtags.warehouse.erased_names import seal, sealed
from spark_hashtags.warehouse.schema import Holds
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables import ingest, tables_in
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS, TOMBSTONES, USERS

Tombstone = tuple[str, str]  # kind and id


def erasures_in(warehouse: Warehouse) -> set[Tombstone]:
    """Sealed, though a format before 5 stored the names themselves."""
    return {(kind, seal(name)) for kind, name in _stored(warehouse)}


def add_tombstones(warehouse: Warehouse, named: Sequence[str]) -> None:
    """It comes first, and the later steps act on all tombstones, so that any later erasure finishes a killed one."""
    buried = erasures_in(warehouse)
    bury(warehouse, {(kind, seal(name)) for word in named for kind, name in _tombstones(warehouse, word, buried)})
    bury(warehouse, _copied_texts(warehouse))


def bury(warehouse: Warehouse, tombstones: Collection[Tombstone]) -> None:
    stored = _stored(warehouse)
    if (wanted := {(kind, seal(name)) for kind, name in stored} | set(tombstones)) != stored:
        rows = warehouse.rows(TOMBSTONES, [{"kind": kind, "id": name} for kind, name in sorted(wanted)])
        warehouse.replace(TOMBSTONES, rows, kind=ERASURE_KINDS)


def _stored(warehouse: Warehouse) -> set[Tombstone]:
    return {
        (row.kind, row.id) for row in warehouse.read(TOMBSTONES).where(F.col("kind").isin(*ERASURE_KINDS)).collect()
    }


def _copied_texts(warehouse: Warehouse) -> set[Tombstone]:
    """Their texts that a repost has copied without naming them. Once their posts are gone, nothing else would tell."""
    if not (erased := Erased.of(warehouse.read(TOMBSTONES))):
        return set()
    posts = union(warehouse.read(table) for table in (POSTS, POST_COPIES))
    marked = posts.select(
        text_key().alias("key"),
        (erased.named_in(POSTS.column_names) & ~F.coalesce("is_repost", F.lit(False))).alias("theirs"),
        names_no_original().alias("copy"),
    )
    both = marked.groupBy("key").agg(F.bool_or("theirs").alias("theirs"), F.bool_or("copy").alias("copy"))
    return {
        (TEXT, row[0]) for row in both.where("theirs AND copy AND key != ''").select(sealed(F.col("key"))).collect()
    }


def _people_in(posts: DataFrame) -> DataFrame:
    """(user_id, listed_id, handle) of the posts' authors, and of those whom they refer to."""
    none, targets = F.lit(None).cast("string"), posts.select(F.explode("interactions").alias("to"))
    authors = posts.select("user_id", none.alias("listed_id"), F.lower("user_name").alias("handle"))
    return authors.union(targets.select(F.coalesce("to.user_id", "to.user_name"), none, "to.user_name"))


def _people(warehouse: Warehouse) -> DataFrame:
    """The same for every table of the archive."""
    none = F.lit(None).cast("string")
    found = [_people_in(warehouse.read(table)) for table in (POSTS, POST_COPIES)]
    found.append(warehouse.read(USERS).select("user_id", "listed_id", "listed_name"))
    for table in (one for one in tables_in(ingest) if one not in (POSTS, POST_COPIES) and warehouse.exists(one)):
        handle = F.lower("user_name") if "user_name" in table.column_names else none
        ids = (column.name for column in table.holding(Holds.USER) if column.name != "listed_id")
        found += [warehouse.read(table).select(name, none, handle) for name in ids]
    return union(rows.toDF("user_id", "listed_id", "handle") for rows in found).where("user_id IS NOT NULL")


def _tombstones(warehouse: Warehouse, word: str, buried: set[Tombstone]) -> set[Tombstone]:
    """What keeps one person out: the id, and each handle, which is the id in files that have no other."""
    handle = word.removeprefix("@").casefold()
    rows = _rows_of(_people(warehouse), word, handle)
    if not any(row.handle for row in rows):  # a notice may have deleted their posts, which older files still hold
        earlier = (warehouse.delta(table).unused_rows() for table in (POSTS, POST_COPIES) if warehouse.exists(table))
        if people := [_people_in(posts) for posts in earlier if posts is not None]:
            rows += _rows_of(union(people), word, handle)
    if not rows:
        if {(USER, seal(word)), (USER, seal(handle))} & buried:
            return set()
        raise UserError(f"{warehouse.uri} has no user {word}. Look in its table users. Nothing was erased.")
    found, handles = {row.user_id for row in rows}, {row.handle for row in rows if row.handle}
    ids_only = {
        one for one in found | {row.listed_id for row in rows if row.listed_id} if one.casefold() not in handles
    }
    # A number in a file is an id, even if it is also this person's handle.
    ids_and_handles = found | ids_only | {name for name in handles if not name.isdigit()}
    by_handle = set() if ids_only else handles
    return {(USER, one) for one in ids_and_handles} | {(HANDLE, one) for one in by_handle}


def _rows_of(people: DataFrame, word: str, handle: str) -> list:
    """Every id and handle of the one account that a word names."""
    matches = (F.col("user_id") == word) | (F.col("listed_id") == word)
    if not word.isdigit():  # a number is an id, unless it has an @
        matches |= F.col("handle") == handle
    found = {row.user_id for row in people.where(matches).select("user_id").distinct().collect()}
    if len(others := sorted(one for one in found if one.casefold() != handle)) > 1:
        ids = ", ".join(others)
        raise UserError(f"Several accounts have been called {word}: {ids}. Give --user an id. Nothing was erased.")
    return people.where(F.col("user_id").isin(*found)).distinct().collect() if found else []
