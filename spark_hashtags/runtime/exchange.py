"""How Python objects pass from one Spark job to the next: as pickles in the scratch folder.

A task sends *messages*, each to a numbered block or to the driver. There are two ways to carry them.

- `TableExchange` has the engine write them as Parquet and shuffle them to their readers. It works on any storage.
- `FileExchange` has tasks write and read files themselves, so that only offsets pass through the engine. It is the fast
  path for a scratch folder that is a file path.
"""

import pickle
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple, cast

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import numbered_tasks
from spark_hashtags.runtime.placement import partition_labels
from spark_hashtags.runtime.pool import in_pool, map_tasks
from spark_hashtags.runtime.python_rows import map_batches
from spark_hashtags.runtime.scratch import current_scratch, current_workers

DRIVER = -1
_PART_BYTES = 8 << 20  # a pickle is cut into cells of this size, since engines handle huge cells badly
_PRESENT = -1  # the `source` of the row that tells a task that a block is its own

Batches = Iterator[pa.RecordBatch]
Receive = Callable[[str], list[Any]]  # from an exchange's name to what this block was sent, in the senders' order
Task = Callable[[int, Receive], Iterable[pa.RecordBatch]]


class Message(NamedTuple):
    receiver: int
    sender: int
    value: Any


class FileExchange:
    """Each task appends its messages to one file, and reports where they lie."""

    SCHEMA = "receiver int, sender int, file string, start long"

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder = name, folder
        self._places: dict[int, list[tuple[str, int]]] = defaultdict(list)

    def encode(self, messages: Iterable[Message]) -> Batches:
        # A task that is run again writes a new file, and only the attempt that succeeds is reported.
        name, places = uuid.uuid4().hex, []
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("wb") as file:
            last, start = object(), 0
            for receiver, sender, value in messages:
                if value is not last:  # one value for several receivers is stored once
                    last, start = value, file.tell()
                    pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
                places.append((receiver, sender, name, start))
        if places:
            yield _batch(places, receiver="int32", sender="int32", file="string", start="int64")

    def run(self, encoded: DataFrame) -> None:
        self.record([encoded.toArrow()])

    def record(self, reports: Iterable[pa.RecordBatch | pa.Table]) -> None:
        """Note where the tasks say that their messages lie."""
        rows = (row for report in reports for row in zip(*report.to_pydict().values(), strict=True))
        for receiver, _, *place in sorted(rows):
            self._places[receiver].append(tuple(place))

    def received(self, receiver: int = DRIVER) -> Iterator[Any]:
        for name, start in self._places[receiver]:
            with (self._folder / name).open("rb") as file:
                file.seek(start)
                yield pickle.load(file)


class TableExchange:
    """The messages are rows of a Parquet table."""

    SCHEMA = "receiver int, sender int, message string, part int, content binary"

    def __init__(self, name: str) -> None:
        self.name = name

    @staticmethod
    def encode(messages: Iterable[Message]) -> Batches:
        types = {"receiver": "int32", "sender": "int32", "message": "string", "part": "int32", "content": "binary"}
        batch = uuid.uuid4().hex
        for number, (receiver, sender, value) in enumerate(messages):
            content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
            for part, start in enumerate(range(0, len(content), _PART_BYTES)):
                cell = content[start : start + _PART_BYTES]
                yield _batch([(receiver, sender, f"{batch}-{number:09d}", part, cell)], **types)

    def run(self, encoded: DataFrame) -> None:
        self.rows = current_scratch().store(encoded, self.name)

    def received(self) -> Iterator[Any]:
        rows = self.rows.where(F.col("receiver") == DRIVER).drop("receiver").orderBy("sender", "message", "part")
        return _assembled(rows.toLocalIterator())


Exchange = FileExchange | TableExchange


def new_exchange() -> Exchange:
    scratch = current_scratch()
    name = scratch.new_name()
    folder = scratch.local_path(name)
    return FileExchange(name, folder) if folder else TableExchange(name)


def run_tasks(spark: SparkSession, count: int, inputs: Mapping[str, Exchange], task: Task, schema: str) -> DataFrame:
    """The rows that `task` yields for each of `count` blocks, given what `inputs` hold for that block."""
    if tables := [one for one in inputs.values() if isinstance(one, TableExchange)]:
        return _from_tables(spark, count, tables, task, schema)
    with_inputs = _reading_files(inputs, task)

    def run(batches: Batches) -> Batches:
        for number in (number for batch in batches for number in batch["id"].to_pylist()):
            yield from with_inputs(number)

    return map_batches(numbered_tasks(spark, count), in_pool(spark, run, each_row=True), schema)


def send(spark: SparkSession, count: int, inputs: Mapping[str, Exchange], task: Task, exchange: Exchange) -> None:
    """Run tasks that yield the exchange's messages. On the local back end the engine takes no part."""
    if isinstance(exchange, FileExchange) and is_embedded(spark):
        with_inputs = _reading_files(inputs, task)
        reports = map_tasks(lambda number: list(with_inputs(number)), range(count), min(count, current_workers()))
        exchange.record(chain.from_iterable(reports))
    else:
        exchange.run(run_tasks(spark, count, inputs, task, exchange.SCHEMA))


def _reading_files(inputs: Mapping[str, Exchange], task: Task) -> Callable[[int], Iterable[pa.RecordBatch]]:
    files = cast(Mapping[str, FileExchange], inputs)
    return lambda number: task(number, lambda name: list(files[name].received(number)))


def _from_tables(
    spark: SparkSession, count: int, tables: Sequence[TableExchange], task: Task, schema: str
) -> DataFrame:
    sources = {table.name: source for source, table in enumerate(tables)}
    blocks = spark.range(count).select(F.col("id").cast("int").alias("receiver"), F.lit(_PRESENT).alias("source"))
    frames = (table.rows.withColumn("source", F.lit(sources[table.name])) for table in tables)
    rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames, blocks).where("receiver >= 0")
    label = F.get(F.lit(partition_labels(spark, count)).cast("array<long>"), F.col("receiver"))

    def run(batches: Batches) -> Batches:
        held: dict[int, dict[int, list[tuple]]] = defaultdict(lambda: defaultdict(list))
        for batch in batches:
            for receiver, source, *cell in zip(*batch.to_pydict().values(), strict=True):
                held[receiver][source].append(tuple(cell))
        for number in sorted(held):
            cells = held.pop(number)
            if _PRESENT not in cells:
                raise RuntimeError(f"The engine split block {number} over several tasks.")
            yield from task(number, lambda name: list(_assembled(sorted(cells.pop(sources[name], [])))))  # noqa: B023

    return rows.repartition(count, label).mapInArrow(run, schema)


def _assembled(cells: Iterable[tuple]) -> Iterator[Any]:
    """The values of sorted (sender, message, part, content)."""
    for _, parts in groupby(cells, key=lambda cell: cell[:2]):
        yield pickle.loads(b"".join(cell[3] for cell in parts))


def _batch(rows: Sequence[tuple], **types: object) -> pa.RecordBatch:
    return pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=pa.schema(types))
