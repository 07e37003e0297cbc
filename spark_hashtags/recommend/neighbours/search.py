"""Search for neighbours across blocks: each block queries each shard's index, and merges the top k of each."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from spark_hashtags.recommend.neighbours.indexes import Index, Neighbours, Points
from spark_hashtags.runtime.blocks import Blocks, replicate

SHARD_SUBJECTS = 250_000
MOST_SHARDS = 8  # past them the candidates are a fixed sample of the points, so that time grows linearly
Build = Callable[[Points], tuple[Index, float | None]]


def nearest(
    queries: Blocks[Points],
    points: Blocks[Points],
    size: int,
    build: Build,
    k: int,
    shard_subjects: int = SHARD_SUBJECTS,
) -> tuple[Blocks[Neighbours], float | None]:
    """Find each query's k nearest of about `size` points. Return them, checkpointed, with the search's recall.

    Shards depend on keys alone, so the result does not depend on the blocks.
    """
    shards, blocks = max(1, math.ceil(size / shard_subjects)), queries.count
    searched = min(shards, MOST_SHARDS)

    def to_shards(block: Points) -> Iterator[tuple[int, Points]]:
        for shard in range(searched):
            rows = np.flatnonzero(block.keys % shards == shard)
            yield shard, Points(block.keys[rows], block.vectors[rows])

    def search(block: Points, index: Index, found: Neighbours | None) -> Neighbours:
        more = index.search(block, k)
        return (
            Neighbours.best(np.hstack([found.keys, more.keys]), np.hstack([found.similarity, more.similarity]), k)
            if found
            else more
        )

    found: Blocks[Any] = replicate(queries.spark, None, blocks)
    recalls = []
    # The driver passes each shard's index on to all blocks, one shard at a time.
    for index, recall in points.map(to_shards).shuffle(searched).map(lambda parts: build(_joined(parts))).stream():
        previous, found = found, queries.map(search, replicate(queries.spark, index, blocks), found).checkpoint()
        previous.release()
        recalls += [] if recall is None else [recall]
    if not recalls and searched == shards:
        return found, None
    return found, float(np.mean(recalls or [1])) * searched / shards


def _joined(parts: list[Points]) -> Points:
    keys, vectors = np.concatenate([part.keys for part in parts]), [part.vectors for part in parts]
    stacked = sp.vstack(vectors, format="csr") if sp.issparse(vectors[0]) else np.vstack(vectors)
    order = np.argsort(keys)
    return Points(keys[order], stacked[order])
