"""Neighbour search across blocks: each block asks each shard's index for its best k, and merges the answers."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from pyspark import RDD, StorageLevel

from spark_hashtags.recommend.blocks import deliver, numbered
from spark_hashtags.recommend.neighbours.indexes import Index, Neighbours, Points

SHARD_SUBJECTS = 250_000
Build = Callable[[Points], tuple[Index, float | None]]


def nearest(
    queries: RDD[Points], points: RDD[Points], size: int, build: Build, k: int, shard_subjects: int = SHARD_SUBJECTS
) -> tuple[RDD[Neighbours], float | None]:
    """Neighbours among about `size` points for each block of queries, computed and cached, with their recall.

    Shards depend on keys alone, so the result does not depend on the blocks.
    """
    shards = max(1, math.ceil(size / shard_subjects))

    def deal(block: Points) -> Iterator[tuple[int, Points]]:
        for shard in range(shards):
            rows = np.flatnonzero(block.keys % shards == shard)
            yield shard, Points(block.keys[rows], block.vectors[rows])

    def ask(pair: tuple[tuple[int, Points], tuple[Index, Any]]) -> tuple[int, Neighbours]:
        (number, block), (index, _) = pair
        return number, index.search(block, k)

    def merge(answers: list[Neighbours]) -> Neighbours:
        keys, similarity = map(np.hstack, zip(*answers, strict=True))
        return Neighbours.best(keys, similarity, k)

    indexes = deliver(points.flatMap(deal), shards).map(lambda parts: build(_joined(parts)))
    indexes.persist(StorageLevel.DISK_ONLY)
    recalls = [recall for recall in indexes.values().collect() if recall is not None]
    answers = numbered(queries).cartesian(indexes).map(ask)
    found = answers.values() if shards == 1 else deliver(answers, queries.getNumPartitions()).map(merge)
    found.persist(StorageLevel.DISK_ONLY).count()
    indexes.unpersist()
    return found, float(np.mean(recalls)) if recalls else None


def _joined(parts: list[Points]) -> Points:
    keys, vectors = np.concatenate([part.keys for part in parts]), [part.vectors for part in parts]
    stacked = sp.vstack(vectors, format="csr") if sp.issparse(vectors[0]) else np.vstack(vectors)
    order = np.argsort(keys)
    return Points(keys[order], stacked[order])
