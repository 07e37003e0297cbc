"""Every stage on a lopsided archive, against the times that `scale.py` has recorded for the usual one.

    python benchmarks/scale.py --gigabytes 7 --folder DIR && python benchmarks/skew.py --gigabytes 7 --folder DIR

The posts are the usual ones, but one hashtag is on half of them, and half of the reposts are moved into one week.
There is also a follow list, which the usual run does without. One account has half of its edges.
"""

import argparse
import gzip
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import orjson
from scale import OWN_PYTHON, STAGES, measure, world_of

from spark_hashtags.common.weeks import WEEK
from spark_hashtags.synthetic.archive import tweet
from spark_hashtags.synthetic.posts import SyntheticPost, chunk, chunk_count, user_id
from spark_hashtags.synthetic.world import World


def skewed(world: World, number: int, post: SyntheticPost) -> SyntheticPost:
    if number % 2:
        post = post._replace(text=f"{post.text} #viral", hashtags=[*post.hashtags, "viral"])
    if post.kind == "repost" and number // 2 % 2:
        post = post._replace(second=int(world.end.timestamp()) - 2 * WEEK + post.second % WEEK)
    return post


def write_chunk(world: World, folder: Path, index: int) -> None:
    lines = (orjson.dumps(tweet(skewed(world, *numbered))) for numbered in enumerate(chunk(world, index)))
    (folder / f"{index:05d}.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines), compresslevel=1))


def write_skewed(world: World, folder: Path) -> None:
    (folder / "tweets").mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_chunk, world, folder / "tweets"), range(chunk_count(world))))
    usual = [pair for pair in world.follows(0, world.users).tolist() if 0 not in pair]
    # Account 0 and every user follow each other. The rest of its edges are with accounts that never post.
    others = range(1, len(usual) // 2 + 1)
    edges = [*usual, *((other, 0) for other in others), *((0, other) for other in others)]
    lines = (f"{user_id(follower)},{user_id(followee)}\n" for follower, followee in edges)
    (folder / "follows.csv").write_text("follower_id,followee_id\n" + "".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, required=True, help="of the archive, before compression")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--stages", nargs="*", choices=STAGES, help="by default those that scale.py has timed")
    arguments = parser.parse_args()
    world, usual = world_of(arguments.gigabytes), arguments.folder.absolute() / f"{arguments.gigabytes:g}"
    folder = usual / "skewed"
    if not (folder / "follows.csv").exists():
        write_skewed(world, folder)
    files = ["--input", folder / "tweets", "--follows", folder / "follows.csv"]
    figures = json.loads((usual / "figures.json").read_text())
    for stage in arguments.stages or [name for name in STAGES if name in figures]:
        before = figures[stage]["seconds"]
        flags = files if stage == "ingest" else ["--until", world.end.isoformat()]
        found = measure(OWN_PYTHON, folder / "events" / stage, folder / "warehouse", *STAGES[stage], *flags)
        ratio = f"{found['seconds'] / before:.2f} of the usual {before:.0f} s"
        print(f"{stage:12} {found['seconds']:6.0f} s, {ratio}; largest worker {found['worker']:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
