"""Failures of the machine, which engines report as long traces, as one message with the remedy."""

import errno
import traceback

from py4j.protocol import Py4JError, Py4JJavaError, Py4JNetworkError

from spark_hashtags.errors import UserError

_MORE_HEAP = "Give it more with SPARK_DRIVER_MEMORY=8g, or with spark-submit's --driver-memory and --executor-memory."
_SAFE = "No table is half written, so then run the command again."


def resource_failure(error: BaseException) -> UserError | None:
    """The message for a full disk or exhausted memory, or None if the error is something else."""
    chain = _causes(error)
    # With the JVM gone, even a Java exception's text cannot be fetched.
    if any(_is_lost_connection(one) for one in chain):
        return UserError(f"Spark's JVM has ended, most often because its heap was too small. {_MORE_HEAP} {_SAFE}")
    text = "\n".join(map(str, chain))
    full = (one for one in chain if isinstance(one, OSError) and one.errno in (errno.ENOSPC, errno.EDQUOT))
    if any(full) or "No space left on device" in text or "Disk quota exceeded" in text:
        return UserError(
            "The disk is full: that of the warehouse, or of Spark's spark.local.dir. Free some space; "
            f"`maintain --retain-days 0` deletes replaced files. {_SAFE}"
        )
    if any(sign in text for sign in ("OutOfMemoryError", "INVALID_DRIVER_MEMORY", "UNABLE_TO_ACQUIRE_MEMORY")):
        return UserError(f"Spark's heap is too small for this job. {_MORE_HEAP} {_SAFE}")
    if any(isinstance(one, MemoryError) for one in chain):
        return UserError(f"Python ran out of memory. Use a larger machine, or --engine spark, which spills. {_SAFE}")
    return None


def _is_lost_connection(error: BaseException) -> bool:
    if isinstance(error, Py4JJavaError):
        try:
            str(error)
        except (Py4JError, ConnectionError):
            return True
    answerless = (
        type(error) is Py4JError and "Trace:" not in str(error) and "error occurred while calling" in str(error)
    )
    return answerless or isinstance(error, Py4JNetworkError) or _raised_in_py4j(error)


def _raised_in_py4j(error: BaseException) -> bool:
    frames = traceback.extract_tb(error.__traceback__)
    return isinstance(error, ConnectionError) and bool(frames) and "py4j" in frames[-1].filename


def _causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
