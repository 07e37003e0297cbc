"""A Spark standalone cluster on this machine: a master and two workers, each its own process, on loopback only.

    python scripts/standalone_cluster.py

It prints the master's URL once both workers have joined, and runs until it is interrupted.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark

HOST, WORKERS = "127.0.0.1", 2
_START_SECONDS = 120
_DAEMON_OPTIONS = "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def daemon(role: str, arguments: list[str], log: Path, ready: str) -> Iterator[None]:
    """Runs Spark's class for the role, and enters the block once its log says `ready`."""
    home = Path(pyspark.__file__).parent
    settings = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": HOST, "SPARK_DAEMON_JAVA_OPTS": _DAEMON_OPTIONS}
    main_class = f"org.apache.spark.deploy.{role}.{role.title()}"
    command = [home / "bin" / "spark-class", main_class, "--host", HOST, "--webui-port", "0", *arguments]
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | settings, cwd=log.parent, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"The {role} did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield
    finally:
        process.terminate()
        process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=7077, help="of the master; 0 takes a free one")
    parser.add_argument("--cores", default="1", help="of each worker")
    parser.add_argument("--memory", default="4g", help="of each worker")
    flags = parser.parse_args()
    port = flags.port or free_port()
    url = f"spark://{HOST}:{port}"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spark-cluster-")))
        stack.enter_context(daemon("master", ["--port", str(port)], folder / "master.log", "New state: ALIVE"))
        for place in (folder / f"worker-{number}" for number in range(WORKERS)):
            arguments = ["--cores", flags.cores, "--memory", flags.memory, "--work-dir", str(place), url]
            stack.enter_context(daemon("worker", arguments, place.with_suffix(".log"), "Successfully registered"))
        print(url, flush=True)
        print(f"Logs are in {folder}. Press Ctrl-C to stop.", file=sys.stderr)
        signal.pause()


if __name__ == "__main__":
    main()
