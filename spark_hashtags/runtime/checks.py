"""The self-checks of `doctor`. Each returns what it found, or raises a UserError that names the remedy."""

import importlib
import platform
import secrets
from importlib import metadata

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta_jars import delta_jar, delta_version
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import is_classic, parallelism
from spark_hashtags.runtime.reach import in_a_task
from spark_hashtags.runtime.sql import root_cause
from spark_hashtags.version import __version__

_NATIVE_MODULES = ("lightgbm",)
_WORKER_MODULES = ("pandas", "pyarrow", "spark_hashtags.forecast.fitting", "spark_hashtags.ingest.load.scan")


def python_packages() -> str:
    found = {name: metadata.version(name) for name in ("numpy", "pandas", "pyarrow")}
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
    jar = delta_jar(spark._jvm)
    return f"{delta_version(spark._jvm)}, with jars in {jar.rpartition('/')[0]}" if jar else "the platform's own"


def delta_write(spark: SparkSession, path: str) -> str:
    token = secrets.token_hex(4)
    try:
        spark.range(1).select(F.lit(token).alias("token")).write.format("delta").save(path)
        stored = spark.read.format("delta").load(path).collect()
    except Exception as error:
        raise UserError(
            f"Could not write a Delta table at {path}: {root_cause(error)}. Give --warehouse a place that the "
            "driver and every executor can write to, and check that the Delta jars suit this Spark."
        ) from error
    if [row.token for row in stored] != [token]:
        raise UserError(f"A row written to {path} did not come back. Give --warehouse storage that all machines share.")
    return "wrote a table and read it back"


def native_libraries() -> str:
    if problem := _native_problem():
        raise UserError(_native_remedy(problem, "on the driver"))
    return ", ".join(f"{name} {importlib.import_module(name).__version__}" for name in _NATIVE_MODULES)


def executor_import(spark: SparkSession) -> str:
    def look() -> str:
        for module in _WORKER_MODULES:
            importlib.import_module(module)
        return f"spark-hashtags {__version__} on Python {platform.python_version()}\n{_native_problem()}"

    found, _, problem = in_a_task(spark, look).partition("\n")
    if problem:
        raise UserError(_native_remedy(problem, "on an executor"))
    return f"{found}, with {' and '.join(_NATIVE_MODULES)}"


def _native_problem() -> str:
    for name in _NATIVE_MODULES:
        try:
            importlib.import_module(name)
        except (ImportError, OSError) as error:
            return f"{name} does not load ({str(error).strip().splitlines()[0].rstrip('.')})"
    return ""


def _native_remedy(problem: str, where: str) -> str:
    return (
        f"{problem} {where}, so `recommend` would fail. It needs the package lightgbm, and OpenMP: "
        "`apt install libgomp1`, `dnf install libgomp` or `brew install libomp`."
    )
