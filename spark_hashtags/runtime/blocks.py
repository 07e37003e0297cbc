"""Blocks: a fixed number of Python objects, such as sparse matrices of users, each handled by one task.

    rows = scatter(frame, 4, route)            # a DataFrame becomes 4 Arrow tables
    users = rows.map(build).checkpoint()       # built once, and stored in the scratch folder
    scores = users.map(score, factors)         # lazy; `factors` has 4 blocks too, and they pair up by number
    scores.to_frame(batches, schema)           # a DataFrame again

`map` only composes functions. `checkpoint`, `shuffle`, `collect` and `reduce` each run one task a block: as one
Spark job, or on the embedded engine in the local back end of `pool`.
"""

import functools
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_hashtags.runtime.arrow import arrow_schema, decode, encode
from spark_hashtags.runtime.exchange import (
    DRIVER,
    Batches,
    Exchange,
    Message,
    Receive,
    Task,
    new_exchange,
    run_tasks,
    send,
)
from spark_hashtags.runtime.python_rows import in_groups, recipe_of
from spark_hashtags.runtime.scratch import Shared, current_scratch

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
R = TypeVar("R")
K = TypeVar("K")
_BUFFER_BYTES = 32 << 20  # of rows that `scatter` gathers before it sends them on


@dataclass(frozen=True)
class _Step:
    """A node of the lazy plan. It is a function of its parents, or else what the exchange `name` holds."""

    function: Callable[..., Any] | None
    parents: tuple["_Step", ...] = ()
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def compute(self, receive: Receive, done: dict[str, Any]) -> Any:
        """`done` holds the steps that this task has computed, so that none is computed twice."""
        if self.name not in done:
            arguments = [parent.compute(receive, done) for parent in self.parents]
            done[self.name] = self.function(*arguments) if self.function else receive(self.name)
        return done[self.name]


_NUMBER = _Step(None, name="number")


@dataclass(frozen=True)
class Blocks(Generic[T_co]):
    spark: SparkSession
    count: int
    _step: _Step
    _inputs: Mapping[str, Exchange]

    def map(self, function: Callable[..., R], *others: "Blocks[Any]") -> "Blocks[R]":
        """`function` of each block, and of the block of the same number in each of `others`."""
        if any(other.count != self.count for other in others):
            raise ValueError("Blocks can be paired only if there are equally many.")
        parents = (self, *others)
        inputs = {name: exchange for parent in parents for name, exchange in parent._inputs.items()}
        return Blocks(self.spark, self.count, _Step(function, tuple(parent._step for parent in parents)), inputs)

    def numbers(self) -> "Blocks[int]":
        """Each block's number, from 0."""
        return block_numbers(self.spark, self.count)

    def checkpoint(self, *, release: bool = False) -> "Blocks[T_co]":
        """Compute the blocks, and store them for later jobs. They must be plain data, which can be pickled.

        With `release`, what they are computed from is then deleted.
        """
        exchange = self._send(lambda n, block: [(n, block)])
        if release:
            self.release()
        return _received(self.spark, self.count, exchange).map(itemgetter(0))

    def advance(self, function: Callable[[T_co], tuple[T, R]]) -> tuple["Blocks[T]", Iterator[R]]:
        """One step of an iteration, in one job. `function` gives a block's next state, and a result for the driver."""
        exchange = self._send(lambda n, block: zip((n, DRIVER), function(block), strict=True))
        return _received(self.spark, self.count, exchange).map(itemgetter(0)), exchange.received()

    def release(self) -> None:
        """Delete the stored blocks that these are computed from. Nothing may read them afterwards."""
        for name in self._inputs:
            current_scratch().parent.delete(name)

    def shuffle(self: "Blocks[Any]", count: int) -> "Blocks[list[Any]]":
        """Each block yields (new block, value) pairs. Each of `count` new blocks lists its values, by sender."""
        return _received(self.spark, count, self._send(lambda _, pairs: pairs))

    def stream(self) -> Iterator[T_co]:
        """The blocks on the driver, in order and one at a time."""
        return self._send(lambda _, block: [(DRIVER, block)]).received()

    def collect(self) -> list[T_co]:
        return list(self.stream())

    def reduce(self, combine: Callable[[T_co, T_co], T_co]) -> T_co:
        """Combine the blocks on the driver, in order, so that rounding is the same in every run."""
        return functools.reduce(combine, self.stream())

    def to_frame(self, batches: Callable[[T_co], Iterable[pa.RecordBatch]], schema: str) -> DataFrame:
        """The rows that `batches` makes of each block. They are computed whenever the frame is."""
        return run_tasks(self.spark, self.count, self._inputs, self._task(lambda _, block: batches(block)), schema)

    def _task(self, work: Callable[[int, T_co], Iterable[pa.RecordBatch]]) -> Task:
        step = self._step  # the task must not capture `self`, which holds the session

        def task(number: int, receive: Receive) -> Iterable[pa.RecordBatch]:
            return work(number, step.compute(receive, {_NUMBER.name: number}))

        return task

    def _send(self, address: Callable[[int, T_co], Iterable[tuple[int, Any]]]) -> Exchange:
        exchange = new_exchange()

        def work(number: int, block: Any) -> Batches:
            return exchange.encode(Message(receiver, number, value) for receiver, value in address(number, block))

        send(self.spark, self.count, self._inputs, self._task(work), exchange)
        return exchange


def _received(spark: SparkSession, count: int, exchange: Exchange) -> Blocks[list[Any]]:
    return Blocks(spark, count, _Step(None, name=exchange.name), {exchange.name: exchange})


def block_numbers(spark: SparkSession, count: int) -> Blocks[int]:
    return Blocks(spark, count, _NUMBER, {})


def distribute(spark: SparkSession, values: Sequence[T]) -> Blocks[T]:
    """A block for each of the driver's values."""
    shared = [Shared(value) for value in values]
    return block_numbers(spark, len(shared)).map(lambda number: shared[number].value)


def replicate(spark: SparkSession, value: T, count: int) -> Blocks[T]:
    """The same value in each of `count` blocks. It is stored once."""
    shared = Shared(value)
    return block_numbers(spark, count).map(lambda _: shared.value)


def gathered(parts: Mapping[K, Blocks[T]]) -> Blocks[dict[K, T]]:
    """One or more sets of blocks as one, in which each block is a dict."""
    names, (first, *others) = list(parts), parts.values()
    return first.map(lambda *blocks: dict(zip(names, blocks, strict=True)), *others)


def scatter(rows: DataFrame, count: int, route: Callable[[pa.Table], np.ndarray]) -> Blocks[pa.Table]:
    """The rows in `count` tables, in no particular order. `route` gives the block of each row of a table.

    The rows travel as Arrow slices, so the engine sorts none of them.
    """
    schema, exchange = arrow_schema(rows.schema.toNullable()), new_exchange()

    def slices(batches: list[pa.RecordBatch]) -> Iterator[Message]:
        table = pa.Table.from_batches(batches).cast(schema)
        block = route(table)
        # NumPy sorts small whole numbers by radix, in linear time.
        order = np.argsort(block.astype(np.min_scalar_type(count)), kind="stable")
        table, sizes = table.take(order), np.bincount(block)
        for number, (size, end) in enumerate(zip(sizes, np.cumsum(sizes), strict=True)):
            if size:
                yield Message(number, 0, encode(table.slice(end - size, size)))

    # Rows that Python makes are routed in the same task.
    recipe = recipe_of(rows)
    source, made = (recipe.source, recipe.giving(schema)) if recipe else (rows, iter)

    def send_on(batches: Batches) -> Batches:
        return exchange.encode(chain.from_iterable(map(slices, in_groups(made(batches), _BUFFER_BYTES))))

    exchange.run(source.mapInArrow(send_on, exchange.SCHEMA))
    received = _received(rows.sparkSession, count, exchange)
    return received.map(lambda parts: pa.concat_tables([schema.empty_table(), *map(decode, parts)]))
