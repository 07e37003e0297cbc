"""Ingest against spark.read.json and DuckDB on synthetic v1.1 JSON, each writing the same Delta table of posts.

    python benchmarks/ingest.py large --gigabytes 4
    python benchmarks/ingest.py small --files 30000
    python benchmarks/ingest.py memory
    python benchmarks/ingest.py language

The Spark contenders share one session and are each warmed up on a small input, unless --cold gives each a JVM
of its own. Their start-up is never timed. Ingest also writes its five other tables and its run, which the peers do not.
"""

import argparse
import contextlib
import gzip
import io
import itertools
import multiprocessing
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import orjson
from deltalake import DeltaTable, write_deltalake
from pyspark.sql import functions as F
from session import job_session

from spark_hashtags.cli.main import execute
from spark_hashtags.common.languages import identify
from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.load.scan import read_splits
from spark_hashtags.ingest.reader import Split
from spark_hashtags.ingest.reading import ReadOptions
from spark_hashtags.synthetic.archive import TWEET_BYTES, json_lines
from spark_hashtags.synthetic.posts import chunk_count
from spark_hashtags.synthetic.world import World

REPEAT_EVERY = 50  # one line in so many is a duplicate

USER = {"id_str": "string", "screen_name": "string"}
ENTITIES = {"hashtags": [{"text": "string"}], "user_mentions": [USER]}
CONTENT = {"text": "string", "entities": ENTITIES, "extended_tweet": {"full_text": "string", "entities": ENTITIES}}
PRUNED = {
    **dict.fromkeys(("id_str", "created_at", "in_reply_to_screen_name"), "string"),
    **dict.fromkeys(("in_reply_to_status_id_str", "in_reply_to_user_id_str"), "string"),
    **CONTENT,
    "user": USER | {"followers_count": "bigint", "friends_count": "bigint"},
    "retweeted_status": {"id_str": "string", "user": USER, **CONTENT},
    "quoted_status": {"id_str": "string", "user": USER},
}


def spelt(kind: object, struct: str, array: str) -> str:
    """A part of `PRUNED` as a type in one engine's SQL."""
    if isinstance(kind, dict):
        return struct.format(", ".join(f"{name} {spelt(inner, struct, array)}" for name, inner in kind.items()))
    return array.format(spelt(kind[0], struct, array)) if isinstance(kind, list) else str(kind)


def posts_query(edge: Callable[..., str], each: Callable[[str, str, str], str], created_at: str, distinct: str) -> list:
    """The columns of `posts`, in the SQL that both peers share."""

    def target(kind: str, status: str) -> str:
        return edge(f"'{kind}'", f"{status}.user.id_str", f"lower({status}.user.screen_name)", f"{status}.id_str")

    original = "retweeted_status"
    whole = f"coalesce({original}.extended_tweet.full_text, {original}.text)"
    entities = f"coalesce({original}.extended_tweet.entities, {original}.entities, extended_tweet.entities, entities)"
    reply = edge("'reply'", "in_reply_to_user_id_str", "lower(in_reply_to_screen_name)", "in_reply_to_status_id_str")
    others = each("filter", f"{entities}.user_mentions", "x.id_str IS DISTINCT FROM in_reply_to_user_id_str")
    mentions = each("transform", others, edge("'mention'", "x.id_str", "lower(x.screen_name)", "CAST(NULL AS string)"))
    stated = each("filter", f"array({reply}, {target('quote', 'quoted_status')})", "x.user_id IS NOT NULL")
    return [
        "id_str AS post_id",
        "t.user.id_str AS user_id",
        "t.user.screen_name AS user_name",
        f"{created_at} AS created_at",
        f"""coalesce(
            'RT @' || {original}.user.screen_name || ': ' || {whole},
            extended_tweet.full_text, text) AS text""",
        f"{distinct}({each('transform', f'{entities}.hashtags', 'lower(x.text)')}) AS hashtags",
        f"""CASE WHEN {original} IS NULL THEN concat({stated}, {mentions})
            ELSE array({target("repost", original)}) END AS interactions""",
        "t.user.followers_count AS followers",
        "t.user.friends_count AS followees",
    ]


def with_ingest(source: Path, target: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        if execute(["ingest", "--input", str(source), "--warehouse", str(target)]):
            raise SystemExit("ingest failed")


def with_spark(source: Path, target: Path) -> None:
    columns = posts_query(
        lambda *v: "named_struct('kind', {}, 'user_id', {}, 'user_name', {}, 'post_id', {})".format(*v),
        lambda function, items, body: f"{function}({items}, x -> {body})",
        "to_timestamp(substr(created_at, 5), 'MMM dd HH:mm:ss Z yyyy')",
        "array_distinct",
    )
    schema = ", ".join(f"{name} {spelt(kind, 'struct<{}>', 'array<{}>')}" for name, kind in PRUNED.items())
    tweets = job_session().read.schema(schema).json(str(source)).alias("t")
    posts = tweets.selectExpr(*columns).withColumn("source", F.input_file_name()).dropDuplicates(["post_id"])
    posts.write.format("delta").save(str(target / "posts"))


def with_duckdb(source: Path, target: Path) -> None:
    columns = posts_query(
        lambda *v: "struct_pack(kind := {}, user_id := {}, user_name := {}, post_id := {})".format(*v),
        lambda function, items, body: f"list_{function}({items}, lambda x: {body})",
        "strptime(created_at, '%a %b %d %H:%M:%S %z %Y')",
        "list_distinct",
    )
    database = duckdb.connect()
    database.execute("SET TimeZone = 'UTC'; SET preserve_insertion_order = false")
    types = {name: spelt(kind, "struct({})", "{}[]") for name, kind in PRUNED.items()}
    query = f"""SELECT DISTINCT ON (post_id) {", ".join(columns).replace("array(", "list_value(")}, filename AS source
        FROM read_json('{source}/*', format = 'newline_delimited', filename = true, columns = {types}) t"""
    write_deltalake(target / "posts", database.sql(query).to_arrow_reader())


def with_command(source: Path, target: Path) -> None:
    """A whole process with its start, on the embedded engine, which is what the command picks at these sizes."""
    flags = ["--input", source, "--warehouse", target, "--engine", "embedded"]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK")}
    subprocess.run(
        [sys.executable, "-m", "spark_hashtags", "ingest", *flags], env=clean, check=True, capture_output=True
    )


CONTENDERS = {
    "ingest": with_command,
    "ingest on Spark": with_ingest,
    "spark.read.json": with_spark,
    "DuckDB": with_duckdb,
}


def fingerprint(target: Path) -> tuple:
    files = DeltaTable(target / "posts").file_uris()
    row = (
        "post_id, user_id, user_name, epoch(created_at), text, list_sort(hashtags), interactions, followers, followees"
    )
    return duckdb.sql(f"SELECT count(*), sum(hash({row})) FROM read_parquet({files})").fetchall()[0]


def tweet_lines(count: int) -> Iterator[bytes]:
    world = World(users=max(count // 20, 100), hashtags=max(count // 200, 100), posts=count, weeks=41)
    for index in range(chunk_count(world)):
        lines = list(json_lines(world, index))
        yield from lines + lines[::REPEAT_EVERY]


def generate(folder: Path, files: int, tweets_each: int) -> Path:
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        lines = tweet_lines(files * tweets_each)
        for number in range(files):
            with (partial / f"{number:05d}.jsonl").open("wb") as file:
                file.writelines(itertools.islice(lines, tweets_each))
        partial.rename(folder)
    return folder


def timed(name: str, source: Path) -> tuple[float, tuple]:
    if name != "DuckDB":
        job_session()
    for path in source.iterdir():  # so that the first contender does not fill the page cache for the others
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
    with tempfile.TemporaryDirectory(dir=source.parent) as target:
        started = time.perf_counter()
        CONTENDERS[name](source, Path(target))
        return time.perf_counter() - started, fingerprint(Path(target))


def in_new_process(function: Callable, *arguments: object) -> tuple:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def race(source: Path, rounds: int, cold: bool) -> None:
    sizes = [file.stat().st_size for file in source.iterdir()]
    if not cold:
        for name in CONTENDERS:
            timed(name, generate(source.parent / "warm-up", 40, 1000))
    results: dict[str, list] = {name: [] for name in CONTENDERS}
    for _, name in itertools.product(range(rounds), CONTENDERS):
        results[name].append(in_new_process(timed, name, source) if cold else timed(name, source))
    tables = {table for runs in results.values() for _, table in runs}
    if len(tables) > 1:
        raise SystemExit(f"The tables differ: {results}")
    print(f"{len(sizes):,} files, {sum(sizes) / 1e9:.2f} GB, {tables.pop()[0]:,} distinct posts in equal tables")
    medians = {name: statistics.median(seconds for seconds, _ in runs) for name, runs in results.items()}
    for name, median in medians.items():
        each = ", ".join(f"{seconds:.1f}" for seconds, _ in results[name])
        print(f"{name:16} {median:6.1f} s  {median / medians['ingest']:5.2f} x ingest's time  ({each})")


def worker_peak(path: Path) -> tuple[int, float]:
    """Rows, and peak megabytes, of a process that does what a Spark task's Python worker does."""
    (file,) = list_files([str(path)])
    rows = sum(batch.num_rows for batch in read_splits([(0, Split(file, ReadOptions()))]))
    return rows, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def memory(folder: Path) -> None:
    lines = (generate(folder / "warm-up", 40, 1000) / "00000.jsonl").read_bytes()
    packed = gzip.compress(lines, 1)
    rows = b"".join(b'%d,%d,2021-01-04 10:00:00,"a post, #tagged"\n' % (10**9 + n, n) for n in range(1000))
    for suffix, thousands in itertools.product(("jsonl", "jsonl.gz", "csv", "tar"), (50, 800)):
        path = Path(tempfile.mkdtemp(dir=folder), f"posts.{suffix}")
        with path.open("wb") as file:
            if suffix == "tar":
                with tarfile.open(fileobj=file, mode="w") as archive:
                    for number in range(thousands):
                        entry = tarfile.TarInfo(f"{number}.json.gz")
                        entry.size = len(packed)
                        archive.addfile(entry, io.BytesIO(packed))
            else:
                file.write(b"post_id,user_id,created_at,text\n" * (suffix == "csv"))
                file.writelines([{"jsonl": lines, "jsonl.gz": packed, "csv": rows}[suffix]] * thousands)
        count, peak = in_new_process(worker_peak, path)
        print(f"{suffix:9} {path.stat().st_size / 1e6:7.0f} MB {count - 1:9,} posts  peak {peak:4.0f} MB")
        shutil.rmtree(path.parent)


def language() -> None:
    """The tweets of the other cases state their language. This is what a file that does not would cost besides."""
    lines = list(tweet_lines(50_000))
    texts = [orjson.loads(line)["text"] for line in lines]
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.writelines(lines)
        file.flush()
        started = time.perf_counter()
        worker_peak(Path(file.name))
    read = time.perf_counter()
    for text in texts:
        identify(text)
    reading, identifying = (1e6 * took / len(texts) for took in (read - started, time.perf_counter() - read))
    print(f"A tweet takes {reading:.1f} microseconds to read, and {identifying:.1f} more to identify its language.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=("large", "small", "memory", "language"))
    parser.add_argument("--gigabytes", type=float, default=4, help="of the large case, in four files")
    parser.add_argument("--files", type=int, default=30_000, help="of the small case")
    parser.add_argument("--tweets-per-file", type=int, default=10, help="of the small case")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "ingest-benchmark"), help="is kept")
    flags = parser.parse_args()
    if flags.case == "memory":
        memory(flags.data)
        return
    if flags.case == "language":
        language()
        return
    large = flags.case == "large"
    files, each = (4, int(flags.gigabytes * 1e9 / TWEET_BYTES / 4)) if large else (flags.files, flags.tweets_per_file)
    race(generate(flags.data / f"{files}x{each}", files, each), flags.rounds, flags.cold)


if __name__ == "__main__":
    main()
