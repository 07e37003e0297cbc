"""The embedded engine: Sail, a Spark Connect server that runs inside this process and needs no Java.

Sail is young, so its version is pinned and the tests compare its tables with Spark's. docs/engines.md lists what it
does differently.
"""

import atexit
import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import cast

from pyspark.sql import SparkSession

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.ports import CAN_CLOSE, close_to_others

_SETTINGS = {
    # Or gRPC restarts its threads in the fork from which PySpark starts Java, and they sometimes kill it first.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    "RUST_LOG": "off",  # failures arrive as exceptions
    "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(365 * 86_400),  # or a notebook loses its session after 15 idle minutes
}
# The port is closed behind the first connection, so that one must never be given up, or go through a proxy.
_CHANNEL = [("grpc.client_idle_timeout_ms", 2**31 - 1), ("grpc.enable_http_proxy", 0)]
_PLAIN_PATH = re.compile(r"(?:[A-Za-z]:)?[A-Za-z0-9_./-]+")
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
    import grpc
    from pysail.spark import SparkConnectServer
    from pyspark.sql.connect.client import DefaultChannelBuilder
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    from spark_hashtags.runtime.interrupts import FailInterrupted

    with _own_interrupts():
        server = SparkConnectServer()
        server.start()
        assert server.listening_address
        port = server.listening_address[1]
        channel = DefaultChannelBuilder(f"sc://127.0.0.1:{port}/", _CHANNEL)
        channel.add_interceptor(FailInterrupted())
        # Not through the builder, which would make it the active session, as if it were the caller's own.
        spark = ConnectSession(channel)
        spark.client.disable_reattachable_execute()  # no connection is ever lost, and it triples the calls

        def stop() -> None:
            spark.stop()  # first, or the server waits for it for ever
            server.stop()

        atexit.register(stop)
        grpc.channel_ready_future(spark.client._channel).result()
        if CAN_CLOSE:
            close_to_others(port)
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    return cast(SparkSession, spark)


@contextmanager
def _own_interrupts() -> Iterator[None]:
    """Sail answers Ctrl-C by shutting down, after which PySpark would retry its calls for ever. Only Python may."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


@cache
def plain_alias(folder: Path) -> str:
    """Sail's address for the folder: by a link, if its path has a space, bracket or the like that Sail would mangle."""
    if not _PLAIN_PATH.fullmatch(folder.as_posix()):
        holder = tempfile.mkdtemp(prefix="spark-hashtags-")
        atexit.register(shutil.rmtree, holder, ignore_errors=True)
        try:
            Path(holder, "link").symlink_to(folder, target_is_directory=True)
        except OSError as error:  # Windows lets few accounts make one
            raise UserError(
                f"The embedded engine reaches {folder} by a symbolic link, and cannot make one: {error.strerror}. Use "
                "a path of plain letters and digits, or give --engine spark."
            ) from None
        folder = Path(holder, "link")
    return f"file:///{folder.as_posix()}" if folder.drive else str(folder)
