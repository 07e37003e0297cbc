"""Spread a few heavy groups over partitions evenly, which hashing does only for many light ones."""

import heapq
from collections.abc import Sequence

from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def balance(costs: Sequence[float], partitions: int) -> list[int]:
    """The partition of each group: the heaviest first, each to the partition with the least work so far."""
    loads = [(0.0, partition) for partition in range(partitions)]
    placed = [0] * len(costs)
    for group in sorted(range(len(costs)), key=lambda group: -costs[group]):
        load, placed[group] = loads[0]
        heapq.heapreplace(loads, (load + costs[group], placed[group]))
    return placed


def partition_labels(spark: SparkSession, partitions: int) -> list[int]:
    """For each partition, a long that `repartition(partitions, column)` sends there."""
    # With 64 candidates a partition, the chance that one goes without is e^-64.
    candidates = spark.range(64 * partitions, numPartitions=1)
    lands_in = F.pmod(F.hash("id"), F.lit(partitions)).alias("partition")
    labels = {row[0]: row[1] for row in candidates.groupBy(lands_in).agg(F.min("id")).collect()}
    return [labels[partition] for partition in range(partitions)]
