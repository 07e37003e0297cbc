"""Iterate on an RDD without its lineage, or its cached copies, piling up."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pyspark import RDD, StorageLevel

S = TypeVar("S")
R = TypeVar("R")

_CHECKPOINT_EVERY = 10


class Iteration(Generic[S]):
    """Checkpoints go to shared storage, not to the executors, so that losing one costs at most ten steps' work."""

    def __init__(self, start: RDD[S], scratch: str) -> None:
        start.context.setCheckpointDir(f"{scratch}/checkpoints")
        self.current = start.persist(StorageLevel.MEMORY_AND_DISK)
        self._steps = 0
        self._checkpoint: str | None = None

    def step(self, advance: Callable[[S], S], action: Callable[[RDD[S]], R]) -> R:
        """Advance every element. `action` must compute every partition of the new state."""
        self._steps += 1
        following = self.current.map(advance).persist(StorageLevel.MEMORY_AND_DISK)
        if self._steps % _CHECKPOINT_EVERY == 0:
            following.checkpoint()
        result = action(following)
        self.current.unpersist()
        self.current = following
        if newest := following.getCheckpointFile():
            if self._checkpoint:
                self._delete(self._checkpoint)
            self._checkpoint = newest
        return result

    def _delete(self, uri: str) -> None:
        context: Any = self.current.context
        path = context._jvm.org.apache.hadoop.fs.Path(uri)
        path.getFileSystem(context._jsc.hadoopConfiguration()).delete(path, True)
