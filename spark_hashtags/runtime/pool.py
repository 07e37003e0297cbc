"""The local back end: a pool of processes that runs the same kernels as Spark's executors do.

The embedded engine's Python tasks are threads of one interpreter, so only one of them computes at a time. The pool's
workers are new interpreters that never import `__main__`, so a notebook or a script needs no guard. They take a second
or two to start, and so a small job runs its tasks in its own process.
"""

import atexit
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import cloudpickle
import psutil
import pyarrow as pa
from pyspark.sql import SparkSession

from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import CORES, parallelism
from spark_hashtags.runtime.garbage import spare_loaded_modules
from spark_hashtags.runtime.permissions import current_umask
from spark_hashtags.runtime.python_rows import Kernel, in_groups
from spark_hashtags.runtime.scratch import current_workers
from spark_hashtags.runtime.sessions import ONE_THREAD

T = TypeVar("T")
R = TypeVar("R")

POOL_POSTS = 100_000  # a job with fewer ends before the workers have repaid their start
_IDLE_SECONDS = 120  # after which a worker exits
_TASK_BYTES = 8 << 20
_WORKER_SETTINGS = ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}  # by default it replaces one that grows 300 MB
_started: list[Any] = []
_starting = threading.Lock()


def workers_for(posts: int) -> int:
    return CORES if posts >= POOL_POSTS else 1


def python_parallelism(spark: SparkSession) -> int:
    """How many tasks of mostly Python gain from running at once."""
    return current_workers() if is_embedded(spark) else parallelism(spark)


def map_tasks(function: Callable[[T], R], arguments: Iterable[T], workers: int) -> Iterator[R]:
    """The function's results, in order. Each call gets its own copy of the function, as a task on Spark does."""
    code = cloudpickle.dumps(function)
    if workers == 1:
        yield from (pickle.loads(code)(argument) for argument in arguments)
        return
    running: deque[Future[R]] = deque()
    try:
        for argument in arguments:
            running.append(_executor().submit(_call, code, argument, current_umask()))
            if len(running) > 2 * workers:  # so that results do not pile up in memory
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor:
        _stop_workers()  # so that a later job in this process gets new ones
        raise
    finally:
        for future in running:
            future.cancel()


def in_pool(spark: SparkSession, kernel: Kernel, *, each_row: bool = False) -> Kernel:
    """A function for `mapInArrow` that runs `kernel` on every core of the embedded engine. Elsewhere it is `kernel`.

    The kernel is called for each few megabytes of rows, or with `each_row` for each row, so it must keep nothing from
    one batch to the next. A call's whole output is held in memory.
    """
    workers = current_workers()
    if workers == 1 or not is_embedded(spark):
        return kernel

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        groups = _rows(batches) if each_row else in_groups(batches, _TASK_BYTES)
        for found in map_tasks(partial(_listed, kernel), groups, workers):
            yield from found

    return run


def interrupt(spark: SparkSession) -> None:
    """Stop the tasks that are running, after Ctrl-C. Spark's are left to end, as the session may be shared."""
    _stop_workers()
    if is_embedded(spark):
        spark.interruptAll()


def _listed(kernel: Kernel, batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """Each is copied, since a slice would pickle all of the buffers that it is cut from."""
    return [pa.concat_batches([batch]) for batch in kernel(iter(batches))]


def _rows(batches: Iterator[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    return ([batch.take([row])] for batch in batches for row in range(len(batch)))


def _executor() -> Executor:
    """One pool for all threads. loky's reusable executor would give each of the engine's threads its own."""
    import loky  # only a large job needs it

    with _starting:
        if not _started:
            _started.append(
                loky.ProcessPoolExecutor(
                    CORES, timeout=_IDLE_SECONDS, initializer=_prepare_worker, env=_WORKER_SETTINGS
                )
            )
            atexit.register(_started.clear)  # loky's clean-up fails if it waits for the modules to be torn down
        return _started[0]


def _stop_workers() -> None:
    while _started:
        _started.pop().shutdown(wait=False, kill_workers=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the job itself answers Ctrl-C, and stops its workers
    pa.set_cpu_count(1)
    spare_loaded_modules()
    threading.Thread(target=_exit_with, args=[psutil.Process(os.getppid())], daemon=True).start()


def _exit_with(job: psutil.Process) -> None:
    """A worker whose job was killed would wait for ever to hand over its result."""
    with suppress(psutil.NoSuchProcess):
        while job.is_running() and job.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def _call(code: bytes, argument: object, umask: int) -> Any:
    os.umask(umask)
    return pickle.loads(code)(argument)
