"""The stage `build-core`: the users and hashtags that have enough in common to learn from."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import week_of, window_start
from spark_hashtags.data.adoptions import adoptions, ratings, time_split
from spark_hashtags.data.core import k_core, shares_kept
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.findings import CoreFindings
from spark_hashtags.data.rollups import rollup
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.data.tables import CORE
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.warehouse.tables.ingest import POSTS
from spark_hashtags.warehouse.tables.rollups import WEEKLY_USES

METHOD = 1  # raise it when the same posts would give another core


def core_of(data: Dataset, settings: CoreSettings) -> DataFrame:
    weeks = rollup(data, WEEKLY_USES).where(F.col("week") >= week_of(data.as_of) - settings.weeks)
    return k_core(ratings(weeks), settings.k)


def _build(task: Task) -> Result:
    settings = task.options[CoreSettings]
    with task.run.console.step(f"Peeling to the {settings.k}-core"):
        return Result({CORE: core_of(Dataset.of_task(task), settings)})


def what_it_keeps(task: Task) -> CoreFindings:
    """It counts posts from after the cutoff too, so it is no part of the stored build."""
    settings, as_of = task.options[CoreSettings], task.as_of
    with task.run.console.step("Counting what it keeps"):
        shares = shares_kept(
            task.stored(CORE), *time_split(adoptions(task.run.warehouse.read(POSTS)), as_of, settings.weeks)
        )
    return CoreFindings(k=settings.k, start=window_start(as_of, settings.weeks), as_of=as_of, shares=shares)


STAGE = Stage(
    "build-core",
    inputs=(POSTS,),
    settings=(CoreSettings,),
    outputs=(CORE,),
    build=_build,
    method=lambda _: METHOD,
    help="keep the users and hashtags that have at least k of each other",
    query="SELECT hashtag, count(*) AS users FROM core WHERE run_id = '{run_id}' "
    "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    remembers=True,
)
