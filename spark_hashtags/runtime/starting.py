"""Start the chosen engine, or find the caller's own session."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import cast

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.embedded import start_embedded
from spark_hashtags.runtime.engines import EMBEDDED, REMOTE, is_classic
from spark_hashtags.runtime.java import has_java

_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"  # PySpark's functions read it at each call, to choose their form
_CONNECT_SECONDS = 20


@contextmanager
def running(
    engine: str,
    name: str,
    *,
    remote: str | None = None,
    brief: bool = False,
    verbose: bool = False,
    say: Callable[[str], None] = print,
) -> Iterator[SparkSession]:
    """The engine's session, with PySpark's functions building columns for it. The session outlives the block."""
    before = os.environ.get(_CONNECT_MODE)
    try:
        if engine == EMBEDDED:
            os.environ[_CONNECT_MODE] = "1"
            yield start_embedded()
        elif engine == REMOTE:
            os.environ[_CONNECT_MODE] = "1"
            yield _connect(remote or os.environ["SPARK_REMOTE"])
        elif own := SparkSession.getActiveSession():
            yield own
        else:
            from spark_hashtags.runtime.classic import start_session

            os.environ.pop(_CONNECT_MODE, None)
            yield start_session(name, brief=brief, verbose=verbose, say=say)
    finally:
        if before:
            os.environ[_CONNECT_MODE] = before
        else:  # the caller's own Spark, now or later, must find PySpark as it was
            os.environ.pop(_CONNECT_MODE, None)


def keep_building_columns_for(spark: SparkSession) -> None:
    """Let the caller go on using PySpark's functions on a frame of ours, where that cannot break a classic session."""
    if not is_classic(spark) and not has_java():
        os.environ[_CONNECT_MODE] = "1"


@cache
def _connect(url: str) -> SparkSession:
    import grpc
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    server = re.split("/?;", url)[0]  # the rest may hold a token
    try:
        spark = ConnectSession(url)
    except (PySparkException, ValueError):
        raise UserError(f"{server} is not the address of a Spark Connect server. Write sc://HOST:PORT.") from None
    try:
        # PySpark alone would go on trying for ten minutes.
        grpc.channel_ready_future(spark.client._channel).result(timeout=_CONNECT_SECONDS)
    except grpc.FutureTimeoutError:
        raise UserError(f"No Spark Connect server answers at {server}. Check --remote or SPARK_REMOTE.") from None
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    return cast(SparkSession, spark)
