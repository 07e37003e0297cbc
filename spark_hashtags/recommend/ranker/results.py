"""Compute the ranker's lists and audiences in one pass over the users."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.errors import suggest
from spark_hashtags.recommend import lists
from spark_hashtags.recommend.models.popularity import Popularity, fit_popularity
from spark_hashtags.recommend.ranker.serving import AUDIENCE, Audiences, BlockRanker, RankerState
from spark_hashtags.recommend.ranker.training import RankerTraining
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.arrow import decode, encode
from spark_hashtags.settings import show_time

LEADING_HASHTAGS = 1_000  # that get an audience without being named
_SUGGESTIONS = 5_000


def item_indices(snapshot: Snapshot, typed: Sequence[str]) -> list[int]:
    """Look up hashtags, as people type them, in the vocabulary. An unknown one is left out, with a note."""
    names = snapshot.vocabulary.names
    words = (word for text in typed for word in text.replace(",", " ").split())
    hashtags = [hashtag for word in words if (hashtag := normalise_hashtag(word))]
    items = {hashtag: names.index(hashtag).as_py() for hashtag in hashtags}
    for hashtag in (hashtag for hashtag, item in items.items() if item < 0):
        hint = suggest(hashtag, names[:_SUGGESTIONS].to_pylist(), "#")
        snapshot.note("unknown_audience", hashtag=hashtag, as_of=show_time(snapshot.as_of), hint=hint)
    return [item for item in items.values() if item >= 0]


def lists_and_audiences(snapshot: Snapshot, n: int, named: Sequence[int]) -> tuple[DataFrame, DataFrame] | None:
    """Return both tables' rows, or None without a model. The items in `named` must get an audience."""
    training = RankerTraining.of(snapshot)
    if not (states := training.states([None], named)):
        return None
    wanted, names = np.zeros(len(snapshot.vocabulary), bool), snapshot.names
    wanted[[*training.context.expected(LEADING_HASHTAGS), *named]] = True

    def rows(users: Users, state: RankerState, popularity: Popularity) -> Iterator[pa.RecordBatch]:
        ranker, audiences = BlockRanker(users, state), Audiences(wanted, n)
        builder = lists.ListBuilder(ranker.scorer(audiences), popularity, needs_core=False)
        yield from builder.rows([(scope, {}) for scope in lists.SCOPES], n, names.value)
        yield from audiences.rows(ranker, names.value)

    def by_table(batches: Iterator[pa.RecordBatch]) -> list[tuple[bool, bytes]]:
        return [(batch["scope"][0].as_py() == AUDIENCE, encode(batch)) for batch in batches if len(batch)]

    # Checkpointed, so that no block is scored twice.
    scored = snapshot.users.map(rows, states, fit_popularity(snapshot)).map(by_table).checkpoint()

    def frame(of_audiences: bool) -> DataFrame:
        def batches(block: list[tuple[bool, bytes]]) -> Iterator[pa.RecordBatch]:
            return (b for kind, stream in block if kind == of_audiences for b in decode(stream).to_batches())

        return scored.to_frame(batches, lists.COLUMNS)

    rank = F.row_number().over(Window.partitionBy("hashtag").orderBy(F.desc("score"), key("user_id")))
    audiences = frame(True).withColumn("rank", rank).where(F.col("rank") <= n)
    return frame(False), audiences.withColumnRenamed("score", "probability")
