"""The self-checks of `doctor`. Each returns what it found, or raises a UserError that names the remedy."""

import importlib
import platform
import re
import secrets
from collections.abc import Iterable, Iterator
from importlib import metadata

import pyarrow as pa
import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta_jars import coordinate
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import is_classic, parallelism
from spark_hashtags.version import __version__

_WORKER_MODULES = ("pandas", "pyarrow", "spark_hashtags.forecast.stage", "spark_hashtags.ingest.scan")


def python_packages() -> str:
    found = {name: metadata.version(name) for name in ("delta-spark", "numpy", "pandas", "pyarrow")}
    found = {"spark-hashtags": __version__, "Python": platform.python_version(), "pyspark": pyspark.__version__} | found
    return ", ".join(f"{name} {version}" for name, version in found.items())


def engine(spark: SparkSession) -> str:
    if is_embedded(spark):
        return f"embedded (Sail {metadata.version('pysail')}), {parallelism(spark)} tasks at a time"
    if not is_classic(spark):
        return f"Spark {spark.version}, through Spark Connect"
    if spark.version.split(".")[:2] != pyspark.__version__.split(".")[:2]:
        raise UserError(
            f"The JVM runs Spark {spark.version}, but Python has pyspark {pyspark.__version__}. "
            f"Unset SPARK_HOME, or `pip install pyspark=={spark.version}`."
        )
    context = spark.sparkContext
    return f"Spark {spark.version} on {context.master}, {context.defaultParallelism} tasks at a time"


def delta_jars(spark: SparkSession) -> str:
    jvm = spark._jvm
    assert jvm is not None
    found = jvm.Thread.currentThread().getContextClassLoader().getResource("io/delta/tables/DeltaTable.class")
    jar = jvm.java.net.URI(found.getPath().partition("!")[0]).getPath()
    return f"jars in {jar.rpartition('/')[0]}"


def delta_write(spark: SparkSession, path: str) -> str:
    token = secrets.token_hex(4)
    try:
        spark.range(1).select(F.lit(token).alias("token")).write.format("delta").save(path)
        stored = spark.read.format("delta").load(path).collect()
    except Exception as error:
        raise UserError(
            f"Could not write a Delta table at {path}: {_cause(error)}. Give --warehouse a place that the driver and "
            f"every executor can write to, and check that the Delta jars are {coordinate()}."
        ) from error
    if [row.token for row in stored] != [token]:
        raise UserError(f"A row written to {path} did not come back. Give --warehouse storage that all machines share.")
    return "wrote a table and read it back"


def executor_import(spark: SparkSession) -> str:
    modules = _WORKER_MODULES

    def probe(_: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for module in modules:
            importlib.import_module(module)
        package = importlib.import_module("spark_hashtags")
        yield pa.record_batch(
            {"found": [f"spark-hashtags {package.__version__} on Python {platform.python_version()}"]}
        )

    try:
        return spark.range(1, numPartitions=1).mapInArrow(probe, "found string").collect()[0].found
    except Exception as error:
        raise UserError(
            f"An executor cannot load the package: {_cause(error)}. Give executors the driver's Python version and "
            "this package's dependencies, and point spark.pyspark.python at them (docs/running.md)."
        ) from error


def _cause(error: Exception) -> str:
    """The line that says what went wrong, out of a Python or Java trace."""
    lines = re.findall(r"^(?:Caused by: |: )?([\w.]+(?:Error|Exception): .+)", str(error), re.M)
    return (lines[-1] if lines else str(error).strip().partition("\n")[0]).rstrip(".")
