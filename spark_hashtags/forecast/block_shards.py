"""Train on shards that are spread over tasks.

A sweep is one Spark job: V goes out, per-bin sums come back, and U stays in its block.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from spark_hashtags.forecast.hcwmf.kernel import BinSums
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix
from spark_hashtags.forecast.hcwmf.trainer import SweepRequest
from spark_hashtags.forecast.shard import FitKey, Shard
from spark_hashtags.forecast.training import LocalShards, ShardStatistic, T, total
from spark_hashtags.runtime.blocks import Blocks


class BlockShards:
    """Shards on the executors. Every sweep is checkpointed, so a lost executor costs at most one task of one sweep."""

    def __init__(self, shards: Blocks[list[Shard]]) -> None:
        self.shards = self._start = shards

    def aggregate(self, statistic: ShardStatistic) -> dict[FitKey, Matrix]:
        return merged(self.shards.map(lambda shards: LocalShards(shards).aggregate(statistic)).stream(), np.add)

    def sweep(self, requests: Mapping[FitKey, SweepRequest], settings: HcwmfSettings) -> dict[FitKey, BinSums]:
        def update(shards: list[Shard]) -> tuple[list[Shard], dict[FitKey, BinSums]]:
            local = LocalShards(shards)
            sums = local.sweep(requests, settings)
            return local.shards, sums

        previous = self.shards
        self.shards, sums = previous.advance(update)
        if previous is not self._start:
            previous.release()
        return merged(sums, BinSums.plus)


def merged(parts: Iterable[dict[FitKey, T]], add: Callable[[T, T], T]) -> dict[FitKey, T]:
    """Total the parts by key, in the order of the blocks, so that rounding is the same in every run."""
    return total((item for part in parts for item in part.items()), add)
