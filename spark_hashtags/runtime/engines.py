"""Which engine runs a job, and the few things that a stage may ask about it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession
from threadpoolctl import threadpool_limits

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.embedded import is_embedded, start_embedded
from spark_hashtags.runtime.java import has_java

AUTO, EMBEDDED, SPARK = "auto", "embedded", "spark"
# Above this many posts a job is quicker on Spark, whose tasks do not share one interpreter. See docs/engines.md.
CROSSOVER_POSTS = 1_000_000
_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"  # PySpark's functions read it at each call, to choose their form
_CLUSTER_VARIABLES = ("HADOOP_CONF_DIR", "SPARK_CONF_DIR", "YARN_CONF_DIR")


class Workload(NamedTuple):
    """What is known of a job before an engine starts."""

    posts: int = 0  # an estimate, from the sizes of files
    prefers_spark: bool = False  # the embedded engine could run it, but not as well
    needs_spark: str | None = None  # why the embedded engine cannot run it, as the start of a sentence


def choose_engine(wanted: str, workload: Workload) -> str:
    """`wanted` is the setting `engine`. The answer is EMBEDDED or SPARK."""
    if wanted == SPARK or "PYSPARK_GATEWAY_PORT" in os.environ:  # the variable is spark-submit's
        return SPARK
    if wanted == AUTO and SparkSession.getActiveSession():
        return SPARK
    if wanted == AUTO and has_java():
        configured = any(map(os.environ.get, _CLUSTER_VARIABLES))  # then even a bare path may mean HDFS
        return (
            SPARK
            if configured or workload.prefers_spark or workload.needs_spark or workload.posts > CROSSOVER_POSTS
            else EMBEDDED
        )
    if workload.needs_spark:
        remedy = "Give --engine spark" if has_java() else "Install Java 17 or later, and run the command again"
        raise UserError(f"{workload.needs_spark}, so it needs Spark. {remedy}.")
    return EMBEDDED


@contextmanager
def running(
    engine: str, name: str, *, brief: bool = False, verbose: bool = False, say: Callable[[str], None] = print
) -> Iterator[SparkSession]:
    """The engine's session, with PySpark's functions building columns for it. The session outlives the block."""
    before = os.environ.get(_CONNECT_MODE)
    try:
        if engine == EMBEDDED:
            os.environ[_CONNECT_MODE] = "1"
            with threadpool_limits(1, "blas"):  # its tasks are threads of this process, one a core
                yield start_embedded()
        elif own := SparkSession.getActiveSession():
            yield own
        else:
            from spark_hashtags.runtime.classic import start_session

            os.environ.pop(_CONNECT_MODE, None)
            yield start_session(name, brief=brief, verbose=verbose, say=say)
    finally:
        if before:
            os.environ[_CONNECT_MODE] = before
        elif SparkContext._active_spark_context:  # a classic session must find PySpark as it left it
            os.environ.pop(_CONNECT_MODE, None)


def is_classic(spark: SparkSession) -> bool:
    """Whether the session has a JVM beside it, as opposed to being a Spark Connect client."""
    return isinstance(spark, SparkSession)


def parallelism(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    if is_classic(spark):
        return spark.sparkContext.defaultParallelism
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def numbered_tasks(spark: SparkSession, count: int) -> DataFrame:
    """The ids from 0 to `count`, each in a task of its own. Sail starts all tasks at once, so it gets fewer."""
    return spark.range(0, count, 1, max(1, min(count, parallelism(spark)) if is_embedded(spark) else count))


def in_thread(spark: SparkSession) -> None:
    """Make the session the active one of the calling thread, which Delta's writer needs."""
    if is_classic(spark):
        spark._jvm.SparkSession.setActiveSession(spark._jsparkSession)  # type: ignore[union-attr]


def task_counts() -> tuple[int, int] | None:
    """The finished tasks and all tasks of Spark's running stages, or None if they cannot be known."""
    context = SparkContext._active_spark_context
    if not context or not getattr(context, "_jsc", None):  # a context that is still starting has no Java side yet
        return None
    tracker = context.statusTracker()
    stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
    return (sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)) if stages else None


def engine_versions(spark: SparkSession) -> dict[str, str]:
    """The engine's name, and the versions of what it is made of, for the table `runs`."""
    found = {"engine": EMBEDDED if is_embedded(spark) else SPARK, "spark": spark.version}
    for package in ("pysail", "deltalake") if is_embedded(spark) else ("delta-spark",):
        try:
            found[package] = version(package)
        except PackageNotFoundError:  # a platform's own Delta has no pip metadata
            continue
    return found
