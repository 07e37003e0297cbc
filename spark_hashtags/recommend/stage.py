"""Fitted models to the rows of the result tables."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.recommend import lists
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.models.mtlt import diffusion
from spark_hashtags.recommend.neighbours.indexes import Neighbours
from spark_hashtags.recommend.neighbours.spaces import hashtag_neighbours, user_neighbours
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tuning import Choices, can_fit, listers
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.arrow import to_frame
from spark_hashtags.settings import show_time


def require_data(past: Snapshot, models: Sequence[Model], *, core: bool = False) -> None:
    """`core` asks for a core even if no model needs one."""
    if not len(past.vocabulary):
        raise UserError(
            f"No post before {show_time(past.as_of)} has a hashtag. Choose a later --until, or ingest more."
        )
    unfit = [model.name for model in models if not can_fit(past, model)]
    if unfit or (core and not past.vocabulary.core_size):
        other = "" if core else f" {unfit[0]} learns from the core; ranker and bll need none."
        raise UserError(
            f"The {past.sources.k}-core of the {past.sources.weeks} weeks before {show_time(past.as_of)} is empty. "
            f"Run `build-core` with a smaller --k or more --weeks, or choose another --until.{other}"
        )


def union(frames: Sequence[DataFrame]) -> DataFrame:
    return reduce(DataFrame.unionByName, frames)


def recommendations(past: Snapshot, model: Model, choices: Choices, n: int) -> DataFrame:
    chosen, names = [(scope, choice.variant) for scope, choice in choices.items()], past.names
    scorers = model.fit(past, [variant for _, variant in chosen])
    batches = listers(past, model, scorers).flatMap(lambda lister: lister.rows(chosen, n, names.value))
    return to_frame(past.spark, batches, lists.COLUMNS).withColumn("model", F.lit(model.name))


def neighbour_rows(past: Snapshot, model: Model) -> DataFrame:
    """Of a model that has `neighbours`."""
    assert model.neighbours
    (kind, space), k = model.neighbours, past.settings.neighbours
    rows = past.shared(
        ("neighbour rows", kind, space), lambda: (_of_users if kind == "user" else _of_hashtags)(past, space, k)
    )
    labels = {"model": model.name, "kind": kind, "space": space, "search_recall": past.recall.get((kind, space))}
    absent = ("hashtag", "neighbour_hashtag") if kind == "user" else ("user_id", "neighbour_user_id")
    return rows.withColumns({name: F.lit(value) for name, value in (labels | dict.fromkeys(absent)).items()})


def _of_users(past: Snapshot, space: str, k: int) -> DataFrame:
    def batch(block: tuple[Users, Neighbours]) -> Iterator[pa.RecordBatch]:
        users, found = block[0], block[1].first(k)
        row, place = np.nonzero(found.similarity)
        columns = [users.ids.take(row), place + 1, found.keys[row, place], found.similarity[row, place]]
        yield pa.record_batch(columns, ["user_id", "rank", "key", "similarity"])

    batches = past.users.zip(user_neighbours(past, space)).flatMap(batch)
    rows = to_frame(past.spark, batches, "user_id string, rank long, key long, similarity double")
    return rows.join(past.authors.withColumnRenamed("user_id", "neighbour_user_id"), "key").drop("key")


def _of_hashtags(past: Snapshot, space: str, k: int) -> DataFrame:
    found, names = hashtag_neighbours(past, space).first(k), past.vocabulary.names
    tag, place = np.nonzero(found.similarity)
    columns = [names.take(tag), place + 1, names.take(found.keys[tag, place]), found.similarity[tag, place]]
    return past.spark.createDataFrame(pa.table(columns, ["hashtag", "rank", "neighbour_hashtag", "similarity"]))


def mtlt_parameters(past: Snapshot) -> DataFrame:
    fitted, core = diffusion(past), past.vocabulary.core_size
    columns = {"hashtag": past.vocabulary.names, "alpha": fitted.parameters[:, 0], "beta": fitted.parameters[:, 1]}
    counts = {name: cells.sum(axis=1).astype(np.int64) for name, cells in fitted.counts._asdict().items()}
    return past.spark.createDataFrame(pa.table(columns | counts).slice(0, core))
