"""Build the rows of the table `neighbours`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.recommend.neighbours.indexes import Neighbours
from spark_hashtags.recommend.neighbours.spaces import hashtag_neighbours, user_neighbours
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users


def neighbour_rows(snapshot: Snapshot, kind: str, space: str) -> DataFrame:
    """Return a row for each subject and neighbour in one space. `kind` is "user" or "hashtag"."""
    search, k = _of_users if kind == "user" else _of_hashtags, snapshot.settings.neighbours
    rows = snapshot.cached(("neighbour rows", kind, space), lambda: search(snapshot, space, k))
    absent = ("hashtag", "neighbour_hashtag") if kind == "user" else ("user_id", "neighbour_user_id")
    labels = {name: F.lit(value).cast("string") for name, value in {"kind": kind, "space": space}.items()}
    labels |= dict.fromkeys(absent, F.lit(None).cast("string"))
    return rows.withColumns(labels | {"search_recall": F.lit(snapshot.recall.get((kind, space))).cast("double")})


def _of_users(snapshot: Snapshot, space: str, k: int) -> DataFrame:
    def batches(users: Users, neighbours: Neighbours) -> Iterator[pa.RecordBatch]:
        found = neighbours.first(k)
        row, rank = np.nonzero(found.similarity)
        columns = [users.ids.take(row), rank + 1, found.keys[row, rank], found.similarity[row, rank]]
        yield pa.record_batch(columns, ["user_id", "rank", "key", "similarity"])

    blocks = snapshot.users.map(batches, user_neighbours(snapshot, space))
    rows = blocks.to_frame(iter, "user_id string, rank long, key long, similarity double")
    return rows.join(snapshot.authors.withColumnRenamed("user_id", "neighbour_user_id"), "key").drop("key")


def _of_hashtags(snapshot: Snapshot, space: str, k: int) -> DataFrame:
    found, names = hashtag_neighbours(snapshot, space).first(k), snapshot.vocabulary.names
    item, rank = np.nonzero(found.similarity)
    columns = [names.take(item), rank + 1, names.take(found.keys[item, rank]), found.similarity[item, rank]]
    return snapshot.spark.createDataFrame(pa.table(columns, ["hashtag", "rank", "neighbour_hashtag", "similarity"]))
