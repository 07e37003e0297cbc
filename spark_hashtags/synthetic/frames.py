"""Generate the synthetic world as DataFrames, for benchmarks that do not measure ingest."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_hashtags.synthetic.posts import SyntheticPost, chunk, chunk_count, user_id
from spark_hashtags.synthetic.words import user_name
from spark_hashtags.synthetic.world import FIRST_USER_ID, World

_USERS_AT_ONCE = 20_000
_POSTS = (
    "post_id string, user_id string, user_name string, created_at timestamp, text string, hashtags array<string>, "
    "interactions array<struct<kind string, user_id string, user_name string, post_id string>>, "
    "followers long, followees long"
)


def _row(post: SyntheticPost) -> dict[str, object]:
    edge = {"kind": post.kind, "user_id": user_id(post.target), "user_name": user_name(post.target)}
    return {
        "post_id": str(post.post_id),
        "user_id": user_id(post.user),
        "user_name": user_name(post.user),
        "created_at": post.second * 1_000_000,
        "text": post.text,
        "hashtags": [tag.lower() for tag in post.hashtags],
        "interactions": [] if post.kind == "plain" else [edge],
        "followers": post.followers,
        "followees": post.followees,
    }


def _numbers(batches: Iterable[pa.RecordBatch]) -> Iterator[int]:
    return (number for batch in batches for number in batch["id"].to_pylist())


def posts_frame(spark: SparkSession, world: World) -> DataFrame:
    """Generate the content columns of the table `posts`."""
    schema = spark.createDataFrame([], _POSTS).limit(0).toArrow().schema

    def generate(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for index in _numbers(batches):
            yield pa.RecordBatch.from_pylist([_row(post) for post in chunk(world, index)], schema)

    return spark.range(chunk_count(world)).mapInArrow(generate, _POSTS)


def follows_frame(spark: SparkSession, world: World) -> DataFrame:
    """Generate the rows (follower_id, followee_id)."""

    def generate(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for first in _numbers(batches):
            pairs = world.follows(first, first + _USERS_AT_ONCE) + FIRST_USER_ID
            yield pa.record_batch([pa.array(ids).cast(pa.string()) for ids in pairs.T], ["follower_id", "followee_id"])

    return spark.range(0, world.users, _USERS_AT_ONCE).mapInArrow(generate, "follower_id string, followee_id string")
