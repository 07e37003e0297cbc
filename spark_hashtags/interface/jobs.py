"""Running a job from Python, with keywords for flags and frames for files."""

import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from spark_hashtags.cli.main import command_named, from_keywords, perform
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.engines import is_one_process
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.runtime.sessions import configured

_TAKE_FRAMES = ("input", "users", "follows", "drafts")


def run_job(
    job: str, argument: str | None, flags: Mapping[str, object], console: Console, default_engine: str, *, show: bool
) -> Any:
    name, given = command_named(job), dict(flags)
    with ExitStack() as stack:
        for key in _TAKE_FRAMES:
            if hasattr(frame := given.get(key), "columns"):
                given[key] = stack.enter_context(_as_files(frame, key, str(flags.get("warehouse", "warehouse"))))
        options = from_keywords(name, given, argument)
        options.default_engine = default_engine
        return perform(name, options, console, show=show)


@contextmanager
def _as_files(frame: Any, key: str, warehouse: str) -> Iterator[str]:
    """Parquet that lasts as long as the job, so that a frame is read and accounted for exactly as a file is."""
    from spark_hashtags.data.frames import as_arrow  # slow to load

    name = f"frame-{secrets.token_hex(8)}"
    if isinstance(frame, DataFrame) and not is_one_process(frame.sparkSession):
        folder = open_folder(frame.sparkSession, f"{warehouse.rstrip('/')}-{name}")  # which the executors reach
        try:
            yield _written(frame, folder.uri)
        finally:
            folder.delete("")
        return
    with tempfile.TemporaryDirectory(prefix="spark-hashtags-") as holder:
        # Others cannot list it or guess the name. A closed folder would make `ingest` close the warehouse to them too.
        Path(holder).chmod(0o711)
        path = Path(holder, f"{name}.parquet")
        if isinstance(frame, DataFrame):
            yield _written(frame, str(path))
        else:
            pq.write_table(as_arrow(frame, key), path)
            yield str(path)


def _written(frame: DataFrame, location: str) -> str:
    """With times that say that they are instants, which Spark's default type does not."""
    with configured(frame.sparkSession, {"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}):
        frame.write.parquet(location)
    return location
