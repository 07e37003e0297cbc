"""Blocks of users, and how rows reach them.

A user's key is a 64-bit hash of the id, and block b holds the b-th range of keys, sorted. An RDD of blocks has
exactly one element in each partition, so two of them line up with `zip` and no shuffle.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark import RDD
from pyspark.sql import DataFrame

from spark_hashtags.recommend.sparse import take_rows
from spark_hashtags.runtime.arrow import decode, encode

T = TypeVar("T")
_BUFFER_BYTES = 32 << 20


def block_of(keys: np.ndarray, blocks: int) -> np.ndarray:
    return (((keys >> 32) + 2**31) * blocks) >> 32


def find(held: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The position of each wanted key among the sorted `held`, or -1."""
    if not len(held):
        return np.full(wanted.shape, -1)
    position = np.searchsorted(held, wanted).clip(max=len(held) - 1)
    return np.where(held[position] == wanted, position, -1)


def deliver(letters: RDD[tuple[int, T]], blocks: int) -> RDD[list[T]]:
    """For each block, the letters addressed to it, in no particular order."""
    return letters.partitionBy(blocks, lambda block: block).mapPartitions(lambda mail: [[letter for _, letter in mail]])


def numbered(blocks: RDD[T]) -> RDD[tuple[int, T]]:
    return blocks.mapPartitionsWithIndex(lambda number, one: ((number, block) for block in one))


def scatter(rows: DataFrame, blocks: int, route: Callable[[np.ndarray], np.ndarray] | None = None) -> RDD[pa.Table]:
    """Each block's rows, by their column `key`. They travel as Arrow slices, so the JVM sorts no rows."""
    empty = rows.limit(0).toArrow()

    def slices(batches: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        table = pa.Table.from_batches(batches).cast(empty.schema)
        keys = table["key"].to_numpy()
        block = route(keys) if route else block_of(keys, blocks)
        table, sizes = table.take(np.argsort(block)), np.bincount(block)
        for number, (size, end) in enumerate(zip(sizes, np.cumsum(sizes), strict=True)):
            if size:
                yield pa.record_batch({"block": [number], "rows": [encode(table.slice(end - size, size))]})

    def address(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        held, size = [], 0
        for batch in batches:
            held.append(batch)
            if (size := size + batch.nbytes) > _BUFFER_BYTES:
                yield from slices(held)
                held, size = [], 0
        if held:
            yield from slices(held)

    letters = rows.mapInArrow(address, "block long, rows binary").rdd.map(lambda row: (row[0], bytes(row[1])))
    return deliver(letters, blocks).map(lambda mail: pa.concat_tables([empty, *map(decode, mail)]))


def fetch(wanted: RDD[np.ndarray], held: RDD[tuple[np.ndarray, sp.csr_array]]) -> RDD[sp.csr_array]:
    """For each block's sorted keys, those users' rows, wherever they are held. An unknown user's row is empty.

    As in MLlib's ALS, a row crosses the network once for each block that needs it, not once for each user.
    """
    blocks = held.getNumPartitions()

    def ask(asker: tuple[int, np.ndarray]) -> Iterator[tuple[int, Any]]:
        number, keys = asker
        cuts = np.searchsorted(block_of(keys, blocks), np.arange(1, blocks))
        return ((owner, (number, part)) for owner, part in enumerate(np.split(keys, cuts)))

    def answer(desk: tuple[int, Any]) -> Iterator[tuple[int, Any]]:
        owner, ((keys, rows), requests) = desk
        return ((asker, (owner, take_rows(rows, find(keys, part)))) for asker, part in requests)

    answers = numbered(held.zip(deliver(numbered(wanted).flatMap(ask), blocks))).flatMap(answer)
    return deliver(answers, wanted.getNumPartitions()).map(
        lambda mail: sp.vstack([rows for _, rows in sorted(mail, key=lambda letter: letter[0])], format="csr")
    )
