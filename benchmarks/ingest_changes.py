"""What a small change costs, on warehouses of synthetic posts whose ids do not sort by time.

python benchmarks/ingest_changes.py --posts 20000 2000000
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable

from spark_hashtags.cli.main import execute

START, SECONDS, USERS = 1_700_000_000, 365 * 86_400, 20_000
APPENDED = 1_000


def write_posts(path: Path, numbers: np.ndarray, seconds: np.ndarray) -> None:
    def spelt(prefix: str, values: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(values).cast(pa.string()), "")

    columns = {
        "post_id": pa.array(post_id(numbers)),
        "user_id": pa.array(numbers % USERS),
        "created_at": pa.array(seconds, pa.timestamp("s", "UTC")),
        "text": spelt("A synthetic post of about the usual length, which says nothing at all #tag", numbers % 5_000),
        "lang": pa.repeat("en", len(numbers)),
    }
    pq.write_table(pa.table(columns), path)


def post_id(numbers: np.ndarray) -> np.ndarray:
    return numbers * 2_654_435_761 % 2**32 + 10**10


def ingest(path: Path) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    started, cpu = time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        if execute(["ingest", "--input", str(path), "--warehouse", str(path.parent / "w"), "--engine", "embedded"]):
            raise SystemExit(errors.getvalue())
    return time.perf_counter() - started, time.process_time() - cpu


def measure(folder: Path, posts: int) -> None:
    def files() -> dict[str, int]:
        listed = pa.table(DeltaTable(folder / "w" / "posts").get_add_actions()).to_pylist()
        return {file["path"]: file["num_records"] for file in listed}

    draw = np.random.default_rng(0)
    write_posts(folder / "first.parquet", np.arange(posts), START + draw.integers(0, SECONDS, posts))
    ingest(folder / "first.parquet")
    costs = []
    for tick in range(3):
        numbers, path = posts + tick * APPENDED + np.arange(APPENDED), folder / f"{tick}.parquet"
        write_posts(path, numbers, START + SECONDS + tick * 60 + draw.integers(0, 60, APPENDED))
        costs.append(ingest(path))
    print(
        f"{posts:>11,} stored: {APPENDED:,} more take {{:.2f}} s, {{:.2f}} s of CPU".format(*np.median(costs, axis=0))
    )

    before, deleted = files(), int(post_id(np.array([posts // 2]))[0])
    (folder / "delete.jsonl").write_bytes(orjson.dumps({"delete": {"status": {"id_str": str(deleted)}}}))
    seconds, cpu = ingest(folder / "delete.jsonl")
    after = files()
    assert sum(after.values()) == sum(before.values()) - 1
    rewritten = sum(rows for name, rows in before.items() if name not in after)
    print(
        f"{'':19} a delete takes {seconds:.2f} s, {cpu:.2f} s of CPU, and rewrites {rewritten / posts:.1%} of the posts"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--posts", type=int, nargs="+", default=[20_000, 2_000_000])
    for posts in parser.parse_args().posts:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), posts)


if __name__ == "__main__":
    main()
