"""How a recommender's time grows: a tenth of a synthetic archive against all of it.

    spark-submit --driver-memory 4g benchmarks/recommend.py     # integrated: 500,000 users, 50,000 hashtags
    spark-submit --driver-memory 4g benchmarks/recommend.py --model ranker --users 30000

It times everything from stored posts to stored lists: the cores, the graphs, tuning, fitting and scoring. The job
`dimensions` has its own benchmark, so here hashtags get random patterns of the usual width, and weeks no profiles.
With --folder the posts are kept for the next run.
"""

import argparse
import tempfile
import time
from datetime import datetime
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from session import job_session

from spark_hashtags.data.backing import FrameBacking
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.recommend import results as stage
from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.sources import Sources
from spark_hashtags.recommend.tables import RECOMMENDATIONS
from spark_hashtags.recommend.tuning import tune
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.runtime.scratch import Scratch, using_scratch
from spark_hashtags.settings import Options
from spark_hashtags.synthetic.frames import posts_frame
from spark_hashtags.synthetic.world import World
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

POSTS_A_USER, WEEKS, K, DWT_WIDTH = 10, 12, 5, 35


def prepared(spark: SparkSession, folder: Path, users: int) -> tuple[Warehouse, World]:
    warehouse = Warehouse(spark, str(folder / str(users)))
    world = World(users=users, hashtags=users // 10, posts=POSTS_A_USER * users, weeks=WEEKS)
    if not warehouse.exists(POSTS):
        warehouse.append(POSTS, posts_frame(spark, world).withColumn("source", F.lit("synthetic")))
    return warehouse, world


class NoisePatterns(Sources):
    """Random patterns stand in for the dimensions, which have a benchmark of their own."""

    def hashtag_patterns(self, cutoff: datetime) -> DataFrame:
        noise = F.array(*((F.xxhash64("hashtag", F.lit(place)) / 2.0**63).cast("float") for place in range(DWT_WIDTH)))
        return self.core(cutoff).select("hashtag").distinct().withColumns({"dwt": noise, "eros_weights": F.lit(None)})


def seconds(name: str, warehouse: Warehouse, world: World) -> float:
    started, model = time.perf_counter(), MODELS[name]
    backing = FrameBacking(warehouse.spark, world.posts, None)
    backing.spark, backing.tables[POSTS] = warehouse.spark, warehouse.read(POSTS)
    sources = NoisePatterns(Dataset.backed_by(backing), Options(CoreSettings(weeks=WEEKS, k=K)))
    past = Snapshot(sources, world.end, ModelSettings(), [name])
    choices = tune(past.sources, past.as_of, past.settings, [model], lambda _: None)
    lists = stage.recommendations(past, model, choices[name], 20)
    warehouse.overwrite(
        RECOMMENDATIONS,
        lists.withColumns({"model": F.lit(name), "as_of": F.lit(world.end), "run_id": F.lit("benchmark")}),
    )
    elapsed, known = time.perf_counter() - started, past.vocabulary
    print(
        f"{name}: {elapsed:.0f} s for {warehouse.read(RECOMMENDATIONS).count():,} rows; {past.user_count:,} users "
        f"({known.users_in_core:,} in the core) and {len(known):,} hashtags ({known.core_size:,})",
        flush=True,
    )
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=("integrated", "ranker"), default="integrated")
    parser.add_argument("--users", type=int, default=500_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--prepare-only", action="store_true")
    arguments, spark = parser.parse_args(), job_session()
    with tempfile.TemporaryDirectory() as temporary, using_scratch(Scratch(open_folder(spark, temporary))):
        sizes = (300, arguments.users // 10, arguments.users)  # the first warms the JVM up
        archives = [prepared(spark, arguments.folder or Path(temporary), users) for users in sizes]
        if not arguments.prepare_only:
            _, tenth, whole = (seconds(arguments.model, *archive) for archive in archives)
            print(f"Ten times the users take {whole / tenth:.1f} times as long.")


if __name__ == "__main__":
    main()
