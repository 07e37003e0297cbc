"""`train_hcwmf` with every hashtag spread over the executors, one of which is killed during training."""

import itertools
import os

import psutil

from spark_hashtags.commands.cli import main
from spark_hashtags.forecast import blocking
from spark_hashtags.runtime.blocks import Blocks

sweeps, advance = itertools.count(1), Blocks.advance


def kill_then_advance(self, function):
    if next(sweeps) == 4:
        children = psutil.Process(os.getppid()).children()  # of the driver's JVM
        victim = next(child for child in children if "CoarseGrainedExecutorBackend" in " ".join(child.cmdline()))
        victim.kill()
        print("Killed an executor", flush=True)
    return advance(self, function)


blocking.ONE_TASK_USES = 1
Blocks.advance = kill_then_advance
main("train_hcwmf")
