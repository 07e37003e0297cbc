"""One job on each engine, to find the size of archive at which Spark becomes the quicker.

    python benchmarks/engines.py -- pipeline --input ARCHIVE

Each run is a whole process with a new warehouse.
"""

import argparse
import subprocess
import sys
import tempfile
import time

import psutil
from scale import memory

ENGINES = ("embedded", "spark")


def measure(arguments: list[str], folder: str) -> tuple[float, float]:
    """The seconds, and the peak of all its processes' memory in GB."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, "-m", "spark_hashtags", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    ) as job:
        while job.poll() is None:
            peak = max(peak, memory(job))
            time.sleep(1)
    if job.returncode:
        sys.exit("The job failed.")
    return time.perf_counter() - started, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--engine", choices=ENGINES, help="only this one")
    parser.add_argument("job", nargs="+", help="a command and its flags, with absolute paths")
    arguments = parser.parse_args()
    for engine in [arguments.engine] if arguments.engine else ENGINES:
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = measure([*arguments.job, "--engine", engine], folder)
        print(f"{engine:10}{seconds:7.0f} s {peak:5.1f} GB", flush=True)


if __name__ == "__main__":
    main()
