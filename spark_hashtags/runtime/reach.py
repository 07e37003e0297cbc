"""Checks, before any work, that a cluster's executors reach the storage that the job's own process does."""

import secrets
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark.sql import SparkSession

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.engines import is_one_process
from spark_hashtags.runtime.scratch import Scratch
from spark_hashtags.runtime.sql import ENGINE_ERRORS, root_cause
from spark_hashtags.runtime.stores import failure, local_path


def in_a_task(spark: SparkSession, look: Callable[[], str]) -> str:
    """What `look` returns in a Python worker."""

    def task(_: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"found": [look()]})

    try:
        return str(spark.range(1, numPartitions=1).mapInArrow(task, "found string").collect()[0].found)
    except ENGINE_ERRORS as error:
        raise UserError(
            f"An executor cannot load the package: {root_cause(error)}. Give executors the driver's Python version and "
            "this package's dependencies, and point spark.pyspark.python at them (docs/cluster.md)."
        ) from error


def require_shared(spark: SparkSession, scratch: Scratch) -> None:
    """The executors must read what this process writes in the warehouse."""
    if is_one_process(spark):
        return
    folder, name, token = scratch.parent, scratch.new_name(), secrets.token_hex(4)
    folder.write(name, token)
    try:
        found, cause = spark.read.text(folder.pattern(name)).collect()[0][0], "they found another file there"
    except ENGINE_ERRORS as error:
        found, cause = None, root_cause(error)
    if found != token:
        remedy = (
            "Give --warehouse a URI, or a folder that every machine has at that path"
            if folder.local
            else "Give Spark the Hadoop connector and the credentials for it"
        )
        raise UserError(
            f"This process can write in {folder.uri}, but Spark's executors cannot read it: {cause}. {remedy}."
        )


def require_readable(spark: SparkSession, name: str, read: Callable[[], object]) -> None:
    """The executors' Python must be able to `read` a file of the archive, which this process has listed."""

    def attempt() -> str:
        try:
            read()
        except OSError as error:
            return failure(name, error)
        return ""

    if not is_one_process(spark) and (cause := in_a_task(spark, attempt)):
        remedy = (
            "Give a URI, or a path that every machine has"
            if local_path(name)
            else "Set variables for executors with spark.executorEnv.NAME"
        )
        raise UserError(f"This process can list {name}, but Spark's executors cannot read it: {cause}. {remedy}.")
