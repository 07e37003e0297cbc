"""Does `coordination` find planted groups and nothing else, and how does it compare with another tool?

    python benchmarks/coordination.py planted
    python benchmarks/coordination.py peer [--warehouse DIR | --viral] [--engine spark]

`peer` needs `pip install coordination-network-toolkit`. It compares the pairs for the same repost and the same text
before any test of chance, on a warehouse's posts or else on 2 million synthetic ones. Each side's time starts with
the posts in its own store, and ends with the pairs in it. Only with --viral are bursts so large that our bound leaves
pairs out, and so saves us work that the toolkit does.
"""

import argparse
import contextlib
import io
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from spark_hashtags.common.columns import key
from spark_hashtags.networks.actions import actions_of
from spark_hashtags.networks.coactions import KINDS, MOST_PARTNERS, AccountPairs
from spark_hashtags.networks.coordination import LEVEL, count_pairs, find_coordination
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.runtime.scratch import Scratch, checkpoint, using_scratch
from spark_hashtags.runtime.sessions import prepared
from spark_hashtags.runtime.starting import running
from spark_hashtags.synthetic.cascades import Cascades
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

WINDOW = 60
PEER_TABLES = {"repost": "co_retweet_network", "text": "co_tweet_network"}


def findings(spark: SparkSession, world: Cascades) -> set[frozenset[str]]:
    rows = find_coordination(checkpoint(spark.createDataFrame(world.table())), world.posts, WINDOW).rows
    return {frozenset((row.user_id, row.other_id)) for row in rows.where(f"q_value <= {LEVEL}").collect()}


def planted(spark: SparkSession) -> None:
    for items in (4, 6, 8, 12):
        hits = found = true = 0
        for seed in range(5):
            world = Cascades(groups=4, group_items=items, seed=seed)
            truth = {frozenset(pair) for group in world.planted() for pair in combinations(group, 2)}
            pairs = findings(spark, world)
            hits, found, true = hits + len(pairs & truth), found + len(pairs), true + len(truth)
        print(f"{items:2} items a group: precision {hits / max(found, 1):.3f}, recall {hits / true:.3f}, of pairs")
    for users, camps in ((2_000, 10), (300, 10), (2_000, 1)):
        alarms = sum(bool(findings(spark, Cascades(users, camps=camps, seed=seed))) for seed in range(20))
        print(f"Organic bursts alone, {users} users in {camps} camps: {alarms} of 20 runs report a pair")


def pair_codes(users: np.ndarray, others: np.ndarray) -> np.ndarray:
    """One integer for each unordered pair of account numbers, since tens of millions of tuples would not fit."""
    return np.minimum(users, others).astype(np.int64) << 32 | np.maximum(users, others)


def ours(posts: DataFrame, count: int, accounts: pd.DataFrame) -> tuple[float, dict[str, np.ndarray]]:
    def close(pairs: AccountPairs) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch([column[pairs.events > 0] for column in pairs[:3]], ["kind", "user", "other"])

    started = time.perf_counter()
    pairs = count_pairs(actions_of(posts, tuple(PEER_TABLES)), count, WINDOW).pairs
    rows = checkpoint(pairs.to_frame(close, "kind tinyint, user long, other long"))
    seconds = time.perf_counter() - started
    kinds, *keys = (column.to_numpy() for column in rows.toArrow().columns)
    codes = pair_codes(*map(pd.Index(accounts["key"]).get_indexer, keys))
    return seconds, {kind: codes[kinds == KINDS.index(kind)] for kind in PEER_TABLES}


def theirs(posts: pa.Table, database: Path, accounts: pd.DataFrame) -> tuple[float, dict[str, np.ndarray]]:
    from coordination_network_toolkit import compute_networks, preprocess

    def message(post: dict) -> tuple:
        # A repost whose original has no known id is known by its text, as it is in ours.
        ids = [one["post_id"] for one in post["interactions"] if one["kind"] == "repost"]
        original = post["is_repost"] and ((ids and ids[0]) or post["text"])
        return post["post_id"], post["user_id"], "", original, "", post["text"], int(post["created_at"].timestamp()), []

    preprocess.preprocess_data(
        str(database), (message(post) for batch in posts.to_batches(10_000) for post in batch.to_pylist())
    )
    started, cores = time.perf_counter(), os.cpu_count()
    with contextlib.redirect_stdout(io.StringIO()):
        compute_networks.compute_co_retweet_parallel(str(database), WINDOW, n_threads=cores, min_edge_weight=1)
        compute_networks.compute_co_tweet_network(str(database), WINDOW, n_threads=cores, min_edge_weight=1)
    seconds, found = time.perf_counter() - started, {}
    numbers = {user_id: number for number, user_id in enumerate(accounts["user_id"])}
    with contextlib.closing(sqlite3.connect(database)) as tables:
        for kind, name in PEER_TABLES.items():
            rows = tables.execute(f"SELECT user_1, user_2 FROM {name} WHERE user_1 < user_2")
            found[kind] = pair_codes(
                *np.fromiter((numbers[user] for row in rows for user in row), int).reshape(-1, 2).T
            )
    return seconds, found


def peer(spark: SparkSession, warehouse: str | None, viral: bool, folder: Path) -> None:
    if warehouse:
        posts = Warehouse(spark, warehouse).read(POSTS)
        table = posts.toArrow()
    else:
        # An account acts on an item only once, so a fifth of the viral archive's draws fall away.
        size = {"posts": 2_480_000} if viral else {"posts": 2_020_000, "largest_burst": MOST_PARTNERS}
        table = Cascades(users=100_000, days=280, camps=20, groups=20, **size).table()
        (folder / "posts").mkdir()
        for number, part in enumerate(np.array_split(np.arange(len(table)), 8)):
            pq.write_table(table.take(part), folder / "posts" / f"{number}.parquet")
        posts = spark.read.parquet(str(folder / "posts"))
    accounts = posts.select(key("user_id").alias("key"), "user_id").distinct().toPandas()
    own_time, own = ours(posts, len(table), accounts)
    other_time, other = theirs(table, folder / "peer.db", accounts)
    print(f"{len(table):,} posts: {own_time:.1f} s against {other_time:.1f} s, or {other_time / own_time:.1f}x")
    for kind in PEER_TABLES:
        both = len(np.intersect1d(own[kind], other[kind], assume_unique=True))
        only_own, only_other = len(own[kind]) - both, len(other[kind]) - both
        print(f"{kind}: {both:,} pairs in both, {only_own:,} only in ours, {only_other:,} only in the toolkit's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=("planted", "peer"))
    parser.add_argument("--warehouse")
    parser.add_argument("--viral", action="store_true")
    parser.add_argument("--engine", choices=("embedded", "spark"), default="embedded")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(arguments.engine, "benchmark") as spark,
        prepared(spark, delta=False),
        using_scratch(Scratch(open_folder(spark, folder))),
    ):
        planted(spark) if arguments.check == "planted" else peer(
            spark, arguments.warehouse, arguments.viral, Path(folder)
        )


if __name__ == "__main__":
    main()
