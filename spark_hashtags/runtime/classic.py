"""Start classic Spark with Delta. Master, memory and every property that the user sets stay the user's."""

import logging
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta_jars import CATALOG, EXTENSION, load_delta
from spark_hashtags.runtime.engines import is_classic
from spark_hashtags.runtime.java import require_java
from spark_hashtags.runtime.stores import S3_VARIABLES

_QUIET_LOG = Path(__file__).resolve().with_name("quiet.log4j2.properties")
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # The pages show settings and queries and can kill jobs, and they ask for no login.
    "spark.ui.enabled": "false",
    # Delta's default of 50 makes every commit take ten seconds or more on a small machine.
    "spark.databricks.delta.snapshotPartitions": "1",
}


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
        # Py4J repeats a lost connection as tracebacks, on its own logger and on the root.
        logging.getLogger("py4j").setLevel(logging.CRITICAL)
        logging.getLogger().addFilter(lambda record: record.module != "java_gateway")
    SparkContext._ensure_initialized()
    conf = SparkConf().setAll(list((properties or {}).items()))
    defaults = _s3_defaults()
    defaults["spark.sql.catalog.spark_catalog"] = CATALOG
    # Or every column expression walks the Python stack, and makes several more calls to the JVM.
    defaults["spark.python.sql.dataFrameDebugging.enabled"] = "false"
    # Arrow's Java library checks every offset of every value, which halves the speed of lists on their way to Python.
    defaults["spark.executorEnv.ARROW_ENABLE_UNSAFE_MEMORY_ACCESS"] = "true"
    cast(Any, SparkContext._jvm).System.setProperty("arrow.enable_unsafe_memory_access", "true")
    master = conf.get("spark.master") or "local[*]"
    if master.startswith("local"):
        defaults |= _LOCAL_DEFAULTS
        if not master.startswith("local-cluster"):
            defaults["spark.authenticate"] = "true"  # on the ports of its RPC and its blocks, by a secret of its own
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
    if not verbose and (server := spark.sparkContext._accumulatorServer):
        setattr(server, "handle_error", lambda *_: None)  # noqa: B010 (Spark 4.0's prints a traceback if the JVM dies)
    if master.startswith("local") and not conf.contains("spark.sql.shuffle.partitions"):
        spark.conf.set("spark.sql.shuffle.partitions", 4 * spark.sparkContext.defaultParallelism)
    return spark


def _s3_defaults() -> dict[str, str]:
    """The driver's AWS_ variables reach the executors' Python, and Hadoop's connector. Spark copies the keys itself."""
    defaults = {f"spark.executorEnv.{name}": os.environ[name] for name in S3_VARIABLES if os.environ.get(name)}
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        server = {"endpoint": endpoint, "endpoint.region": region, "path.style.access": "true"}
        defaults |= {f"spark.hadoop.fs.s3a.{key}": value for key, value in server.items()}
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


def allow_mllib_checkpoints(spark: SparkSession, folder: str) -> None:
    """Without checkpoints ALS's lineage overflows the JVM's stack, and without a folder it silently takes none."""
    if not is_classic(spark):
        raise UserError("The model als is MLlib's, and needs classic Spark. Run it without --remote, or leave it out.")
    spark.sparkContext.setCheckpointDir(folder)
