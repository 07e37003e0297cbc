"""`pipeline` on a synthetic archive of 41 weeks, and again with one more, each in a new process on the default engine.

    python benchmarks/added_week.py --gigabytes 7 --folder DIR

It shares its archive with `scale.py`, and leaves its warehouse in the folder. The added week is the last week's posts
again, with later times and new ids.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import orjson
from scale import world_of, write_viral_post

from spark_hashtags.common.weeks import WEEK
from spark_hashtags.synthetic.archive import tweet, write_archive
from spark_hashtags.synthetic.posts import chunk, chunk_count
from spark_hashtags.synthetic.world import World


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, required=True, help="of the archive, before compression")
    parser.add_argument("--folder", type=Path, required=True)
    arguments = parser.parse_args()
    world, folder = world_of(arguments.gigabytes), arguments.folder.absolute() / f"{arguments.gigabytes:g}"
    write_archive(world, folder)
    write_viral_post(world, folder)
    shutil.rmtree(inside := folder / "added-week", ignore_errors=True)
    inside.mkdir()
    write_week(world, 1, inside / "week")

    def seconds(added: int) -> float:
        inputs, until = [folder / "tweets", *[inside / "week"] * added], world.end + timedelta(weeks=added)
        command = [sys.executable, "-m", "spark_hashtags", "pipeline", "--input", *inputs, "--until", until.isoformat()]
        started = time.perf_counter()
        subprocess.run(command, cwd=inside, env={"SPARK_DRIVER_MEMORY": "6g"} | os.environ, check=True)
        return time.perf_counter() - started

    first, second = seconds(0), seconds(1)
    print(f"\nThe first 41 weeks take {first:.0f} s, and one more {second:.0f} s: a share of {second / first:.2f}.")


if __name__ == "__main__":
    main()
