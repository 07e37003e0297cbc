"""Removing erased people from every table and file. What is done to a column follows from what it `holds`."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse import schema, upkeep
from spark_hashtags.warehouse.erased import HANDLE, USER, Erased, any_of
from spark_hashtags.warehouse.erased_names import ErasedNames
from spark_hashtags.warehouse.schema import Holds, Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS, TOMBSTONES
from spark_hashtags.warehouse.tables.runs import RUNS

_OF_POSTS = (POST_COPIES, POSTS)
_HARMLESS = (None, Holds.NOTHING)


def tables_naming_people(warehouse: Warehouse) -> list[Table]:
    named = (table for table in warehouse.tables() if any(column.holds not in _HARMLESS for column in table.columns))
    return list(dict.fromkeys([*named, TOMBSTONES]))


def delete_rows(warehouse: Warehouse, tables: Sequence[Table]) -> dict[Table, int]:
    """Returns the rows that each table lost. Every step can be repeated, so a later erasure finishes a killed one."""
    if not (found := Erased.of(warehouse.read(TOMBSTONES))):
        return {}
    names = ErasedNames.record(warehouse, [*found.lists[USER], *found.lists[HANDLE]])
    erased, lists = found.as_row(warehouse.spark)
    posts = union(warehouse.read(table).select("user_id", "user_name", "hashtags") for table in _OF_POSTS)
    uses = posts.select(F.explode("hashtags").alias("hashtag"), found.named_in(posts.columns).alias("theirs"))
    theirs_alone = uses.groupBy("hashtag").agg(F.every("theirs").alias("alone")).where("alone")
    context = lists.withColumn("erased_hashtags", _array([row.hashtag for row in theirs_alone.collect()]))

    def delete(table: Table) -> int:
        return _delete_from(warehouse, table, erased, context)

    # Posts go after the results, since they tell which hashtags nobody else has posted.
    deleted = upkeep.for_each(warehouse, [table for table in tables if table not in _OF_POSTS], delete)
    deleted = {table: delete(table) for table in _OF_POSTS if table in tables} | deleted
    for table, count in drop_outdated_copies(warehouse).items():
        deleted[table] += count
    for table in sorted(tables, key=lambda table: table is RUNS):  # last, since a first change adds this run's row
        _forget_lost_posts(warehouse, table)
        _scrub_free_text(warehouse, table, names)
    return deleted


def delete_files(warehouse: Warehouse, tables: Sequence[Table]) -> None:
    """Remove the bytes of deleted rows: from files that deletion vectors only mask, and from earlier versions."""
    upkeep.for_each(warehouse, tables, lambda table: warehouse.delta(table).purge())
    upkeep.vacuum(warehouse, tables, days=0)


def drop_outdated_copies(warehouse: Warehouse) -> dict[Table, int]:
    """Delete each copy of a post's text that the post no longer has or may no longer show. Returns how many."""
    counts = {}
    for table in (table for table in warehouse.tables() if table.holding(Holds.POST_TEXT)):
        texts = [column.name for column in table.holding(Holds.POST_TEXT)]
        shown = warehouse.read(POSTS).select(
            "post_id", F.when(F.col("quotable"), F.col("text")).alias("now"), "user_id"
        )
        rows = warehouse.read(table).select("post_id", *texts).join(shown, "post_id", "left")
        differs = (F.col(name).isNotNull() & ~any_of([F.col("now").startswith(F.col(name))]) for name in texts)
        outdated = checkpoint(rows.where(any_of([F.col("user_id").isNull(), *differs])).select("post_id"))
        if count := outdated.count():
            warehouse.changing(table).upsert(warehouse.empty(table), outdated.distinct(), "post_id")
            counts[table] = count
    return counts


def _delete_from(warehouse: Warehouse, table: Table, erased: Erased, context: DataFrame) -> int:
    """Their rows, the rows about hashtags that nobody else has posted, and either as an element of a list."""
    tests: dict[Holds | None, Callable[[Column], Column]] = {
        Holds.USER: lambda value: erased.has(USER, value),
        Holds.HANDLE: lambda value: erased.has(HANDLE, F.lower(value)),
        Holds.HASHTAG: lambda value: F.array_contains("erased_hashtags", value),
    }
    columns = [column for column in table.columns if column.holds in tests]
    if not columns:
        return 0
    gone = any_of(tests[column.holds](F.col(column.name)) for column in columns if not _is_list(column))
    lists = {column.name: tests[column.holds] for column in columns if _is_list(column)}
    changes = {name: _without(name, test) for name, test in lists.items()}
    touched = any_of([gone, *(F.exists(name, test) for name, test in lists.items())])
    if table in _OF_POSTS:
        touched, changes = touched | erased.linked(), erased.redactions()
    count, deleted = warehouse.read(table).crossJoin(context).agg(F.count_if(touched), F.count_if(gone)).collect()[0]
    if count:
        warehouse.changing(table).redact(context, touched, gone, changes)
    return deleted


def _forget_lost_posts(warehouse: Warehouse, table: Table) -> None:
    """The ids of posts that are gone. One in a row that names its author has gone with that row."""
    columns = [one for one in table.holding(Holds.POST) if _is_list(one) or not table.holding(Holds.USER)]
    if columns:
        stored = union(warehouse.read(one).select(F.col("post_id").alias("value")) for one in _OF_POSTS)
        lost = _values(warehouse, table, columns).join(stored, "value", "anti")
        _replace(warehouse, table, columns, {row.value: None for row in lost.collect()})


def _scrub_free_text(warehouse: Warehouse, table: Table, names: ErasedNames) -> None:
    def changed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            pairs = {text: new for text in batch["value"].to_pylist() if (new := names.scrub(text)) != text}
            if pairs:
                yield pa.record_batch({"old": list(pairs), "new": list(pairs.values())})

    if columns := table.holding(Holds.FREE_TEXT):
        found = _values(warehouse, table, columns).mapInArrow(changed, "old string, new string")
        _replace(warehouse, table, columns, {row.old: row.new for row in found.collect()})


def _values(warehouse: Warehouse, table: Table, columns: Sequence[schema.Column]) -> DataFrame:
    """(value): the distinct texts in these columns."""
    each = (F.explode(one.name) if _is_list(one) else F.col(one.name) for one in columns)
    return union(warehouse.read(table).select(one.alias("value")) for one in each).dropna().distinct()


def _replace(warehouse: Warehouse, table: Table, columns: Sequence[schema.Column], new: dict[str, str | None]) -> None:
    """Replace these values in the columns. A list loses an element that becomes None."""
    if not new:
        return
    context = warehouse.spark.range(1, numPartitions=1).select(
        _array(list(new)).alias("old_values"), _array(list(new.values())).alias("new_values")
    )

    def is_old(value: Column) -> Column:
        return any_of([F.array_contains("old_values", value)])

    def renewed(value: Column) -> Column:
        place = F.call_function("array_position", F.col("old_values"), value).cast("int")
        return F.when(is_old(value), F.get("new_values", place - 1)).otherwise(value)

    touched = any_of(F.exists(one.name, is_old) if _is_list(one) else is_old(F.col(one.name)) for one in columns)
    changes = {
        one.name: F.array_compact(F.transform(one.name, renewed)) if _is_list(one) else renewed(F.col(one.name))
        for one in columns
    }
    warehouse.changing(table).redact(context, touched, F.lit(False), changes)


def _is_list(column: schema.Column) -> bool:
    return column.type.startswith("array")


def _without(name: str, test: Callable[[Column], Column]) -> Column:
    return F.filter(name, lambda value: ~any_of([test(value)]))


def _array(values: Sequence[str | None]) -> Column:
    return F.array(*(F.lit(value).cast("string") for value in values)).cast("array<string>")
