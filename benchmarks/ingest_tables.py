"""The command `ingest` on a folder of delimited files, against DuckDB and another release. Start-up is timed too.

    python benchmarks/ingest_tables.py congress/tweets --release path/to/another/checkout

DuckDB only reads the files, finds hashtags by a simple pattern, drops repeated ids and writes Parquet.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DUCKDB = r"""
import sys, duckdb
duckdb.sql(f'''COPY (
    SELECT DISTINCT ON (id) id, "user", strptime(created_at, '%a %b %d %H:%M:%S %z %Y') AS created_at, text,
        list_distinct(regexp_extract_all(lower(text), '#(\\w+)', 1)) AS hashtags
    FROM read_csv('{sys.argv[1]}/*', delim = '|', quote = '"', header = true, all_varchar = true, strict_mode = false,
        ignore_errors = true)
) TO '{sys.argv[2]}/posts.parquet' ''')
"""


def timed(arguments: list[str], checkout: Path) -> tuple[float, float]:
    """Seconds on the clock and of CPU. Python finds the package in the folder where it runs."""
    with tempfile.TemporaryDirectory() as target:
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([sys.executable, *arguments, target], cwd=checkout, check=True, capture_output=True)
        seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda path: str(Path(path).resolve()), help="laid out as the Congress files")
    parser.add_argument("--release", type=Path, help="a checkout of another release")
    flags = parser.parse_args()
    here, ingest = Path(__file__).parents[1], ["-m", "spark_hashtags", "ingest", "--input", flags.folder, "--warehouse"]
    results = {"ingest": timed(ingest, here), "DuckDB": timed(["-c", DUCKDB, flags.folder], here)}
    if flags.release:
        results["the other release"] = timed(ingest, flags.release)
    for name, (seconds, cpu) in results.items():
        print(f"{name:18} {seconds:6.1f} s  {seconds / results['ingest'][0]:5.2f} x ingest's time  {cpu:6.1f} s of CPU")


if __name__ == "__main__":
    main()
