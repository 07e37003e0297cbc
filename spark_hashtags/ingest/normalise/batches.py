"""Posts as Arrow columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.ingest.records import Post

TEXT, TIME = pa.string(), pa.timestamp("us", "UTC")
INTERACTION = pa.struct([(name, TEXT) for name in ("kind", "user_id", "user_name", "post_id")])
_TYPES = {
    **dict.fromkeys(("created_at", "edited_at", "account_created_at"), TIME),
    **dict.fromkeys(("hashtags", "links"), pa.list_(TEXT)),
    **dict.fromkeys(("followers", "followees"), pa.int64()),
    **dict.fromkeys(("quotable", "indexable", "is_bot", "by_handle"), pa.bool_()),
    "interactions": pa.list_(INTERACTION),
}
POST_SCHEMA = pa.schema([(name, _TYPES.get(name, TEXT)) for name in Post._fields])


def to_batch(posts: Sequence[Post]) -> pa.RecordBatch:
    return pa.RecordBatch.from_struct_array(pa.array(posts, pa.struct(POST_SCHEMA)))


def are_reposts(batch: pa.RecordBatch) -> pa.Array:
    edges, found = batch["interactions"], np.zeros(batch.num_rows, bool)
    found[pc.list_parent_indices(edges).filter(pc.equal(edges.flatten().field("kind"), "repost")).to_numpy()] = True
    return pa.array(found)
