"""The stage `build-core`: the users and hashtags that have enough in common to learn from."""

from datetime import datetime

from pyspark.sql import DataFrame

from spark_hashtags.common.weeks import window_start
from spark_hashtags.data.adoptions import TEST_WEEKS, adoptions, ratings, time_split
from spark_hashtags.data.core import k_core, shares_kept
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.data.tables import CORE
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.console import Summary
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 1  # raise it when the same posts would give another core


def core_at(posts: DataFrame, cutoff: datetime, settings: CoreSettings) -> DataFrame:
    return k_core(ratings(time_split(adoptions(posts), cutoff, settings.weeks).train), settings.k)


def _build(task: Task) -> Result:
    settings = task.options[CoreSettings]
    with task.run.console.step(f"Peeling to the {settings.k}-core"):
        return Result({CORE: core_at(task.run.warehouse.read(POSTS), task.as_of, settings)}, list)


def what_it_keeps(task: Task) -> Summary:
    """It counts posts from after the cutoff too, so it is no part of the stored build."""
    settings, as_of = task.options[CoreSettings], task.as_of
    with task.run.console.step("Counting what it keeps"):
        shares = shares_kept(
            task.stored(CORE), *time_split(adoptions(task.run.warehouse.read(POSTS)), as_of, settings.weeks)
        )
    rows = [[name, f"{kept:,}", f"{total:,}", f"{kept / total:.1%}"] for name, (kept, total) in shares.items() if total]
    summary: Summary = [
        f"The {settings.k}-core of {window_start(as_of, settings.weeks):%Y-%m-%d} to {show_time(as_of)} keeps:",
        [["", "kept", "of", "share"], *rows],
    ]
    if shares["later adoptions"].total:
        summary.append(f"Later adoptions are the user-hashtag pairs of the {TEST_WEEKS} weeks from the cutoff on.")
    if not shares["uses"].total:
        summary.append(
            "Warning: the core is empty, as those weeks have no hashtags. Choose another --until, or more --weeks."
        )
    elif not shares["uses"].kept:
        summary.append("Warning: the core is empty. Try a smaller --k, or more --weeks.")
    return summary


STAGE = Stage(
    "build-core",
    inputs=(POSTS,),
    settings=(CoreSettings,),
    outputs=(CORE,),
    build=_build,
    method=lambda _: METHOD,
    remembers=True,
)
