"""What one more week costs for ingest, text scores and raw weekly parts, against the first 41.

    python benchmarks/added_week.py --gigabytes 7 --folder DIR

It shares its archive with `scale.py`. An added week is the last week's posts again, with later times and new ids.
One is added in the first run's Spark session, and another in a new session, which pays for Spark's start and warm-up.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import orjson
from scale import SUBMIT, world_of

from spark_hashtags.commands.ingest import prepare
from spark_hashtags.common.weeks import WEEK
from spark_hashtags.dataset.census import take_census
from spark_hashtags.dimensions.lexicon import load_lexicon
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.stages.weekly_parts import parts_before
from spark_hashtags.stages.writing import writing
from spark_hashtags.synthetic.archive import tweet, write_archive
from spark_hashtags.synthetic.posts import chunk, chunk_count
from spark_hashtags.synthetic.world import World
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


def load(inputs: list[Path], warehouse: Path, as_of: datetime) -> None:
    """The first steps of `pipeline`'s stages `ingest` and `dimensions`."""
    files, console = IngestSettings(input=tuple(map(str, inputs))), Console()
    with writing("benchmark", Options(WarehouseSettings(warehouse=str(warehouse)), files), console) as run:
        prepare(run, files).commit()
        with console.step("Scoring text and adding up the weeks"):
            posts = run.warehouse.read(POSTS)
            parts_before(run, posts, take_census(posts, as_of), load_lexicon(None, None), keep=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, required=True, help="of the archive, before compression")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--work", type=Path, help=argparse.SUPPRESS)  # these two are for its own `spark-submit`
    parser.add_argument("--added", type=int, nargs="*", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    world, folder = world_of(arguments.gigabytes), arguments.folder / f"{arguments.gigabytes:g}"
    if work := arguments.work:
        for added in arguments.added:
            started, weeks = time.perf_counter(), (work / str(week + 1) for week in range(added))
            load([folder / "tweets", *weeks], work / "warehouse", world.end + timedelta(weeks=added))
        (work / "last").write_text(str(time.perf_counter() - started))
        return

    write_archive(world, folder)
    with tempfile.TemporaryDirectory(dir=folder) as work:

        def session(*added: str) -> float:
            started = time.perf_counter()
            subprocess.run([*SUBMIT, __file__, *sys.argv[1:], "--work", work, "--added", *added], check=True)
            return time.perf_counter() - started

        for added in (1, 2):
            write_week(world, added, Path(work, str(added)))
        both, warm = session("0", "1"), float(Path(work, "last").read_text())
        first, cold = both - warm, session("2")
    print(f"\nThe first 41 weeks take {first:.0f} s.")
    for where, seconds in (("the same", warm), ("a new", cold)):
        print(f"One more in {where} session takes {seconds:.0f} s, which is {seconds / first:.2f} of that.")


if __name__ == "__main__":
    main()
