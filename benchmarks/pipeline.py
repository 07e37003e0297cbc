"""`pipeline` on an archive, in this release and then in another, each as a whole process on its default engine.

    python benchmarks/pipeline.py --against VENV --folder DIR -- --input ARCHIVE [FLAGS OF PIPELINE]

Stages that only this release has are left out of its time. The two warehouses stay in --folder.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

from scale import OWN_PYTHON, environment


def run(python: Path, folder: Path, flags: list[str]) -> tuple[float, dict[str, int]]:
    """Return the seconds in all, and of each stage."""
    folder.mkdir(parents=True)
    started, command = time.perf_counter(), [python.with_name("spark-hashtags"), "pipeline", *flags]
    done = subprocess.run(command, cwd=folder, env=environment(python), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    table = done.stdout.rpartition("\nstage ")[2]
    stages = {name.replace("_", "-"): int(took) for name, took in re.findall(r"^(\w.*?) +(\d+) *$", table, re.M)}
    return time.perf_counter() - started, stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("flags", nargs="+", help="with absolute paths")
    arguments = parser.parse_args()
    own, own_stages = run(OWN_PYTHON, arguments.folder / "own", arguments.flags)
    other, other_stages = run(
        arguments.against.absolute() / "bin" / "python", arguments.folder / "other", arguments.flags
    )
    for name in own_stages | other_stages:
        print(f"{name:32}{own_stages.get(name, '-'):>6}{other_stages.get(name, '-'):>6}")
    shared = own - sum(took for name, took in own_stages.items() if name in ("outlook", "networks"))
    print(f"{own:.0f} s, or {shared:.0f} s of shared stages, against {other:.0f} s: {other / shared:.2f} times as fast")


if __name__ == "__main__":
    main()
