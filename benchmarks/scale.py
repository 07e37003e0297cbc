"""A synthetic archive of a given size through every stage, each in its own `spark-submit` on this machine.

    python benchmarks/scale.py --gigabytes 7 --folder DIR [--against VENV]

The archive, the warehouse and Spark's event logs stay in --folder. A stage that is recorded there is not run again, so
a long run can resume. Seconds include Spark's start. Memory is the peak of all the job's processes together, with
shared pages counted once. Scratch is the peak of the warehouse's `_scratch` and Spark's local files together. With
--against, each stage also runs on the release in that virtual environment, in turn.
"""

import argparse
import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import orjson
import psutil

from spark_hashtags.synthetic.archive import TWEET_BYTES, tweet, write_archive
from spark_hashtags.synthetic.posts import SyntheticPost
from spark_hashtags.synthetic.world import World

ROOT = Path(__file__).resolve().parents[1]
OWN_PYTHON = Path(sys.executable)
SUBMIT = [OWN_PYTHON.with_name("spark-submit"), "--properties-file", ROOT / "conf" / "local.conf"]
STAGES = {
    "ingest": ["ingest"],
    "dimensions": ["dimensions"],
    "build_core": ["build_core"],
    "train_hcwmf": ["train_hcwmf", "--top", "100"],
    "integrated": ["recommend", "--model", "integrated"],
    "ranker": ["recommend", "--model", "ranker"],
    "trends": ["trends"],
    "alerts": ["alerts"],
    "outlook": ["outlook"],
    "networks": ["networks"],
    "report": ["report"],
    "labels": ["suggest", "--untagged", "--n", "3"],
}


def world_of(gigabytes: float) -> World:
    """70 GB is 24 million tweets by a million users."""
    users = round(gigabytes / 70 * 1e6)
    return World(users=users, hashtags=users // 10, posts=round(gigabytes * 1e9 / TWEET_BYTES), weeks=41)


def write_viral_post(world: World, folder: Path) -> None:
    """A third of all users repost one post, half of them within ten minutes."""
    start, random = int(world.end.timestamp()) - 10 * 86_400, np.random.default_rng(0)
    users = range(0, world.users, 3)
    delays = (600 * random.lognormal(size=len(users))).clip(max=86_400).astype(int).tolist()
    if not (path := folder / "tweets" / "viral.jsonl").exists():
        with path.open("wb") as file:
            for user, delay in zip(users, delays, strict=True):
                post = tweet(
                    SyntheticPost(2**60 + user, start + delay, user, 0, 0, "repost", 1, "Look #Viral", ["Viral"])
                )
                post["retweeted_status"] |= {"id": 2**59, "id_str": str(2**59)}
                file.write(orjson.dumps(post, option=orjson.OPT_APPEND_NEWLINE))


def family(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def memory(process: psutil.Process) -> int:
    total = 0
    for member in family(process):
        with contextlib.suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total


def largest_worker(process: psutil.Process) -> int:
    """The highest resident size that any of its Python workers has reached, as Linux records it."""
    peaks = [0]
    for member in family(process):
        with contextlib.suppress(psutil.Error, OSError):  # one that has ended must not hide the others
            if "pyspark.daemon" in member.cmdline():
                status = Path(f"/proc/{member.pid}/status").read_text()
                peaks += [1024 * int(kilobytes) for kilobytes in re.findall(r"VmHWM:\s+(\d+)", status)]
    return max(peaks)


def size_on_disk(*folders: Path) -> int:
    total = 0
    for parent, _, names in itertools.chain.from_iterable(map(os.walk, folders)):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def shuffled_bytes(events: Path) -> int:
    total = 0
    for log in events.iterdir():
        with log.open(encoding="utf-8") as lines:
            tasks = (json.loads(line) for line in lines if line.startswith('{"Event":"SparkListenerTaskEnd"'))
            total += sum(
                t["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Bytes Written"]
                for t in tasks
                if "Task Metrics" in t
            )
    return total


def environment(python: Path) -> dict[str, str]:
    """Another release must find its own packages, and none of this one's."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH" or python == OWN_PYTHON}
    return inherited | {"PYSPARK_PYTHON": str(python)}


def measure(python: Path, events: Path, warehouse: Path, job: str, *flags: object) -> dict[str, float]:
    shutil.rmtree(events, ignore_errors=True)
    events.mkdir(parents=True)
    local = events.resolve().with_name("local")
    logging = {"enabled": "true", "dir": events.resolve(), "compress": "false", "rolling.enabled": "false"}
    command = [
        python.with_name("spark-submit"),
        *SUBMIT[1:],
        f"--conf=spark.local.dir={local}",
        *(f"--conf=spark.eventLog.{name}={value}" for name, value in logging.items()),
    ]
    # Not from the checkout, since Python workers import from their folder first.
    started, peak, worker, scratch = time.perf_counter(), 0, 0, 0
    with psutil.Popen(
        [*command, ROOT / "jobs" / f"{job}.py", *map(str, flags), "--warehouse", warehouse],
        env=environment(python),
        cwd=events,
    ) as process:
        for tick in itertools.takewhile(lambda _: process.poll() is None, itertools.count()):
            worker = max(worker, largest_worker(process))
            if tick % 4 == 0:  # counting shared pages is slow
                peak = max(peak, memory(process))
                scratch = max(scratch, size_on_disk(warehouse / "_scratch", local))
            with contextlib.suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.5)
    if process.returncode:
        raise SystemExit(f"{job} failed")
    seconds = time.perf_counter() - started
    sizes = {"memory": peak, "worker": worker, "scratch": scratch, "shuffle": shuffled_bytes(events)}
    return {"seconds": seconds} | {name: size / 1e9 for name, size in sizes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, required=True, help="of the archive, before compression")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--stages", nargs="*", choices=STAGES, default=[name for name in STAGES if name != "labels"])
    parser.add_argument("--against", type=Path, help="virtual environment of another release")
    arguments = parser.parse_args()
    world, folder = world_of(arguments.gigabytes), arguments.folder.absolute() / f"{arguments.gigabytes:g}"
    write_archive(world, folder)
    write_viral_post(world, folder)
    record = folder / "figures.json"
    figures = json.loads(record.read_text()) if record.exists() else {}
    sides = {"": OWN_PYTHON} | (
        {"other_": arguments.against.absolute() / "bin" / "python"} if arguments.against else {}
    )
    for stage in arguments.stages:
        flags = ["--input", folder / "tweets"] if stage == "ingest" else ["--until", world.end.isoformat()]
        for side, python in sides.items():
            if (name := side + stage) not in figures:
                warehouse = folder / f"{side}warehouse"
                figures[name] = measure(python, folder / "events" / name, warehouse, *STAGES[stage], *flags)
                record.write_text(json.dumps(figures))
    print(f"\n{arguments.gigabytes:g} GB: {world.posts:,} synthetic tweets by {world.users:,} users")
    for stage in (stage for stage in STAGES if stage in figures):
        line = "{:12} {seconds:6.0f} s; GB: {memory:.1f} of memory, {scratch:.1f} of scratch, {shuffle:.2f} shuffled, "
        line = (line + "{worker:.2f} in the largest worker").format(stage, **figures[stage])
        if other := figures.get(f"other_{stage}"):
            line += f"; {figures[stage]['seconds'] / other['seconds']:.2f} of the other's {other['seconds']:.0f} s"
        print(line)


if __name__ == "__main__":
    main()
