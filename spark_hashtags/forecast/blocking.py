"""Turn posts into shards: bin the uses, split large hashtags into blocks of users, and pack them into tasks."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.forecast.activity import BinnedUses, Indices, distinct_rows, ones_matrix
from spark_hashtags.forecast.shard import Shard
from spark_hashtags.runtime.blocks import Blocks, scatter
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.placement import balance
from spark_hashtags.runtime.pool import python_parallelism

ONE_TASK_USES = 200_000  # up to here a Spark job a sweep would cost more than the sweep
BLOCK_USES = 2_000_000  # a worker then needs well under 1 GB
_FIXED_COST = 3_000  # fitting even a tiny hashtag takes about as long as this many uses
_TASK_COST = 500_000


class ShardUsers(NamedTuple):
    """The ids of a shard's users, and each one's distinct row.

    They are kept apart, so that sweeps do not carry them.
    """

    user_ids: pa.Array
    row_of: Indices
    uses: BinnedUses | None  # only the hazard model needs more than the ones


Packed = list[tuple[Shard, ShardUsers]]  # the shards that one task handles


def binned_uses(posts: DataFrame, as_of: datetime, bin_seconds: int, span: int) -> DataFrame:
    """Return (hashtag, user_id, bin, to_bin_end, original) for each use in the `span` bins before `as_of`.

    Bin 0 is the oldest.
    """
    age = F.unix_micros(F.lit(as_of)) - F.unix_micros("created_at")
    bins_back = F.call_function("div", age - 1, F.lit(bin_seconds * 10**6))
    recent = posts.where((F.col("created_at") < F.lit(as_of)) & (bins_back < span))
    return recent.select(
        F.explode("hashtags").alias("hashtag"),
        "user_id",
        (span - 1 - bins_back).cast("int").alias("bin"),
        (age / (bin_seconds * 10**6) - bins_back).cast("float").alias("to_bin_end"),
        (~F.coalesce(F.exists("interactions", lambda one: one["kind"] == "repost"), F.lit(False))).alias("original"),
    )


def block_count(uses: int, cores: int) -> int:
    """Choose one block for a small hashtag, and otherwise enough to keep the cores busy and each block bounded."""
    if uses <= ONE_TASK_USES:
        return 1
    busy = min(cores, -(-2 * uses // ONE_TASK_USES))
    return max(2, busy * -(-uses // (busy * BLOCK_USES)))


def pack(
    uses: DataFrame, sizes: Mapping[str, int], blocks: Mapping[str, int], span: int, detailed: bool = False
) -> Blocks[Packed]:
    """Build the shards of the hashtags in `blocks`, spread evenly over tasks.

    If `detailed`, their `ShardUsers` keep every use.
    """
    spark, hashtags = uses.sparkSession, sorted(blocks)
    costs = [_FIXED_COST + sizes[tag] / blocks[tag] for tag in hashtags for _ in range(blocks[tag])]
    split = max(blocks.values()) > 1
    cores = parallelism(spark) if split else python_parallelism(spark)
    waves = -(-int(sum(costs)) // (cores * (BLOCK_USES if split else _TASK_COST)))
    tasks = min(len(costs), max(cores * waves, *blocks.values()))
    task_of_shard, counts = np.array(balance(costs, tasks)), np.array([blocks[tag] for tag in hashtags])
    first_shard = np.cumsum(counts) - counts

    def route(rows: pa.Table) -> np.ndarray:
        number = rows["number"].to_numpy()
        return task_of_shard[first_shard[number] + rows["draw"].to_numpy() % counts[number]]

    numbers = spark.createDataFrame(pa.table({"hashtag": hashtags, "number": np.arange(len(hashtags), dtype=np.int32)}))
    details = ("to_bin_end", "original") if detailed else ()
    rows = uses.join(F.broadcast(numbers), "hashtag").select(
        "number", F.hash("user_id").alias("draw"), "user_id", "bin", *details
    )
    return scatter(rows, tasks, route).map(lambda table: _shards_of(table, hashtags, span))


def _shards_of(table: pa.Table, hashtags: list[str], span: int) -> Packed:
    if not len(table):
        return []
    number = table["number"].to_numpy()
    order = np.argsort(number, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(number[order])) + 1)
    table = table.combine_chunks()
    return [
        make_shard(hashtags[number[rows[0]]], table.take(rows) if len(groups) > 1 else table, span) for rows in groups
    ]


def make_shard(hashtag: str, uses: pa.Table, span: int) -> tuple[Shard, ShardUsers]:
    """Build one shard from rows (user_id, bin), merging the users whose rows are equal."""
    users = pc.dictionary_encode(uses["user_id"].combine_chunks())
    ones = ones_matrix(users.indices.to_numpy(), uses["bin"].to_numpy(), (len(users.dictionary), span))
    distinct = distinct_rows(ones)
    kept = None
    if "original" in uses.column_names:
        kept = BinnedUses(users.indices.to_numpy(), *(uses[name].to_numpy() for name in BinnedUses._fields[1:]))
    return Shard(hashtag, distinct.rows, distinct.counts), ShardUsers(users.dictionary, distinct.row_of, kept)
