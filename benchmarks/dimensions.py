"""The job `dimensions` on synthetic posts.

    python benchmarks/dimensions.py speed     # against the obvious job, on 2 million posts by 100,000 users
    python benchmarks/dimensions.py growth    # a tenth of that, against all of it
    python benchmarks/dimensions.py memory    # one hashtag on 90% of 3 million posts in one week

Contenders share one session, read the same Delta table and write Delta tables, after a warm-up on a small input.
Start-up and generating the posts are not timed; with --folder the posts are kept for the next run.
"""

import argparse
import contextlib
import io
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import psutil
from dimensions_peer import obvious_job
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from session import job_session

from spark_hashtags.cli.main import execute
from spark_hashtags.synthetic.frames import posts_frame
from spark_hashtags.synthetic.world import World
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

TARGET_RATIO = 10


def world_of(posts: int, weeks: int = 41) -> World:
    return World(users=posts // 20, hashtags=posts // 40, posts=posts, weeks=weeks)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Bench:
    def __init__(self, spark: SparkSession, folder: Path) -> None:
        self.spark, self.folder = spark, folder
        self.ours = cache(self._ours)

    def warehouse(self, world: World, viral: bool = False) -> Warehouse:
        path = self.folder / f"{world.posts}-{world.weeks}{'-viral' * viral}"
        warehouse = Warehouse(self.spark, str(path))
        if not warehouse.exists(POSTS):
            posts = posts_frame(self.spark, world).withColumn("source", F.lit("synthetic"))
            if viral:
                tagged = F.pmod(F.xxhash64("post_id"), F.lit(10)) < 9
                posts = posts.withColumn("hashtags", F.when(tagged, F.lit(["viral"])).otherwise(F.col("hashtags")))
            warehouse.append(POSTS, posts)
        return warehouse

    def _ours(self, world: World, viral: bool = False) -> float:
        uri = self.warehouse(world, viral).uri
        for entry in Path(uri.removeprefix("file:")).iterdir():
            if entry.is_dir() and entry.name != POSTS.name:
                shutil.rmtree(entry)
        arguments = ["dimensions", "--warehouse", uri, "--until", world.end.isoformat()]
        with contextlib.redirect_stdout(io.StringIO()) as summary:
            seconds = timed(lambda: execute(arguments))
        if not summary.getvalue():
            raise SystemExit("dimensions failed")
        print(f"dimensions: {seconds:.1f} s. {summary.getvalue().splitlines()[0]}", flush=True)
        return seconds

    def peer(self, world: World, patience: float) -> tuple[float, bool]:
        """Its seconds, and whether it was stopped."""
        warehouse, done = self.warehouse(world), threading.Event()

        def stop() -> None:
            done.wait(patience)
            while not done.is_set():
                self.spark.sparkContext.cancelAllJobs()
                done.wait(0.5)

        threading.Thread(target=stop, daemon=True).start()
        started = time.perf_counter()
        try:
            with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as target:
                obvious_job(warehouse.read(POSTS), world.end, world.weeks, target)
            return time.perf_counter() - started, False
        except Exception:
            if time.perf_counter() - started < patience:
                raise
            return patience, True
        finally:
            done.set()
            self.spark.catalog.clearCache()

    def speed(self, posts: int) -> None:
        warm_ups = [self.peer(world_of(2_000), 600)[0] for _ in range(2)]
        print(f"obvious job on 2,000 posts, nearly all fixed cost: {warm_ups[-1]:.1f} s", flush=True)
        ours = self.ours(world_of(posts))
        peer, stopped = self.peer(world_of(posts), TARGET_RATIO * ours)
        print(
            f"obvious job: {'stopped at ' * stopped}{peer:.1f} s, {'at least ' * stopped}{peer / ours:.1f} times ours"
        )

    def growth(self, posts: int) -> None:
        small, large = self.ours(world_of(posts // 10)), self.ours(world_of(posts))
        print(f"ten times the posts: {large / small:.1f} times as long")

    def memory(self, posts: int) -> None:
        peaks, done = [0], threading.Event()

        def watch() -> None:
            while not done.wait(0.2):
                for process in psutil.Process().children(recursive=True):
                    with contextlib.suppress(psutil.Error, OSError, IndexError):
                        if process.name() != "java":  # Linux keeps each process's peak, so none falls between looks
                            status = Path(f"/proc/{process.pid}/status").read_text()
                            peaks.append(int(status.split("VmHWM:")[1].split()[0]))

        world = world_of(posts * 3 // 2, weeks=1)
        self.warehouse(world, viral=True)
        threading.Thread(target=watch, daemon=True).start()
        self.ours(world, viral=True)
        done.set()
        print(f"largest Python worker: {max(peaks) / 1024:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", nargs="+", choices=("speed", "growth", "memory"))
    parser.add_argument("--posts", type=int, default=2_000_000)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(job_session(), arguments.folder or Path(temporary))
        if arguments.measure != ["memory"]:
            bench.ours(world_of(arguments.posts // 20))
        for measure in arguments.measure:
            getattr(bench, measure)(arguments.posts)


if __name__ == "__main__":
    main()
