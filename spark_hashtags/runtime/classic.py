"""Start classic Spark with Delta. Master, memory and every property that the user sets stay the user's."""

import atexit
import logging
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from spark_hashtags.runtime.delta_jars import CATALOG, EXTENSION, load_delta
from spark_hashtags.runtime.java import require_java

_PACKAGE = Path(__file__).resolve().parents[1]
_QUIET_LOG = _PACKAGE / "runtime" / "quiet.log4j2.properties"
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def start_session(
    name: str,
    *,
    brief: bool = False,
    verbose: bool = False,
    say: Callable[[str], None] = print,
    properties: Mapping[str, str] | None = None,
) -> SparkSession:
    """The session for a job. `brief` promises a short life, in which the optimising JIT compiler never pays off."""
    if active := SparkSession.getActiveSession():
        return active
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        _prepare_own_jvm(brief, verbose)
    if not verbose:
        logging.getLogger("py4j").setLevel(logging.CRITICAL)  # it repeats a lost connection as tracebacks
    SparkContext._ensure_initialized()
    conf = SparkConf().setAll(list((properties or {}).items()))
    defaults = {f"spark.executorEnv.{variable}": "1" for variable in _ONE_THREAD}
    defaults["spark.sql.catalog.spark_catalog"] = CATALOG
    # Or every column expression walks the Python stack, and makes several more calls to the JVM.
    defaults["spark.python.sql.dataFrameDebugging.enabled"] = "false"
    master = conf.get("spark.master") or "local[*]"
    if master.startswith("local"):
        defaults |= _local_defaults(master)
        # Workers must use this interpreter, whose environment may not have been activated.
        os.environ["PYSPARK_PYTHON"] = conf.get("spark.pyspark.python") or sys.executable
        if not verbose and not conf.contains("spark.log.level"):
            _silence_logs()
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    _extend(conf, "spark.sql.extensions", [EXTENSION])
    _extend(conf, "spark.jars", load_delta(SparkContext._jvm, say))
    conf.setAppName(f"spark-hashtags {name}").set("spark.sql.session.timeZone", "UTC")

    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    if master.startswith("local") and not conf.contains("spark.sql.shuffle.partitions"):
        spark.conf.set("spark.sql.shuffle.partitions", 4 * spark.sparkContext.defaultParallelism)
    if not _single_process(master):
        _ship_package(spark)
    return spark


def _single_process(master: str) -> bool:
    return master == "local" or master.startswith("local[")


def _local_defaults(master: str) -> dict[str, str]:
    defaults = {
        "spark.driver.host": "127.0.0.1",
        # Delta's default of 50 makes every commit take ten seconds or more on a small machine.
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    if _single_process(master):
        defaults["spark.executorEnv.PYTHONPATH"] = str(_PACKAGE.parent)
    return defaults


def _prepare_own_jvm(brief: bool, verbose: bool) -> None:
    """Options that can be given only before Java starts, so only when `spark-submit` has not started it."""
    require_java()
    os.environ.setdefault("SPARK_DRIVER_MEMORY", "4g")
    options = ["-XX:+UseParallelGC", "-XX:+ExitOnOutOfMemoryError"]  # or Spark stalls with some of its threads dead
    if brief:
        options += ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"]
    if not verbose:
        options.append(f"-Dlog4j2.configurationFile={_QUIET_LOG.as_uri()}")
    arguments = ["--conf", f"spark.driver.defaultJavaOptions={' '.join(options)}"]
    arguments += ["--conf", "spark.ui.showConsoleProgress=false", "pyspark-shell"]
    os.environ.setdefault("PYSPARK_SUBMIT_ARGS", shlex.join(arguments))


def _silence_logs() -> None:
    """Failures still arrive as exceptions; the log would only repeat them as stack traces."""
    jvm: Any = SparkContext._jvm
    utilities = getattr(getattr(jvm.org.apache.spark.util, "Utils$"), "MODULE$")
    utilities.initializeLogIfNecessary(False, True)  # left until first use, this would undo the level
    utilities.setLogLevel(jvm.org.apache.logging.log4j.Level.FATAL)


def _extend(conf: SparkConf, key: str, values: list[str]) -> None:
    merged = dict.fromkeys(filter(None, [*(conf.get(key) or "").split(","), *values]))
    if merged:
        conf.set(key, ",".join(merged))


def _ship_package(spark: SparkSession) -> None:
    """Send executors this very code, so that they need its dependencies only."""
    if not _PACKAGE.is_dir():  # imported from an archive, which --py-files has already sent
        return
    folder = tempfile.mkdtemp(prefix="spark-hashtags-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    archive = shutil.make_archive(str(Path(folder, _PACKAGE.name)), "zip", _PACKAGE.parent, _PACKAGE.name)
    spark.sparkContext.addPyFile(archive)


def allow_mllib_checkpoints(spark: SparkSession, folder: str) -> None:
    """Without checkpoints ALS's lineage overflows the JVM's stack, and without a folder it silently takes none."""
    spark.sparkContext.setCheckpointDir(folder)
