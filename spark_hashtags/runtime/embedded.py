"""The embedded engine: Sail, a Spark Connect server that runs inside this process and needs no Java.

Sail is young, so its version is pinned and the tests compare its tables with Spark's. docs/engines.md lists what it
does differently.
"""

import atexit
import os
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import cast

from pyspark.sql import SparkSession

_SETTINGS = {
    # Or gRPC restarts its threads in the fork from which PySpark starts Java, and they sometimes kill it first.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    "RUST_LOG": "off",  # failures arrive as exceptions
    "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(365 * 86_400),  # or a notebook loses its session after 15 idle minutes
}
_PLAIN_PATH = re.compile(r"[A-Za-z0-9_./-]+")
_sessions: list[SparkSession] = []


def start_embedded() -> SparkSession:
    """This process's embedded session. It starts on first use, and stops when the process ends."""
    if not _sessions:
        _sessions.append(_start())
    return _sessions[0]


def is_embedded(spark: SparkSession) -> bool:
    return any(spark is session for session in _sessions)


def _start() -> SparkSession:
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    from pysail.spark import SparkConnectServer
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    server = SparkConnectServer()
    server.start()
    assert server.listening_address
    # Not through the builder, which would make it the active session, as if it were the caller's own.
    spark = ConnectSession(f"sc://127.0.0.1:{server.listening_address[1]}/")
    spark.conf.set("spark.sql.session.timeZone", "UTC")

    def stop() -> None:
        spark.stop()  # first, or the server waits for it for ever
        server.stop()

    atexit.register(stop)
    return cast(SparkSession, spark)


@cache
def plain_alias(folder: Path) -> Path:
    """The folder, or a link to it whose path has no space, bracket or other character that Sail would mangle."""
    if _PLAIN_PATH.fullmatch(str(folder)):
        return folder
    holder = tempfile.mkdtemp(prefix="spark-hashtags-")
    atexit.register(shutil.rmtree, holder, ignore_errors=True)
    link = Path(holder, "link")
    link.symlink_to(folder, target_is_directory=True)
    return link
