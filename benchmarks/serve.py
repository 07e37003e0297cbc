"""How quickly `serve` answers, whether its totals are right, and how it bears many clients.

    python benchmarks/serve.py --warehouse W                    one client; totals against a scan in DuckDB
    python benchmarks/serve.py --warehouse W --clients 20       for 60 s; run `watch` on W meanwhile

Words, hashtags and users are drawn from random posts, so the common ones are asked for most.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import psutil
import requests

from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.tables.ingest import POSTS

Call = tuple[str, str, dict]  # its kind, path and parameters
TOKEN = "benchmark"


def calls(sample: list[dict], draw: random.Random) -> Iterator[Call]:
    while True:
        post, other = draw.sample(sample, 2)
        words = re.findall(r"\b[a-z]{2,}\b", post["text"].lower()) or ["the"]
        at = draw.randrange(len(words))
        day = f"{post['created_at']:%Y-%m-%d}"
        yield "search", "/api/posts", {"q": words[at]}
        yield "search", "/api/posts", {"q": f'"{" ".join(words[at : at + 2])}"'}
        yield "search", "/api/posts", {"q": draw.choice(words), "user": post["user_id"]}
        yield "search", "/api/posts", {"hashtag": post["hashtags"][0], "since": day}
        yield "hashtag's page", "/data/hashtag", {"name": post["hashtags"][0]}
        yield "user's page", "/data/user", {"name": post["user_id"]}
        yield "list", "/data/list", {"list": draw.choice(["trends", "outlook", "members", "alerts", "hashtags"])}
        yield "Now", "/data/now", {}
        yield "comparison", "/data/compare", {"side": [f"hashtag={one['hashtags'][0]}" for one in (post, other)]}
        yield "suggestion", "/api/suggestions", {"text": " ".join(words), "user": post["user_id"]}


def is_whole(kind: str, answer: dict) -> bool:
    """Figures of one answer that were counted apart agree, as they would not if it mixed two commits."""
    if kind == "search":
        return answer["total"] == sum(one["posts"] for one in answer["timeline"])
    if kind == "hashtag's page" and "hashtags" in answer:
        return answer["hashtags"][0]["posts"] == answer["short"]["pages"][0]["totals"][0][0]
    return True


def client(origin: str, sample: list[dict], seed: int, seconds: float) -> list[tuple[str, float, bool]]:
    session, done, end = requests.Session(), [], time.monotonic() + seconds
    session.trust_env = False
    session.headers["Authorization"] = f"Bearer {TOKEN}"
    has_model = session.get(f"{origin}/api/suggestions?text=a").ok
    for kind, path, query in calls(sample, random.Random(seed)):
        if (started := time.monotonic()) > end:
            break
        if has_model or kind != "suggestion":
            answer = session.get(origin + path, params=query)
            done.append((kind, time.monotonic() - started, answer.ok and is_whole(kind, answer.json())))
    return done


def check_totals(origin: str, database: duckdb.DuckDBPyConnection, sample: list[dict]) -> None:
    edge = r"(?:[^\pL\pM\pN_]|[\x{FE0E}\x{FE0F}])"  # those two marks end an emoji, and belong to no word
    draw, agreed = random.Random(0), 0
    searches = [call[2]["q"] for call, _ in zip(calls(sample, draw), range(100), strict=False) if [*call[2]] == ["q"]]
    for search in searches:
        pattern = f"(?i)(^|{edge}){f'{edge}+'.join(search.strip(chr(34)).split())}($|{edge})"
        query = "SELECT count(*) FROM posts WHERE indexable IS NOT FALSE AND regexp_matches(text, ?)"
        (counted,) = database.execute(query, [pattern]).fetchone()
        found = requests.get(f"{origin}/api/posts", {"q": search}, headers={"Authorization": f"Bearer {TOKEN}"})
        agreed += counted == found.json()["total"]
        if counted != found.json()["total"]:
            print(f"  {search}: {found.json()['total']:,} found, and {counted:,} by the scan")
    print(f"{agreed} of {len(searches)} totals equal a scan with a regular expression.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--warehouse", required=True)
    parser.add_argument("--clients", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    database = duckdb.connect()
    database.register("posts", Reader(given.warehouse).dataset(POSTS))
    tagged = "SELECT user_id, created_at, text, hashtags FROM posts WHERE len(hashtags) > 0 AND text IS NOT NULL"
    sample = database.sql(f"FROM ({tagged}) USING SAMPLE reservoir(2000) REPEATABLE (0)").to_arrow_table().to_pylist()
    command = [sys.executable, "-m", "spark_hashtags", "serve", "--warehouse", given.warehouse, "--port", "0"]
    started = time.monotonic()
    environment = os.environ | {"SPARK_HASHTAGS_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            origin = re.search(r"http://[^/]+", server.stdout.readline())[0]
            print(f"Ready after {time.monotonic() - started:.0f} s.")
            with ThreadPoolExecutor(given.clients) as pool:
                runs = pool.map(lambda seed: client(origin, sample, seed, given.seconds), range(given.clients))
                results = [result for run in runs for result in run]
            times = defaultdict(list)
            for kind, seconds, _ in results:
                times[kind].append(1000 * seconds)
                times["searches and pages"] += [] if kind == "suggestion" else [1000 * seconds]
            for kind, own in times.items():
                print(
                    f"{kind:20} {len(own):5} calls, median {np.median(own):5.0f} ms, 95% {np.quantile(own, 0.95):5.0f}"
                )
            memory = psutil.Process(server.pid).memory_info().rss / 1e6
            print(
                f"{sum(not ok for *_, ok in results)} errors, {memory:,.0f} MB, load average {os.getloadavg()[0]:.1f}"
            )
            if given.clients == 1:
                check_totals(origin, database, sample)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
