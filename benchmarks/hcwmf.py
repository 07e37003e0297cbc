"""hCWMF's trainer beside its peers, at rank 10, on one synthetic burst of 168 bins.

    spark-submit --driver-memory 8g benchmarks/hcwmf.py als
    spark-submit benchmarks/hcwmf.py dense
    spark-submit --master 'local-cluster[2,1,2048]' --executor-memory 2g benchmarks/hcwmf.py sweeps

Both sides start from the same cached matrix and a warm JVM. The trainer's time includes its shuffle into blocks.
"""

import argparse
import os
import tempfile
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.recommendation import ALS
from pyspark.sql import functions as F
from session import job_session

from spark_hashtags.errors import UserError
from spark_hashtags.forecast.activity import distinct_rows, ones_matrix
from spark_hashtags.forecast.block_shards import BlockShards
from spark_hashtags.forecast.blocking import block_count, pack
from spark_hashtags.forecast.hcwmf.kernel import UserBlock
from spark_hashtags.forecast.hcwmf.reference import DenseProblem, attenuation
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.hcwmf.trainer import fit, random_start
from spark_hashtags.forecast.training import train
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.runtime.scratch import Scratch, using_scratch

BINS, DENSE_STEPS = 168, 300


def burst(users):
    """A rise and decay with a daily rhythm. Most users post once, and a heavy tail keeps returning."""
    rng, hour = np.random.default_rng(0), np.arange(BINS)
    rate = (hour + 1) ** 0.8 * np.exp(-hour / 35 + np.cos((hour - 17) * np.pi / 12))
    user = np.repeat(np.arange(users), np.minimum(rng.zipf(2, users), 100))
    return ones_matrix(user, rng.choice(BINS, len(user), p=rate / rate.sum()), (users, BINS))


def cached(spark, matrix, folder):
    cells, path = matrix.tocoo(), f"{folder}/{matrix.shape[0]}.parquet"
    pq.write_table(pa.table({"user": cells.row, "bin": cells.col}), path, row_group_size=50_000)
    columns = {"hashtag": F.lit("burst"), "user_id": (F.col("user") + 10**9).cast("string"), "one": F.lit(1.0)}
    uses = spark.read.parquet(path).repartition(spark.sparkContext.defaultParallelism).withColumns(columns).cache()
    uses.count()
    return uses


def ours(uses, size, settings):
    """Seconds from the start, and the loss, after each sweep."""
    started, clock = time.perf_counter(), []
    blocks = max(2, block_count(size, parallelism(uses.sparkSession)))
    packed = pack(uses, {"burst": size}, {"burst": blocks}, BINS)
    shards = BlockShards(packed.map(lambda pairs: [shard for shard, _ in pairs]).checkpoint())
    (result,) = train(shards, (0,), BINS, settings, lambda _: clock.append(time.perf_counter() - started)).values()
    return np.array(clock), np.array(result.trainer.losses)


def als_seconds(uses, iterations=10):
    started = time.perf_counter()
    als = ALS(rank=10, maxIter=iterations, implicitPrefs=True, nonnegative=True, itemCol="bin", ratingCol="one", seed=0)
    als.fit(uses).userFactors.count()
    return time.perf_counter() - started


def against_als(spark, matrix, uses, folder):
    als_seconds(cached(spark, burst(5_000), folder), iterations=2)
    clock, losses = ours(uses, matrix.nnz, HcwmfSettings(tolerance=1e-7, max_sweeps=200))
    near = np.argmax(losses <= 1.01 * losses[-1])
    print(
        f"hCWMF: loss {losses[-1]:,.0f} after {len(losses)} sweeps; within 1% at sweep {near + 1}, {clock[near]:.1f} s"
    )
    default = np.argmax(-np.diff(losses) < HcwmfSettings().tolerance * losses[:-1]) + 1
    print(f"hCWMF: by default stops at sweep {default + 1}, {clock[default]:.1f} s, loss {losses[default]:,.0f}")
    peer = als_seconds(uses)
    print(f"MLlib ALS, 10 iterations: {peer:.1f} s\nratio: {peer / clock[near]:.1f}")


def largest_stable_step(matrix):
    """To a factor of 2^(1/2). The fast form takes the same steps as the dense solver, so it does the searching."""
    distinct, step = distinct_rows(matrix), 1.0
    while True:
        settings = HcwmfSettings(step=step, max_sweeps=DENSE_STEPS, tolerance=0, initial_factors="random")
        try:
            fit([UserBlock(distinct.rows, distinct.counts, settings)])
            return step
        except UserError:
            step /= 2**0.5


def dense_solver(matrix, step):
    """The paper's random start and the reference's steps, with the constants hoisted and one reused buffer."""
    s, X = HcwmfSettings(), matrix.toarray().astype(float)
    problem = DenseProblem(X, np.ones_like(X), attenuation(X, s), s)
    weight, target, buffer = 1 + s.mu * problem.G**2, X + s.mu * problem.G**2, np.empty_like(X)
    U, V = np.zeros((len(X), s.rank)), random_start(BINS, s)

    def residual():
        np.multiply(np.matmul(U, V.T, out=buffer), weight, out=buffer)
        return np.subtract(buffer, target, out=buffer)

    started = time.perf_counter()
    for _ in range(DENSE_STEPS):
        U = np.maximum(0, U - 2 * step * (residual() @ V + s.user_regulariser * U))
        V = np.maximum(0, V - 2 * step * (residual().T @ U + s.bin_regulariser * V))
    return time.perf_counter() - started, problem.loss(U, V)


def against_dense(spark, matrix, uses, folder):
    clock, losses = ours(uses, matrix.nnz, HcwmfSettings(tolerance=0, max_sweeps=30))
    step = largest_stable_step(matrix)
    peer, target = dense_solver(matrix, step)
    print(f"dense, {DENSE_STEPS} steps of {step:.2g}: loss {target:,.0f} in {peer:.1f} s")
    if losses[-1] > target:
        raise SystemExit(f"hCWMF stopped at {losses[-1]:,.0f} and never reached it")
    reached = np.argmax(losses <= target)
    print(f"hCWMF: that loss at sweep {reached + 1}, {clock[reached]:.2f} s; {losses[-1]:,.0f} at {clock[-1]:.1f} s")
    print(f"ratio: {peer / clock[reached]:.1f}")


@contextmanager
def driver_peak(spark):
    """Resident memory of the driver's JVM and Python together, without the executors."""
    processes = [psutil.Process(os.getpid()), psutil.Process(spark._jvm.ProcessHandle.current().pid())]
    samples, done = [], threading.Event()

    def watch():
        while not done.wait(0.2):
            samples.append([process.memory_info().rss / 2**20 for process in processes])

    threading.Thread(target=watch, daemon=True).start()
    yield
    done.set()
    python, jvm = max(samples, key=sum)
    print(f"driver peak: {python + jvm:.0f} MiB (Python {python:.0f}, JVM {jvm:.0f}) on {spark.sparkContext.master}")


def steady_sweeps(spark, matrix, uses, folder):
    with driver_peak(spark):
        clock, _ = ours(uses, matrix.nnz, HcwmfSettings(tolerance=0, max_sweeps=200))
    seconds = np.diff(clock, prepend=0)
    print(f"sweep 10: {seconds[9]:.2f} s; sweep 200: {seconds[199]:.2f} s")
    print(f"mean of sweeps 6 to 15: {seconds[5:15].mean():.2f} s; of 191 to 200: {seconds[190:].mean():.2f} s")


def main():
    studies = {"als": (against_als, 2_000_000), "dense": (against_dense, 212_062), "sweeps": (steady_sweeps, 2_000_000)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--users", type=int)
    arguments = parser.parse_args()
    study, users = studies[arguments.study]
    spark, matrix = job_session(), burst(arguments.users or users)
    distinct = distinct_rows(matrix).rows.shape[0]
    print(f"{matrix.shape[0]:,} users x {BINS} bins, {matrix.nnz:,} ones, {distinct:,} distinct rows (synthetic)")
    with tempfile.TemporaryDirectory() as folder, using_scratch(Scratch(open_folder(spark, folder))):
        warm = burst(20_000)
        ours(cached(spark, warm, folder), warm.nnz, HcwmfSettings(max_sweeps=3))
        study(spark, matrix, cached(spark, matrix, folder), folder)


if __name__ == "__main__":
    main()
