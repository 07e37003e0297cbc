"""The stage `outlook`: which hashtags will be big in the coming weeks."""

from pyspark.sql import functions as F

from spark_hashtags.data.dataset import Dataset
from spark_hashtags.outlook.features import USUAL_FAMILIES
from spark_hashtags.outlook.findings import NextWeek, OutlookFindings
from spark_hashtags.outlook.learning import OutlookModel
from spark_hashtags.outlook.model import Foreseen, foresee
from spark_hashtags.outlook.settings import OutlookJobSettings, OutlookSettings
from spark_hashtags.outlook.tables import OUTLOOK, OUTLOOK_MODELS
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.pipeline.stored_models import ModelStore
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 2  # raise it when the same posts would give another outlook
_SHOWN, _RISERS, _LIKELY = 10, 5, 0.2


def _build(task: Task) -> Result:
    settings = task.options[OutlookSettings]
    store = ModelStore(task, OUTLOOK_MODELS, (POSTS,), (METHOD, settings.weeks_ahead))
    stored = None if task.options[OutlookJobSettings].refit else store.fresh(task.as_of)
    model = OutlookModel.of(stored.row["trees"], USUAL_FAMILIES) if stored else None
    found = foresee(Dataset.of_task(task), settings, model)
    if not stored:
        store.put(task.as_of, {"trees": found.model.trees})
    rows = found.rows.withColumn("trained_until", F.lit(stored.as_of if stored else task.as_of))
    return Result({OUTLOOK: rows}, lambda: _findings(task, found))


def _findings(task: Task, found: Foreseen) -> OutlookFindings:
    week = task.stored(OUTLOOK).where("weeks_ahead = 1 AND high > 0")
    leaders = week.orderBy(F.desc("median_users"), F.desc("expected_users"), "hashtag").limit(_SHOWN).collect()
    likely = week.where(F.col("rise_probability") >= _LIKELY).orderBy(F.desc("rise_probability"), "hashtag")
    risers = [row for row in likely.limit(_SHOWN + _RISERS).collect() if row not in leaders]
    return OutlookFindings(
        as_of=task.as_of,
        largest=[NextWeek(**row.asDict()) for row in leaders],
        risers=[NextWeek(**row.asDict()) for row in risers[:_RISERS]],
        under_a_year=found.under_a_year,
        notes=found.notes,
    )


STAGE = Stage(
    "outlook",
    inputs=(POSTS,),
    settings=(OutlookSettings, OutlookJobSettings),
    outputs=(OUTLOOK,),
    build=_build,
    method=lambda _: METHOD,
    help="forecast which hashtags will be big in the coming weeks",
    findings=OutlookFindings,
    query="SELECT hashtag, weeks_ahead, median_users, round(rise_probability, 2) AS rise, reason FROM outlook "
    "WHERE run_id = '{run_id}' ORDER BY rise_probability DESC, hashtag LIMIT 20",
)
