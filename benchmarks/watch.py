"""How `watch` keeps up, on synthetic Bluesky events of which a tenth are deletions.

python benchmarks/watch.py stream --folder DIR --rate 2000 --ticks 4      a local Jetstream, in real time
python benchmarks/watch.py stored --folder DIR --posts 10000000           a minute's tick, with so many posts stored
python benchmarks/watch.py week --folder DIR --ticks 168                  memory, files and time over a week
"""

import argparse
import gzip
import multiprocessing
import os
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import orjson
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from spark_hashtags.cli.main import dispatch
from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.live.watch.feed import Batch, Feed, Position
from spark_hashtags.live.watch.settings import WatchSettings
from spark_hashtags.live.watch.watcher import Watcher
from spark_hashtags.pipeline.run import locked, reading
from spark_hashtags.runtime.console import LoggingConsole
from spark_hashtags.runtime.scratch import as_frame
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import POSTS, USER_NAMES, USERS

START = 1_780_000_000
POST, REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
ACCOUNTS, HASHTAGS, TAGGED_SHARE = 1_000_000, 50_000, 0.12
WORDS = "the people here keep saying that it will be a long week of rain and news about everything we love".split()
DIGITS = np.array(list("234567abcdefghijklmnopqrstuvwxyz"))


class Events:
    """Event n happens at `start + n / rate`, and follows from n alone, so any earlier post can be named."""

    def __init__(self, start: float, rate: float) -> None:
        self.start, self.rate = start, rate

    def columns(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        mixed = (numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(11)
        micros = (1e6 * (self.start + numbers / self.rate)).astype(np.int64)
        letters = DIGITS[((micros << 10)[:, None] >> np.arange(60, -1, -5)) & 31]  # a record key holds its time
        return {
            "micros": micros,
            "key": np.ascontiguousarray(letters).view("<U13").ravel(),
            "did": np.char.add("did:plc:u", (ACCOUNTS * (mixed / 2**53) ** 3).astype(int).astype(str)),
            "tag": np.where(mixed % 100 < 100 * TAGGED_SHARE, HASHTAGS ** (mixed % 9973 / 9973), 0).astype(int),
        }

    def frames(self, first: int, stop: int) -> Iterator[bytes]:
        """Half are posts and four in ten reposts. Their targets' ages spread evenly over the orders of magnitude."""
        numbers = np.arange(first, stop)
        ages = np.maximum(numbers, 1) ** np.random.default_rng(first).random(len(numbers))
        own, target = self.columns(numbers), self.columns((numbers - ages).clip(0).astype(int) // 10 * 10)
        for at, number in enumerate(numbers.tolist()):
            micros, did, key = int(own["micros"][at]), str(own["did"][at]), str(own["key"][at])
            record: dict = {"createdAt": datetime.fromtimestamp(micros / 1e6, UTC).isoformat()}
            change = {"rev": key, "operation": "create", "collection": POST, "rkey": key, "record": record}
            if number % 10 == 9:
                did = str(target["did"][at])
                change = {"rev": key, "operation": "delete", "collection": POST, "rkey": str(target["key"][at])}
            elif number % 10 >= 5:
                change["collection"] = REPOST
                record["subject"] = {"uri": f"at://{target['did'][at]}/{POST}/{target['key'][at]}", "cid": "b" * 59}
            else:
                tag = f" #topic{own['tag'][at]}" if own["tag"][at] else ""
                record |= {"text": f"{' '.join(WORDS[number % 7 :])} {number}{tag}", "langs": ["en"]}
            yield orjson.dumps({"did": did, "time_us": micros, "kind": "commit", "commit": change})

    def history(self, first: int, stop: int) -> pa.Table:
        numbers = np.arange(first, stop)
        own = {name: pa.array(values) for name, values in self.columns(numbers).items()}
        tag = pc.if_else(pc.greater(own["tag"], 0), joined(" #topic", own["tag"].cast(pa.string())), "")
        names = pc.utf8_slice_codeunits(tag, 2).filter(pc.not_equal(tag, ""))
        offsets = np.concatenate([[0], np.cumsum(own["tag"].to_numpy() > 0)]).astype(np.int32)
        same = {"language": "en", "source": "history", "is_repost": False, "is_bot": False, "by_handle": False}
        columns = {
            "post_id": joined("bluesky:", own["did"], "/", own["key"]),
            "user_id": joined("bluesky:", own["did"]),
            "created_at": own["micros"].cast(pa.timestamp("us", "UTC")),
            "text": joined(" ".join(WORDS), " ", pa.array(numbers).cast(pa.string()), tag),
            "hashtags": pa.ListArray.from_arrays(offsets, names),
            **{name: pa.repeat(value, len(numbers)) for name, value in (same | {"quotable": True}).items()},
        }
        return pa.table(columns | {"indexable": columns["quotable"]})


def joined(*parts: object) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


class Generated(Feed):
    """Each tick brings `seconds` of events. Their files are written beforehand."""

    key = "benchmark"
    is_live = True

    def __init__(self, events: Events, first: int, seconds: int, ticks: int, folder: Path) -> None:
        size = round(events.rate * seconds)
        self.batches = []
        for start in range(first, first + ticks * size, size):
            path = folder / f"{start}.jsonl.gz"
            path.write_bytes(gzip.compress(b"\n".join(events.frames(start, start + size)), 1))
            until = datetime.fromtimestamp(events.start + (start + size) / events.rate, UTC)
            self.batches.append(Batch(list_files([str(path)]), {}, until, has_more=True))

    def pending(self, position: Position) -> Batch:
        return self.batches.pop(0)


def cpu_and_memory() -> tuple[float, float]:
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(one.cpu_times()[:2]) for one in processes), sum(one.memory_info().rss for one in processes) / 1e6


def measured(feed: Generated, warehouse: Path) -> Iterator[tuple[float, float, float, int]]:
    """Each tick's seconds, CPU seconds, the memory in MB after it, and the files of the warehouse."""
    options = Options(WarehouseSettings(warehouse=str(warehouse), engine="embedded"), WatchSettings())
    with reading("watch", options, LoggingConsole()) as run:
        before = cpu_and_memory()[0]
        for tick in Watcher(run, feed, {}, None, warehouse).ticks(threading.Event()):
            cpu, memory = cpu_and_memory()
            yield tick.seconds, cpu - before, memory, sum(len(names) for _, _, names in os.walk(warehouse))
            before = cpu_and_memory()[0]
            if not feed.batches:
                return


def store_history(events: Events, posts: int, folder: Path) -> None:
    """Straight into the tables, which is many times quicker than parsing it."""

    def filled(table: Table, rows: DataFrame) -> DataFrame:
        return rows.withColumns({name: F.lit(None) for name in table.column_names if name not in rows.columns})

    options = Options(WarehouseSettings(warehouse=str(folder), engine="embedded"))
    with reading("ingest", options, LoggingConsole()) as run, locked(run):
        warehouse = run.warehouse
        for first in range(0, posts, 250_000):
            rows = as_frame(run.spark, events.history(first, min(posts, first + 250_000)))
            warehouse.append(POSTS, filled(POSTS, rows))
        span = F.min("created_at").alias("first_at"), F.max("created_at").alias("last_at")
        names = warehouse.read(POSTS).groupBy("user_id", "by_handle").agg(*span).withColumn("origin", F.lit("posts"))
        warehouse.append(USER_NAMES, filled(USER_NAMES, names))
        authors = warehouse.read(USER_NAMES).select("user_id", F.lit(True).alias("is_author"))
        warehouse.append(USERS, filled(USERS, authors))


def stored(folder: Path, posts: int, rate: float, ticks: int) -> None:
    events, warehouse = Events(START, 100), folder / f"stored-{posts}"
    if not warehouse.exists():
        store_history(events, posts, warehouse)
    shutil.rmtree(copy := folder / "copy", ignore_errors=True)
    shutil.copytree(warehouse, copy, copy_function=os.link)
    # At another rate the events keep their numbers, and their times go on from the history's.
    later = Events(START + posts / events.rate - posts / rate, rate)
    first, *rest = measured(Generated(later, posts, 60, ticks + 1, folder), copy)
    print(f"The first tick, which goes through the history, took {first[0]:.1f} s.")
    seconds, cpu = (statistics.median(row[at] for row in rest) for at in (0, 1))
    print(f"{posts:,} stored, {60 * rate:,.0f} events a tick: {seconds:.2f} s, {cpu:.2f} CPU s, {rest[-1][2]:,.0f} MB")


def week(folder: Path, rate: float, ticks: int) -> None:
    shutil.rmtree(warehouse := folder / "week", ignore_errors=True)
    rows = list(measured(Generated(Events(START, rate), 0, 7 * 86_400 // ticks, ticks, folder), warehouse))
    print("day  median tick s  CPU s  longest s  most MB  most files")
    for day, own in enumerate(np.array_split(np.array(rows), 7), 1):
        (seconds, cpu, _, _), (longest, _, memory, files) = np.median(own, axis=0), own.max(axis=0)
        print(f"{day:3}  {seconds:13.2f}  {cpu:5.2f}  {longest:9.1f}  {memory:7,.0f}  {files:10,.0f}")


def jetstream(rate: float, ports: multiprocessing.Queue) -> None:
    def send(connection: ServerConnection) -> None:
        events, sent = Events(time.time(), rate), 0
        try:
            while True:
                due = int((time.time() - events.start) * rate)
                for frame in events.frames(sent, due) if due > sent else ():
                    connection.send(frame, text=True)
                sent = due
                time.sleep(0.1)
        except ConnectionClosed:
            pass

    with serve(send, "127.0.0.1", 0, compression=None) as server:
        ports.put(server.socket.getsockname()[1])
        server.serve_forever()


def stream(folder: Path, rate: float, ticks: int, more: list[str]) -> None:
    """`watch` prints each tick's time and lag."""
    shutil.rmtree(folder := folder / "stream", ignore_errors=True)
    ports: multiprocessing.Queue = multiprocessing.Queue()
    server = multiprocessing.Process(target=jetstream, args=(rate, ports), daemon=True)
    server.start()
    flags = ["--url", f"ws://127.0.0.1:{ports.get()}/subscribe", "--for", f"{60 * ticks + 5}s", *more]
    dispatch(["watch", "bluesky", "--into", str(folder / "raw"), "--warehouse", str(folder / "w"), *flags])
    print(f"{sum(psutil.Process().cpu_times()[:4]):.0f} CPU seconds, without the server's")
    server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=("stream", "stored", "week"))
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--rate", type=float, help="events a second (default: 2000, 100 and 1, by mode)")
    parser.add_argument("--ticks", type=int)
    given, for_watch = parser.parse_known_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    if given.mode == "stream":
        stream(given.folder, given.rate or 2_000, given.ticks or 4, for_watch)
    elif given.mode == "stored":
        stored(given.folder, given.posts, given.rate or 100, given.ticks or 5)
    else:
        week(given.folder, given.rate or 1, given.ticks or 168)
    print(f"Load average: {os.getloadavg()[0]:.1f}")
