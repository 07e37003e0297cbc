"""What a job needs of a session, whoever started it: Delta, this package in the tasks, and fixed SQL settings."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from weakref import WeakSet

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import SparkSession
from threadpoolctl import threadpool_limits

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.delta_jars import CATALOG, EXTENSION, delta_jar
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import is_classic, is_one_process
from spark_hashtags.runtime.versions import delta_coordinate, require_matching_jar, require_supported_spark

_PACKAGE = Path(__file__).resolve().parents[1]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_JOB_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.sources.partitionOverwriteMode": "STATIC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",  # the default, INT96, has no statistics
}
LISTED_FILES = 128  # that the driver looks up itself, where Spark would start a job for more than 32
# These only change the speed, so a value of the user's stands.
_TUNING = {
    "spark.sql.sources.parallelPartitionDiscovery.threshold": str(LISTED_FILES),
    # A join then needs no sort if each partition of one side is small.
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",
    # Or Spark sorts a run's rows by `as_of`, which they all share.
    "spark.sql.maxConcurrentOutputFileWriters": "16",
    # At any other value Spark measures a batch after each row, which is a third of the cost of passing it to Python.
    # Batches still end at 10,000 rows.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
}

_prepared: WeakSet[SparkSession] = WeakSet()
_with_delta: WeakSet[SparkSession] = WeakSet()


@contextmanager
def prepared(spark: SparkSession, *, delta: bool = True) -> Iterator[None]:
    """The session, fit for a job. Its settings are the caller's again afterwards."""
    # BLAS rounds a product differently for each number of threads, and the driver trains models too.
    with nullcontext() if is_embedded(spark) else _prepared_spark(spark, delta), threadpool_limits(1, "blas"):
        yield


@contextmanager
def _prepared_spark(spark: SparkSession, delta: bool) -> Iterator[None]:
    if spark not in _prepared:
        require_supported_spark(spark.version)
        _ship_package(spark)
        _prepared.add(spark)
    if delta and spark not in _with_delta:
        _require_delta(spark)
        _with_delta.add(spark)
    tuning = {key: value for key, value in _TUNING.items() if spark.conf.get(key, None) is None}
    with configured(spark, tuning | _JOB_SETTINGS), _worker_environment(spark):
        yield


@contextmanager
def configured(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Change the session's settings for the length of the block."""
    before = {key: spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, earlier in before.items():
            if earlier is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, earlier)


def _require_delta(spark: SparkSession) -> None:
    if is_classic(spark):
        require_matching_jar(delta_jar(spark._jvm) or "", spark.version)
    extensions, catalog = (spark.conf.get(f"spark.sql.{key}", None) for key in ("extensions", "catalog.spark_catalog"))
    lacks_catalog = EXTENSION in (extensions or "") and catalog in (None, "builtin")  # a platform's Delta needs neither
    if lacks_catalog or not _parses_delta_sql(spark):
        raise UserError(
            f"This Spark session lacks Delta Lake. Start it with spark.jars.packages={delta_coordinate(spark.version)}"
            f", spark.sql.extensions={EXTENSION} and spark.sql.catalog.spark_catalog={CATALOG}."
        )


def _parses_delta_sql(spark: SparkSession) -> bool:
    """Only Delta has this statement. No table has this name, and a dry run would change none."""
    statement = "VACUUM spark_hashtags_absent_table DRY RUN"
    try:
        if is_classic(spark):
            spark._jsparkSession.sessionState().sqlParser().parsePlan(statement)
        else:
            spark.sql(statement)
    except AnalysisException as error:
        return not isinstance(error, ParseException)
    return True


def _ship_package(spark: SparkSession) -> None:
    """Send executors this very code, so that they need its dependencies only."""
    if is_one_process(spark):
        return
    if not is_classic(spark):
        spark.addArtifact(_package_archive(), pyfile=True)
    elif _PACKAGE.is_dir():  # or it was imported from an archive, which --py-files has already sent
        spark.sparkContext.addPyFile(_package_archive())


@cache
def _package_archive() -> str:
    if not _PACKAGE.is_dir():
        return str(_PACKAGE.parent)
    folder = tempfile.mkdtemp(prefix="spark-hashtags-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return shutil.make_archive(str(Path(folder, _PACKAGE.name)), "zip", _PACKAGE.parent, _PACKAGE.name)


@contextmanager
def _worker_environment(spark: SparkSession) -> Iterator[None]:
    """One BLAS thread a task. A Connect server sets OMP_NUM_THREADS to a task's cores by itself."""
    if not is_classic(spark):
        yield
        return
    environment = spark.sparkContext.environment
    before = dict(environment)
    environment.update(ONE_THREAD | before)
    if is_one_process(spark):
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_PACKAGE.parent), before.get("PYTHONPATH"))))
    try:
        yield
    finally:
        environment.clear()
        environment.update(before)
