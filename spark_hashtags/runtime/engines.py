"""Which engine runs a job, and the few things that a stage may ask about it."""

import math
import os
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import psutil
from py4j.protocol import Py4JError
from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.runtime import ports
from spark_hashtags.runtime.delta_jars import delta_version
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.java import has_java

AUTO, EMBEDDED, SPARK, REMOTE = "auto", "embedded", "spark", "remote"
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Above this many posts a job goes to Spark, whose fixed costs are repaid the sooner the more cores there are. The
# embedded engine's peak memory over the whole pipeline is a base plus a cost for each post. See docs/performance.md.
CROSSOVER_POSTS = 2_000_000 + 4_000_000 // CORES
_BASE_BYTES, _BYTES_A_POST, _ALWAYS_TRIED = 2e9, 1_900, 2.5e9
_CLUSTER_VARIABLES = ("HADOOP_CONF_DIR", "SPARK_CONF_DIR", "YARN_CONF_DIR")


class Workload(NamedTuple):
    """What is known of a job before an engine starts."""

    posts: int = 0  # an estimate, from the sizes of files
    prefers_spark: bool = False  # the embedded engine could run it, but not as well
    needs_spark: str | None = None  # why the embedded engine cannot run it, as the start of a sentence


def choose_engine(wanted: str, workload: Workload, remote: str | None = None) -> str:
    """`wanted` and `remote` are the settings of those names. The answer is EMBEDDED, SPARK or REMOTE."""
    if remote and wanted == EMBEDDED:
        raise UserError("--remote names a server, and --engine embedded runs here. Leave one out.")
    if remote or (wanted != EMBEDDED and os.environ.get("SPARK_REMOTE") and not SparkSession.getActiveSession()):
        return REMOTE
    if wanted == SPARK or "PYSPARK_GATEWAY_PORT" in os.environ:  # the variable is spark-submit's
        return SPARK
    if wanted == AUTO and SparkSession.getActiveSession():
        return SPARK
    if wanted == AUTO and not ports.CAN_CLOSE:
        if has_java():
            return SPARK
        raise UserError(
            "On this system the embedded engine's port stays open to every local account, so jobs need Spark. Install "
            "Java 17 or later or, if nobody else uses this machine, give --engine embedded."
        )
    needed = _BASE_BYTES + _BYTES_A_POST * workload.posts
    if wanted == AUTO and has_java():
        # The number of posts is a rough estimate, so half of the memory is held back.
        is_large = workload.posts > CROSSOVER_POSTS or needed > max(machine_memory() / 2, _ALWAYS_TRIED)
        configured = any(map(os.environ.get, _CLUSTER_VARIABLES))  # then even a bare path may mean HDFS
        return SPARK if configured or is_large or workload.prefers_spark or workload.needs_spark else EMBEDDED
    if workload.needs_spark:
        remedy = "Give --engine spark" if has_java() else "Install Java 17 or later, and run the command again"
        raise UserError(f"{workload.needs_spark}, so it needs Spark. {remedy}.")
    if wanted == AUTO and needed > max(machine_memory(), _ALWAYS_TRIED):
        raise UserError(
            f"About {workload.posts:,} posts need {needed / 1e9:.0f} GB of memory on the embedded engine, which cannot "
            f"spill to disk, and this machine has {machine_memory() / 1e9:.0f} GB. Install Java 17 or later, so that "
            "Spark runs the job. Or ingest fewer files, or give --engine embedded to try all the same."
        )
    return EMBEDDED


def machine_memory() -> float:
    """In bytes. A container may have less than its host."""
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.is_file() else ""
    return min(psutil.virtual_memory().total, int(text) if text.isdigit() else math.inf)


def is_classic(spark: SparkSession) -> bool:
    """Whether the session has a JVM beside it, as opposed to being a Spark Connect client."""
    return isinstance(spark, SparkSession)


def is_one_process(spark: SparkSession) -> bool:
    """Whether the tasks run beside the job, and so see its files and its Python."""
    return is_embedded(spark) or (is_classic(spark) and str(spark.sparkContext.master).partition("[")[0] == "local")


def parallelism(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    if is_classic(spark):
        return spark.sparkContext.defaultParallelism
    if not is_embedded(spark):
        return _server_parallelism(spark)
    return CORES


@lru_cache(maxsize=1)
def _server_parallelism(spark: SparkSession) -> int:
    """Spark cuts a range into that many partitions."""
    return spark.range(100_000).select(F.spark_partition_id()).distinct().count()


def numbered_tasks(spark: SparkSession, count: int) -> DataFrame:
    """The ids from 0 to `count`, each in a task of its own. Sail starts all tasks at once, so it gets fewer."""
    return spark.range(0, count, 1, max(1, min(count, parallelism(spark)) if is_embedded(spark) else count))


def shuffled_first(rows: DataFrame, *keys: str) -> DataFrame:
    """The rows, for many small groups. Spark's usual pass over them before its shuffle would merge hardly any.

    It matters most where Spark would sort twice: for an aggregate of text, or for each group's first row.
    """
    return rows if is_embedded(rows.sparkSession) else rows.repartition(*keys)


def in_thread(spark: SparkSession) -> None:
    """Make the session the active one of the calling thread, which Delta's writer needs."""
    if is_classic(spark):
        spark._jvm.SparkSession.setActiveSession(spark._jsparkSession)  # type: ignore[union-attr]


def task_counts() -> tuple[int, int] | None:
    """The finished tasks and all tasks of Spark's running stages, or None if they cannot be known."""
    context = SparkContext._active_spark_context
    if not context or not getattr(context, "_jsc", None):  # a context that is still starting has no Java side yet
        return None
    try:
        tracker = context.statusTracker()
        stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
    except (Py4JError, ConnectionError):  # the JVM has ended, which the job's own thread reports
        return None
    return (sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)) if stages else None


def engine_versions(spark: SparkSession) -> dict[str, str]:
    """The engine's name, and the versions of what it is made of, for the table `runs`."""
    if is_embedded(spark):
        return {"engine": EMBEDDED, "spark": spark.version} | {name: version(name) for name in ("pysail", "deltalake")}
    if not is_classic(spark):
        return {"engine": REMOTE, "spark": spark.version}
    return {"engine": SPARK, "spark": spark.version, "delta-spark": delta_version(spark._jvm) or "the platform's"}
