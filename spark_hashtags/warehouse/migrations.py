"""Bringing a warehouse of an older format up to date. Readers need none of this: a missing column reads as null."""

import re
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.languages import identify
from spark_hashtags.common.text_rules import find_links
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS


def migrate(warehouse: Warehouse) -> None:
    """Each step can be repeated, and the version is written last, so the next job finishes a killed migration."""
    for table in warehouse.tables():
        warehouse.delta(table).add_missing_columns()
    for table in filter(warehouse.exists, (POSTS, POST_COPIES)):
        posts = warehouse.read(table)
        if not posts.where("is_repost IS NULL").isEmpty():
            posts = _filled(posts)
        if not posts.where("quotable IS NULL").isEmpty():
            warehouse.delta(table).overwrite(table.conform(_with_audience(posts)))
    _list_builds(warehouse)
    warehouse.write_note("post_days", None)  # its hashes left some columns out
    warehouse.write_format()


def _with_audience(posts: DataFrame) -> DataFrame:
    """The columns of format 5. Only its file knows the wishes of a Mastodon or Bluesky post, so it stays unquoted."""
    is_shown = ~F.col("user_id").rlike("^(mastodon|bluesky):")
    by_handle = F.col("user_id").eqNullSafe(F.lower("user_name"))
    return posts.withColumns(
        {"quotable": is_shown, "indexable": is_shown, "is_bot": F.lit(False), "by_handle": by_handle}
    )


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
