"""How a recommender's time grows: a tenth of a synthetic archive against all of it.

    spark-submit --driver-memory 4g benchmarks/recommend.py     # integrated: 500,000 users, 50,000 hashtags
    spark-submit --driver-memory 4g benchmarks/recommend.py --model ranker --users 30000

It times the job `recommend`, with its tuning, from stored posts to stored lists. The core and the dimensions at the
cutoff are other jobs' work, and are built first. With --folder they are kept for the next run.
"""

import argparse
import tempfile
import time
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_hashtags.commands.cli import execute
from spark_hashtags.runtime.session import start_session
from spark_hashtags.synthetic.frames import posts_frame
from spark_hashtags.synthetic.world import World
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

POSTS_A_USER, WEEKS = 10, 12


def job(name: str, warehouse: Warehouse, *flags: str) -> float:
    started = time.perf_counter()
    if execute([name, "--warehouse", warehouse.uri, *flags]):
        raise SystemExit(f"{name} failed")
    return time.perf_counter() - started


def prepared(spark: SparkSession, folder: Path, users: int) -> Warehouse:
    warehouse = Warehouse(spark, str(folder / str(users)))
    if not warehouse.exists(POSTS):
        world = World(users=users, hashtags=users // 10, posts=POSTS_A_USER * users, weeks=WEEKS)
        warehouse.append(POSTS, posts_frame(spark, world).withColumn("source", F.lit("synthetic")))
        job("build-core", warehouse, "--weeks", str(WEEKS))
        job("dimensions", warehouse, "--weeks", str(WEEKS))
    return warehouse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="integrated")
    parser.add_argument("--users", type=int, default=500_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--prepare-only", action="store_true")
    arguments, spark = parser.parse_args(), start_session("benchmark")
    with tempfile.TemporaryDirectory() as temporary:
        sizes = (500, arguments.users // 10, arguments.users)  # the first warms the JVM up
        warehouses = [prepared(spark, arguments.folder or Path(temporary), users) for users in sizes]
        if not arguments.prepare_only:
            _, tenth, whole = (job("recommend", one, "--model", arguments.model) for one in warehouses)
            print(f"{arguments.model}, with {spark.conf.get('spark.driver.memory', '1g')} of Spark memory:")
            print(f"{sizes[1]:,} users {tenth:.0f} s; {sizes[2]:,} users {whole:.0f} s; ratio {whole / tenth:.1f}")


if __name__ == "__main__":
    main()
