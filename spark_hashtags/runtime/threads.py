"""Several pieces of a job at once, on threads that share its session and scratch folder."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

from pyspark.sql import SparkSession

from spark_hashtags.runtime.engines import in_thread
from spark_hashtags.runtime.pool import interrupt

R = TypeVar("R")
_INTERRUPT_SECONDS = 0.2


def together(spark: SparkSession, *pieces: Callable[[], R]) -> list[R]:
    """Their results, in order. Even after a failure or Ctrl-C, none is still running when it returns."""

    def in_session(piece: Callable[[], R]) -> R:
        in_thread(spark)
        return piece()

    with ThreadPoolExecutor(max_workers=4) as pool:
        started = [pool.submit(copy_context().run, in_session, piece) for piece in pieces]
        try:
            return [one.result() for one in started]
        except KeyboardInterrupt:  # the others must end before the lock is given up, so they are made to
            pool.shutdown(wait=False, cancel_futures=True)
            running = {one for one in started if not one.cancelled()}
            while running:
                interrupt(spark)
                running = wait(running, _INTERRUPT_SECONDS).not_done
            raise
