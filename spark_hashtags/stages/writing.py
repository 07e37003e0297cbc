"""The frame of a job that writes."""

from collections.abc import Iterator
from contextlib import contextmanager

from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.engines import Workload
from spark_hashtags.settings import Options
from spark_hashtags.stages.run import Run, holding, reading
from spark_hashtags.stages.status import announce_stale


@contextmanager
def writing(
    job: str, options: Options, console: Console, workload: Workload | None = None, *, brief: bool = False
) -> Iterator[Run]:
    """Start an engine and hold the warehouse. At the end, say which stored results it has made stale."""
    with reading(job, options, console, workload, brief=brief) as run, holding(run):
        yield run
        if run.warehouse.written:
            announce_stale(run)
