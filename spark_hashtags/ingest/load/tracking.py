"""The terms that a warehouse counts as hashtags, which hold for all of its posts."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_hashtags.ingest.normalise.terms import Terms
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS, TRACKED_TERMS

_CASHTAGS, _PHRASE = "cashtags", "phrase"


def remembered(warehouse: Warehouse) -> Terms:
    rows = warehouse.delta(TRACKED_TERMS).read_small() if warehouse.exists(TRACKED_TERMS) else []
    phrases = sorted(row["phrase"] for row in rows if row["kind"] == _PHRASE)
    return Terms(any(row["kind"] == _CASHTAGS for row in rows), tuple(phrases))


def retagged(posts: DataFrame, before: Terms, terms: Terms) -> DataFrame:
    def retag(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (terms.added_to(batch, before) for batch in batches)

    posts = POSTS.conform(posts)
    return posts.mapInArrow(retag, posts.schema)


def change(warehouse: Warehouse, before: Terms, terms: Terms) -> None:
    """Remember other terms, and find them in the stored posts, whose files may be gone."""
    for table in filter(warehouse.exists, (POSTS, POST_COPIES)):
        warehouse.overwrite(table, checkpoint(retagged(warehouse.read(table), before, terms)))
    rows = [{"kind": _PHRASE, "phrase": phrase} for phrase in terms.phrases]
    if terms.cashtags:
        rows.append({"kind": _CASHTAGS})
    warehouse.overwrite(TRACKED_TERMS, warehouse.rows(TRACKED_TERMS, rows))
