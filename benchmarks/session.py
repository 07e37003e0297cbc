"""Spark for a benchmark that calls the stages' functions itself."""

import atexit
from contextlib import ExitStack
from functools import cache

from pyspark.sql import SparkSession

from spark_hashtags.runtime.classic import start_session
from spark_hashtags.runtime.sessions import prepared

_until_exit = ExitStack()


@cache
def job_session() -> SparkSession:
    """With the settings and thread limits that a job would have."""
    spark = start_session("benchmark")
    _until_exit.enter_context(prepared(spark))
    atexit.register(_until_exit.close)
    return spark
