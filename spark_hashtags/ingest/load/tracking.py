"""The terms that a warehouse counts as hashtags, which hold for all of its posts."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from spark_hashtags.ingest.normalise.terms import Terms
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS, TRACKED_TERMS

_CASHTAGS, _PHRASE = "cashtags", "phrase"


def remembered(warehouse: Warehouse) -> Terms:
    rows = warehouse.delta(TRACKED_TERMS).read_small() if warehouse.exists(TRACKED_TERMS) else []
    phrases = sorted(row["phrase"] for row in rows if row["kind"] == _PHRASE)
    return Terms(any(row["kind"] == _CASHTAGS for row in rows), tuple(phrases))


def change(warehouse: Warehouse, before: Terms, terms: Terms) -> None:
    """Remember other terms, and find them in the stored posts, whose files may be gone."""

    def retagged(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (terms.added_to(batch, before) for batch in batches)

    for table in filter(warehouse.exists, (POSTS, POST_COPIES)):
        posts = table.conform(warehouse.read(table))
        warehouse.overwrite(table, checkpoint(posts.mapInArrow(retagged, posts.schema)))
    rows = [{"kind": _PHRASE, "phrase": phrase} for phrase in terms.phrases]
    if terms.cashtags:
        rows.append({"kind": _CASHTAGS})
    warehouse.overwrite(TRACKED_TERMS, warehouse.rows(TRACKED_TERMS, rows))
