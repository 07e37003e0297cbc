"""Small archives, where start-up is most of the time: this release against another, each as a whole process.

    python benchmarks/small.py --against VENV

VENV is a virtual environment that holds the other release. The two take turns, and each figure is a median.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scale import OWN_PYTHON, environment

README_QUERY = (
    "SELECT hashtag, user_id, bin_start, probability FROM latest_forecasts "
    "WHERE model = 'hazard' AND bin_seconds = 3600 ORDER BY probability DESC LIMIT 10"
)
TINY = ["--posts", "100", "--users", "20", "--hashtags", "10", "--weeks", "8"]
TASKS = {
    "demo": ["demo"],
    "the README's query": ["sql", README_QUERY, "--warehouse", "demo/warehouse"],
    "pipeline on 100 posts": ["pipeline", "--input", "tiny/tweets", "--warehouse", "tiny/warehouse"],
}


def seconds(python: Path, arguments: list[str], folder: str) -> float:
    started, command = time.perf_counter(), [python.with_name("spark-hashtags"), *arguments]
    done = subprocess.run(command, cwd=folder, env=environment(python), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--only-demo", action="store_true")
    arguments = parser.parse_args()
    tasks = {"demo": TASKS["demo"]} if arguments.only_demo else TASKS
    sides = (OWN_PYTHON, arguments.against.absolute() / "bin" / "python")
    times: dict[tuple[str, Path], list[float]] = {}
    for python in sides * arguments.rounds:
        with tempfile.TemporaryDirectory() as folder:
            seconds(python, ["demo", "--out", "tiny", *TINY, "--no-train"], folder)
            for name, task in tasks.items():
                times.setdefault((name, python), []).append(seconds(python, task, folder))
    for name in tasks:
        own, other = (statistics.median(times[name, python]) for python in sides)
        print(f"{name:24}{own:7.1f} s against {other:6.1f} s: {other / own:.2f} times as fast")


if __name__ == "__main__":
    main()
