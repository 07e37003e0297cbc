"""Build the histories of a snapshot's blocks, and of the reference and training users, which reach the driver."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.arrays import find
from spark_hashtags.common.columns import key
from spark_hashtags.recommend.models.mtlt import followees_of
from spark_hashtags.recommend.models.threshold import Followees
from spark_hashtags.recommend.ranker.context import HASHTAG_DIMENSIONS, HashtagMetadata
from spark_hashtags.recommend.ranker.families import USER_DIMENSIONS
from spark_hashtags.recommend.ranker.history import History, WeeklyDimensions
from spark_hashtags.recommend.ranker.panel import PanelCoverage, Queue, at_random, most_active
from spark_hashtags.recommend.ranker.words import WordHasher
from spark_hashtags.recommend.routing import scatter_by_key
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.runtime.pool import in_pool
from spark_hashtags.runtime.python_rows import map_batches

_NO_WEEKS = pa.schema({"key": pa.int64(), "age": pa.float64(), "dimensions": pa.list_(pa.float32())}).empty_table()


class Records(NamedTuple):
    """Some users' sorted keys, and their rows of three tables."""

    keys: np.ndarray
    posts: pa.Table
    edges: pa.Table
    weeks: pa.Table

    def of_users(self, keys: np.ndarray) -> "Records":
        tables = (table.filter(find(keys, table["key"].to_numpy()) >= 0) for table in self[1:])
        return Records(self.keys[find(keys, self.keys) >= 0], *tables)

    @classmethod
    def joined(cls, parts: list["Records"]) -> "Records":
        keys, *tables = zip(*parts, strict=True)
        return cls(np.sort(np.concatenate(keys)), *map(pa.concat_tables, tables))


def records(snapshot: Snapshot, text_days: float, *, dimensions: bool) -> Blocks[Records]:
    """Gather each block's posts, edges and weeks.

    Text older than `text_days` is not read, so an older post matters only if it has a hashtag.
    """
    names, recent = snapshot.names, snapshot.age("created_at") <= text_days

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        reader = WordHasher(names.value)
        for batch in batches:
            items = pc.index_in(batch["hashtags"].flatten(), names.value)  # null beyond the vocabulary
            post = batch["hashtags"].value_parent_indices().filter(items.is_valid()).to_numpy()
            lists = pa.ListArray.from_arrays(
                np.searchsorted(post, np.arange(len(batch) + 1)).astype(np.int32), items.drop_null()
            )
            yield pa.record_batch(
                [batch["key"], batch["age"], lists, reader.words(batch["text"])], ["key", "age", "items", "words"]
            )

    posts = snapshot.posts.where(recent | (F.size("hashtags") > 0)).select(
        key("user_id").alias("key"),
        snapshot.age("created_at").alias("age"),
        "hashtags",
        F.when(recent, F.col("text")).alias("text"),
    )
    posts = map_batches(
        posts, in_pool(snapshot.spark, read), "key long, age double, items array<int>, words array<int>"
    )
    if dimensions:
        profiled = snapshot.sources.user_weeks(snapshot.as_of).withColumn("key", key("user_id"))
        weeks = scatter_by_key(_active_weeks(snapshot, profiled, USER_DIMENSIONS), snapshot.blocks)
    else:
        weeks = snapshot.in_every_block(_NO_WEEKS)
    scattered = scatter_by_key(posts, snapshot.blocks)
    found = snapshot.users.map(lambda users: users.keys).map(Records, scattered, snapshot.edges, weeks).checkpoint()
    scattered.release()
    return found


def _active_weeks(snapshot: Snapshot, weeks: DataFrame, dimensions: tuple[str, ...]) -> DataFrame:
    """Keep the ended weeks that have posts.

    A silent week has a row only if its subject posts later, which would leak the future.
    """
    age = snapshot.as_of.timestamp() / 86_400 - F.unix_date("week") - 7
    values = F.array(*(F.coalesce(F.col(name), F.lit(float("nan"))).cast("float") for name in dimensions))
    return weeks.where((F.col("posts") > 0) & (age >= 0)).select("key", age.alias("age"), values.alias("dimensions"))


def hashtag_metadata(snapshot: Snapshot, *, dimensions: bool) -> HashtagMetadata:
    """Collect the names and weekly dimensions of the vocabulary's hashtags."""
    weeks = _NO_WEEKS
    if dimensions:
        tagged = snapshot.with_item_index(snapshot.sources.hashtag_weeks(snapshot.as_of)).withColumnRenamed(
            "item", "key"
        )
        weeks = _active_weeks(snapshot, tagged, HASHTAG_DIMENSIONS).toArrow()
    return HashtagMetadata.of(
        snapshot.vocabulary.names, WeeklyDimensions.of(weeks["key"].to_numpy(), weeks, len(HASHTAG_DIMENSIONS))
    )


def histories(snapshot: Snapshot, groups: Blocks[Records]) -> Blocks[History]:
    """Turn each group's records into a `History`, fetching its followees' first uses."""
    hashtags = len(snapshot.vocabulary)

    def build(group: Records, followees: Followees) -> History:
        profiles = WeeklyDimensions.of(
            find(group.keys, group.weeks["key"].to_numpy()), group.weeks, len(USER_DIMENSIONS)
        )
        return History.of(group.keys, group.posts, followees, profiles, hashtags)

    edges = groups.map(lambda group: (group.keys, np.ones(len(group.keys), bool), group.edges))
    return groups.map(build, followees_of(snapshot, edges, hashtags))


def group_histories(
    snapshot: Snapshot, blocks: Blocks[Records], times: Sequence[int], share: float
) -> tuple[list[History], History]:
    """Return the reference users as of each of these days back, and a random share of all users.

    All groups are bounded, and in a small archive each may be everyone.
    """
    posts = blocks.map(
        lambda block: np.bincount(find(block.keys, block.posts["key"].to_numpy()), minlength=len(block.keys))
    )

    def queues(users: Users, counts: np.ndarray) -> list[Queue]:
        return [at_random(users, counts, share), *(most_active(users, counts, days_back) for days_back in times)]

    found = snapshot.users.map(queues, posts).reduce(
        lambda a, b: [x.joined(y).first() for x, y in zip(a, b, strict=True)]
    )
    sample, *leaders = (queue.admitted() for queue in found)
    panels = leaders
    if any(queue.may_leave_out() for queue in found[1:]):

        def coverage(users: Users, counts: np.ndarray) -> list[PanelCoverage]:
            return [PanelCoverage.of(users, counts, *pair) for pair in zip(leaders, times, strict=True)]

        covered = snapshot.users.map(coverage, posts).reduce(lambda a, b: list(map(PanelCoverage.plus, a, b)))
        panels = [np.union1d(keys, one.representatives()) for keys, one in zip(leaders, covered, strict=True)]
    groups = {keys.tobytes(): keys for keys in (sample, *panels)}
    members = blocks.map(lambda block: list(enumerate(map(block.of_users, groups.values()))))
    built = dict(
        zip(groups, histories(snapshot, members.shuffle(len(groups)).map(Records.joined)).collect(), strict=True)
    )
    return [built[keys.tobytes()] for keys in panels], built[sample.tobytes()]
