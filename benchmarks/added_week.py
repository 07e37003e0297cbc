"""What one more week costs against the first 41, each in a new process and on the default engine.

    python benchmarks/added_week.py --gigabytes 7 --folder DIR [--work pipeline]

By default the work is what a weekly run does not repeat: ingest, text scores and raw weekly parts. It shares its
archive with `scale.py`. The added week is the last week's posts again, with later times and new ids.
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import orjson
from scale import world_of

from spark_hashtags.cli.main import dispatch
from spark_hashtags.common.weeks import WEEK
from spark_hashtags.dimensions.lexicon import load_lexicons
from spark_hashtags.dimensions.stored_parts import parts_before
from spark_hashtags.ingest.load.plan import find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest, ingest_workload
from spark_hashtags.jobs.writing import writing
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.synthetic.archive import tweet, write_archive
from spark_hashtags.synthetic.posts import chunk, chunk_count
from spark_hashtags.synthetic.world import World
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.tables.ingest import POSTS


def write_week(world: World, added: int, folder: Path) -> None:
    folder.mkdir()
    start, later = world.end.timestamp() - WEEK, added * WEEK
    for index in reversed(range(chunk_count(world))):
        posts = [post for post in chunk(world, index) if post.second >= start]
        if not posts:
            return
        moved = (p._replace(second=p.second + later, post_id=p.post_id + (later * 1000 << 22)) for p in posts)
        lines = b"\n".join(orjson.dumps(tweet(post)) for post in moved)
        (folder / f"{index}.jsonl.gz").write_bytes(gzip.compress(lines, compresslevel=1))


def parts(inputs: list[str], warehouse: Path, as_of: datetime) -> None:
    """The stage `ingest` and the first step of `dimensions`, on the engine that the job `ingest` would choose."""
    files, console = IngestSettings(input=tuple(inputs)), Console()
    options, listing = Options(WarehouseSettings(warehouse=str(warehouse)), files), find_files(files, str(warehouse))
    with writing("benchmark", options, console, ingest_workload(options, listing, alone=True)) as run:
        ingest(run, listing)
        with console.step("Scoring text and adding up the weeks"):
            census = Census(as_of, run.post_days.before(as_of))
            parts_before(run, run.warehouse.read(POSTS), census, load_lexicons())


def pipeline(inputs: list[str], warehouse: Path, as_of: datetime) -> None:
    place = ["--warehouse", str(warehouse), "--out", f"{warehouse}.html"]
    dispatch(["pipeline", "--input", *inputs, *place, "--until", as_of.isoformat()])


WORK = {"parts": parts, "pipeline": pipeline}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, required=True, help="of the archive, before compression")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--work", choices=WORK, default="parts")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)  # these two are for its own processes
    parser.add_argument("--added", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    world, folder = world_of(arguments.gigabytes), arguments.folder.absolute() / f"{arguments.gigabytes:g}"
    if inside := arguments.inside:
        inputs = [str(folder / "tweets"), *[str(inside / "week")] * arguments.added]
        WORK[arguments.work](inputs, inside / "warehouse", world.end + timedelta(weeks=arguments.added))
        return

    write_archive(world, folder)
    with tempfile.TemporaryDirectory(dir=folder) as inside:

        def seconds(added: int) -> float:
            started, command = time.perf_counter(), [sys.executable, *sys.argv, "--inside", inside, f"--added={added}"]
            subprocess.run(command, env={"SPARK_DRIVER_MEMORY": "6g"} | os.environ, check=True)
            return time.perf_counter() - started

        write_week(world, 1, Path(inside, "week"))
        first, second = seconds(0), seconds(1)
    print(f"\nThe first 41 weeks take {first:.0f} s, and one more {second:.0f} s: a share of {second / first:.2f}.")


if __name__ == "__main__":
    main()
