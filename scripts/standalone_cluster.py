"""A Spark standalone cluster on this machine: a master and two workers, each its own process, on loopback only.

    python scripts/standalone_cluster.py

It prints the master's URL once both workers have joined, and runs until it is interrupted.
"""

import argparse
from contextlib import AbstractContextManager
from pathlib import Path

from daemons import HOST, LIGHT_JVM, SPARK_HOME, daemon, free_ports, until_interrupted

WORKERS = 2
_VARIABLES = {
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_IP": HOST,
    "SPARK_DAEMON_JAVA_OPTS": f"-Dspark.master.rest.enabled=false {LIGHT_JVM}",
}


def spark_daemon(role: str, arguments: list[str], log: Path, ready: str) -> AbstractContextManager[None]:
    main_class = f"org.apache.spark.deploy.{role}.{role.title()}"
    command = [SPARK_HOME / "bin" / "spark-class", main_class, "--host", HOST, "--webui-port", "0", *arguments]
    return daemon(command, _VARIABLES, log, ready)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=7077, help="of the master; 0 takes a free one")
    parser.add_argument("--cores", default="1", help="of each worker")
    parser.add_argument("--memory", default="4g", help="of each worker")
    flags = parser.parse_args()
    port = flags.port or free_ports(1)[0]
    url = f"spark://{HOST}:{port}"
    with until_interrupted() as (stack, folder):
        stack.enter_context(spark_daemon("master", ["--port", str(port)], folder / "master.log", "New state: ALIVE"))
        for place in (folder / f"worker-{number}" for number in range(WORKERS)):
            arguments = ["--cores", flags.cores, "--memory", flags.memory, "--work-dir", str(place), url]
            stack.enter_context(spark_daemon("worker", arguments, place.with_suffix(".log"), "Successfully registered"))
        print(url, flush=True)


if __name__ == "__main__":
    main()
