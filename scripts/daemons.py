"""Servers on loopback, each in a process of its own, for the scripts that start a cluster."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark

HOST = "127.0.0.1"
SPARK_HOME = Path(pyspark.__file__).parent
# Without its optimising compiler, Java keeps only 48 MB for compiled code, and Spark fails once that is full.
LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
_START_SECONDS = 180


def free_ports(count: int) -> list[int]:
    with ExitStack() as probes:
        return [probes.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def daemon(command: Sequence[str | Path], variables: Mapping[str, str], log: Path, ready: str) -> Iterator[None]:
    """Run the command, and enter the block once its log says `ready`."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env={**os.environ, **variables}, cwd=log.parent, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"The {log.stem} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.2)
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def until_interrupted() -> Iterator[tuple[ExitStack, Path]]:
    """A stack for the daemons, and a folder for their files. After the block they run until Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spark-cluster-")))
        yield stack, folder
        print(f"Logs are in {folder}. Press Ctrl-C to stop.", file=sys.stderr)
        signal.pause()
