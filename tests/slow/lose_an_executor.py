"""`train_hcwmf` with every hashtag spread over the executors. One is killed three sweeps past a checkpoint."""

import itertools
import os

import psutil

from spark_hashtags.commands.cli import main
from spark_hashtags.forecast import blocking
from spark_hashtags.runtime.lineage import Iteration

sweeps, step = itertools.count(1), Iteration.step


def step_or_kill(self, advance, action):
    if next(sweeps) == 14:
        children = psutil.Process(os.getppid()).children()  # of the driver's JVM
        victim = next(child for child in children if "CoarseGrainedExecutorBackend" in " ".join(child.cmdline()))
        victim.kill()
        print("Killed an executor", flush=True)
    return step(self, advance, action)


blocking.ONE_TASK_USES = 1
Iteration.step = step_or_kill
main("train_hcwmf")
