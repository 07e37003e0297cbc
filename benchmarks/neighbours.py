"""Neighbour search on users' DWT patterns, against MLlib's BucketedRandomProjectionLSH join, in one session.

    python benchmarks/neighbours.py                 # makes the patterns of 100,000 synthetic users first
    python benchmarks/neighbours.py --warehouse W   # takes the latest ones from a warehouse

Both start from cached rows and end with each user's 30 nearest. The peer gets hints that a user would not have: its
distance threshold is the true distance within which 95% of the neighbours lie, and its buckets are as long. It is
stopped once it has taken --patience times as long as ours.
"""

import argparse
import tempfile
import threading
import time
from functools import partial

import numpy as np
from pyspark.ml.feature import BucketedRandomProjectionLSH
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from session import job_session

from spark_hashtags.cli.main import execute
from spark_hashtags.common.columns import key
from spark_hashtags.dimensions.tables import USER_PATTERNS
from spark_hashtags.recommend.neighbours.indexes import Geometry, Neighbours, PlainIndex, Points, pattern_index, recall
from spark_hashtags.recommend.neighbours.search import nearest
from spark_hashtags.recommend.routing import scatter_by_key
from spark_hashtags.runtime.arrow import matrix
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.runtime.scratch import Scratch, using_scratch
from spark_hashtags.synthetic.frames import posts_frame
from spark_hashtags.synthetic.world import World
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

K, PROBES, HASH_TABLES = 30, 1_000, 3


def patterns(spark: SparkSession, location: str) -> DataFrame:
    warehouse = Warehouse(spark, location)
    if not warehouse.exists(POSTS):
        world = World(users=100_000, hashtags=50_000, posts=2_000_000, weeks=41)
        warehouse.append(POSTS, posts_frame(spark, world).withColumn("source", F.lit("synthetic")))
    if not warehouse.exists(USER_PATTERNS):
        execute(["dimensions", "--warehouse", location])
    stored = warehouse.read(USER_PATTERNS)
    latest = stored.join(stored.agg(F.max("as_of").alias("as_of")), "as_of")
    return latest.select(key("user_id").alias("key"), "dwt").repartition(4).localCheckpoint()


def ours(rows: DataFrame, size: int, width: int) -> tuple[float, np.ndarray, Neighbours]:
    started = time.perf_counter()
    blocks = scatter_by_key(rows, 4).map(lambda table: table.sort_by("key"))
    points = blocks.map(lambda table: Points(table["key"].to_numpy(), matrix(table["dwt"], width))).checkpoint()
    found, _ = nearest(points, points, size, partial(pattern_index, geometry=Geometry(), k=K, seed=0), K)
    seconds = time.perf_counter() - started
    return seconds, np.concatenate(points.map(lambda block: block.keys).collect()), Neighbours.stack(found.collect())


def peer(rows: DataFrame, reach: float, patience: float) -> float | None:
    """Its seconds, or None if it was stopped."""
    timer, started = threading.Timer(patience, rows.sparkSession.sparkContext.cancelAllJobs), time.perf_counter()
    timer.start()
    try:
        vectors = rows.select("key", array_to_vector("dwt").alias("vector"))
        hashing = BucketedRandomProjectionLSH(
            inputCol="vector", outputCol="hashes", bucketLength=reach, numHashTables=HASH_TABLES, seed=0
        )
        pairs = hashing.fit(vectors).approxSimilarityJoin(vectors, vectors, reach, "distance")
        pairs = pairs.select(F.col("datasetA.key").alias("key"), F.col("datasetB.key").alias("other"), "distance")
        place = F.row_number().over(Window.partitionBy("key").orderBy("distance"))
        pairs.where("key != other").withColumn("rank", place).where(F.col("rank") <= K).count()
        return time.perf_counter() - started
    except Exception:
        if time.perf_counter() - started < patience:
            raise
        return None
    finally:
        timer.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--warehouse")
    parser.add_argument("--patience", type=float, default=10)
    arguments, spark = parser.parse_args(), job_session()
    with tempfile.TemporaryDirectory() as temporary, using_scratch(Scratch(open_folder(spark, temporary))):
        compare(patterns(spark, arguments.warehouse or f"{temporary}/warehouse"), arguments)


def compare(rows: DataFrame, arguments: argparse.Namespace) -> None:
    table = rows.toArrow().sort_by("key")
    points = Points(table["key"].to_numpy(), matrix(table["dwt"], width := len(table["dwt"][0])))
    ours(warm_up := rows.limit(300).localCheckpoint(), 300, width)
    peer(warm_up, 0.1, 600)

    seconds, keys, found = ours(rows, len(table), width)
    assert np.array_equal(keys, points.keys)
    probes = np.random.default_rng(1).choice(len(keys), PROBES, replace=False)
    true = PlainIndex(points, Geometry()).search(Points(keys[probes], points.vectors[probes]), K)
    print(
        f"{len(keys):,} users x {width}: ours {seconds:.1f} s, recall {recall(found.of(probes), true):.3f}", flush=True
    )
    theirs = peer(rows, float(np.quantile(1 / true.similarity - 1, 0.95)), arguments.patience * seconds)
    print(
        f"LSH join: {theirs:.1f} s, {theirs / seconds:.1f} times ours"
        if theirs
        else f"LSH join: stopped unfinished at {arguments.patience:g} times ours"
    )


if __name__ == "__main__":
    main()
