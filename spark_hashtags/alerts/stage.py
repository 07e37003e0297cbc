"""The stage `alerts`: what is rising, what has surged, and what looks staged."""

from pyspark.sql import functions as F

from spark_hashtags.alerts.findings import AlertFindings, LatestAlert
from spark_hashtags.alerts.library import alert_rows
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.storage import METHOD
from spark_hashtags.alerts.tables import ALERTS, SURGE_USERS, SURGES
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

_SHOWN = 10


def _build(task: Task) -> Result:
    return Result(alert_rows(Dataset.of_task(task), task.options[AlertSettings]), lambda: _findings(task))


def _findings(task: Task) -> AlertFindings:
    alerts = task.stored(ALERTS)
    latest = alerts.orderBy(F.desc("raised_at"), "hashtag", "kind").limit(_SHOWN).toArrow().to_pylist()
    counts = {row[0]: row[1] for row in alerts.groupBy("kind").count().collect()}
    return AlertFindings(counts=counts, latest=[LatestAlert(**row) for row in latest])


STAGE = Stage(
    "alerts",
    inputs=(POSTS, USERS, GAPS),
    settings=(AlertSettings,),
    outputs=(ALERTS, SURGES, SURGE_USERS),
    build=_build,
    method=lambda _: METHOD,
    help="warn of hashtags that are taking off, and mark staged surges",
    findings=AlertFindings,
)
