"""Bringing a warehouse of an older format up to date. Readers need none of this: a missing column reads as null."""

import re
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import lookup
from spark_hashtags.common.languages import identify
from spark_hashtags.common.text_rules import find_links
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import NOTICES, POST_COPIES, POSTS, SOURCE_FILES, TOMBSTONES, USERS

# The `reader` of a file whose earlier versions' posts format 1 stored under the same name.
OF_ALL_VERSIONS = 0
_IS_HANDLE = "user_id RLIKE '^[A-Za-z0-9_.]{1,30}$' AND NOT user_id RLIKE '^[0-9.]+$'"


def migrate(warehouse: Warehouse) -> None:
    """Each step can be repeated, and the version is written last, so the next job finishes a killed migration.

    `user_names` is left to the next ingest, which makes it from all posts and so joins the identities that were split.
    """
    for table in warehouse.tables():
        warehouse.delta(table).add_missing_columns()
    for table in filter(warehouse.exists, (POSTS, POST_COPIES)):
        posts = warehouse.read(table)
        if not posts.where("is_repost IS NULL").isEmpty():
            posts = _filled(posts)
        if not posts.where("quotable IS NULL").isEmpty():
            warehouse.delta(table).overwrite(table.conform(_with_audience(_with_handles(posts), warehouse)))
    if not (users := warehouse.read(USERS)).where(f"user_name IS NULL AND {_IS_HANDLE}").isEmpty():
        warehouse.delta(USERS).overwrite(USERS.conform(_with_handles(users)))
    _mark_mixed_readings(warehouse)
    _make_closures_reversible(warehouse)
    _list_builds(warehouse)
    warehouse.write_note("post_days", None)  # its hashes left some columns out
    warehouse.write_format()


def _with_handles(rows: DataFrame) -> DataFrame:
    """A handle in a column of ids is also the user's name."""
    return rows.withColumn("user_name", F.coalesce("user_name", F.when(F.expr(_IS_HANDLE), F.col("user_id"))))


def _with_audience(posts: DataFrame, warehouse: Warehouse) -> DataFrame:
    """The columns of format 5. A post whose audience only its file knows is unquoted until that is read again."""
    files = warehouse.delta(SOURCE_FILES).read_small() if warehouse.exists(SOURCE_FILES) else []
    doubtful = [row["source"] for row in files if any("visibility = " in layout for layout in row["layouts"] or ())]
    posts = posts.join(lookup(warehouse.spark, source=doubtful, doubtful=doubtful), "source", "left")
    is_shown = F.col("doubtful").isNull() & ~F.col("user_id").rlike("^(mastodon|bluesky):")
    by_handle = F.lower("user_id").eqNullSafe(F.lower("user_name"))
    return posts.withColumns(
        {"quotable": is_shown, "indexable": is_shown, "is_bot": F.lit(False), "by_handle": by_handle}
    )


def _mark_mixed_readings(warehouse: Warehouse) -> None:
    files = warehouse.read(SOURCE_FILES)
    of_format_1 = F.col("fingerprint").isNull() & F.col("reader").isNull()
    if files.where(of_format_1).isEmpty():
        return
    files = files.join(warehouse.read(POSTS).groupBy("source").count(), "source", "left")
    reader = F.when(of_format_1 & (F.col("count") > F.col("posts")), OF_ALL_VERSIONS).otherwise(F.col("reader"))
    warehouse.delta(SOURCE_FILES).overwrite(SOURCE_FILES.conform(files.withColumn("reader", reader)))


def _make_closures_reversible(warehouse: Warehouse) -> None:
    """Up to format 4 a closed account had a tombstone, and a line of batch compliance one of each kind."""
    tombstones = warehouse.read(TOMBSTONES)
    accounts = tombstones.where("kind = 'account'").select("id", F.col("id").alias("user_id")).distinct()
    if accounts.isEmpty():
        return
    posts = tombstones.where("kind = 'post'").select("id", F.col("id").alias("post_id")).distinct()
    on_bluesky = F.col("user_id").startswith("bluesky:")
    notices = accounts.join(posts, "id", "left").withColumns(
        {
            "matter": F.when(on_bluesky, "status").when(F.col("post_id").isNull(), "deactivated").otherwise("deleted"),
            "effect": F.when(on_bluesky, "remove").otherwise("hide"),
            **dict.fromkeys(("noticed_at", "lapses_after", "subject_created_at"), F.lit(None)),
        }
    )
    warehouse.delta(NOTICES).overwrite(NOTICES.conform(notices))
    warehouse.delta(TOMBSTONES).overwrite(TOMBSTONES.conform(tombstones.where("kind != 'account'")))


def _filled(posts: DataFrame) -> DataFrame:
    """The columns of format 3, as far as the stored text shows them."""

    def fill(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            texts = batch["text"].fill_null("").to_pylist()
            links = pa.array([list(dict.fromkeys(find_links(text))) for text in texts], pa.list_(pa.string()))
            yield batch.append_column("language", pa.array(map(identify, texts), pa.string())).append_column(
                "links", links
            )

    old = posts.drop("language", "links", "extra")
    schema = ", ".join([*(f"{name} {kind}" for name, kind in old.dtypes), "language string", "links array<string>"])
    is_repost = F.coalesce(F.exists("interactions", lambda edge: edge["kind"] == "repost"), F.lit(False))
    return old.mapInArrow(fill, schema).withColumns({"is_repost": is_repost, "extra": F.lit(None)})


def _list_builds(warehouse: Warehouse) -> None:
    """Format 1 kept one build a cutoff, and of that the settings given are still of use."""
    for name in warehouse.note_names():
        note = warehouse.note(name)
        if re.fullmatch(r"\w+-\d{8}T[\d.]+", name) and isinstance(note, dict):
            warehouse.write_note(name, [{"settings": {}, "given": note["settings"]}])
