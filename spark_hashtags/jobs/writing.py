"""The frame of a job that writes."""

from collections.abc import Iterator
from contextlib import contextmanager

from spark_hashtags.jobs.subsets import follow_parent
from spark_hashtags.pipeline.run import Run, locked, reading
from spark_hashtags.pipeline.status import announce_stale
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.engines import Workload
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.erasure import drop_outdated_copies
from spark_hashtags.warehouse.tables.ingest import POSTS


@contextmanager
def writing(
    job: str, options: Options, console: Console, workload: Workload | None = None, *, brief: bool = False
) -> Iterator[Run]:
    """Start an engine, hold the warehouse, and renew it if it is a subset. At the end, say which results are stale."""
    with reading(job, options, console, workload, brief=brief) as run, locked(run):
        follow_parent(run)
        yield run
        if POSTS.name in run.warehouse.written:
            drop_outdated_copies(run.warehouse)
        if run.warehouse.written:
            announce_stale(run)
