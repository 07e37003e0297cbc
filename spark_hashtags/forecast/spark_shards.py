"""Shards on the executors. A sweep is one Spark job: V goes out, per-bin sums come back, and U stays."""

import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from pyspark import RDD

from spark_hashtags.forecast.forecaster import LocalShards, Question, T, total
from spark_hashtags.forecast.hcwmf.kernel import BinSums
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix
from spark_hashtags.forecast.hcwmf.trainer import Order
from spark_hashtags.forecast.shard import FitKey, Shard
from spark_hashtags.runtime.lineage import Iteration

_State = tuple[list[Shard], dict[FitKey, BinSums]]  # one a partition
_COLLECT_AT_MOST = 32  # partitions; beyond that their sums are merged on the executors first


class SparkShards:
    def __init__(self, partitions: RDD[list[Shard]], scratch: str) -> None:
        self._states: Iteration[_State] = Iteration(partitions.map(lambda shards: (shards, {})), scratch)

    @property
    def shards(self) -> RDD[list[Shard]]:
        return self._states.current.map(lambda state: state[0])

    def ask(self, question: Question) -> dict[FitKey, Matrix]:
        answers = self.shards.map(lambda shards: LocalShards(shards).ask(question))
        return merged(answers, np.add)

    def sweep(self, orders: Mapping[FitKey, Order], settings: HcwmfSettings) -> dict[FitKey, BinSums]:
        def advance(state: _State) -> _State:
            local = LocalShards(state[0])
            sums = local.sweep(orders, settings)
            return local.shards, sums

        return self._states.step(advance, lambda states: merged(states.map(lambda state: state[1]), BinSums.plus))

    @property
    def cached(self) -> RDD[_State]:
        return self._states.current


def merged(parts: RDD[dict[FitKey, T]], add: Callable[[T, T], T]) -> dict[FitKey, T]:
    """Totals by key, added in the order of the partitions, so that rounding is the same in every run."""

    def merge(group: Iterable[dict[FitKey, T]]) -> list[dict[FitKey, T]]:
        return [total((item for part in group for item in part.items()), add)]

    if (count := parts.getNumPartitions()) > _COLLECT_AT_MOST:
        numbered = parts.mapPartitionsWithIndex(lambda index, group: [(index, merge(group)[0])])
        groups = numbered.repartitionAndSortWithinPartitions(math.isqrt(count), lambda index: index)
        parts = groups.values().mapPartitions(merge)
    return merge(parts.collect())[0]
