"""The stage `alerts`: what is rising, what has surged, and what looks staged."""

from datetime import datetime

from pyspark.sql import functions as F

from spark_hashtags.alerts.findings import AlertFindings, LatestAlert
from spark_hashtags.alerts.library import RESULTS, replay_of
from spark_hashtags.alerts.resuming import Progress, Resumption
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.storage import METHOD
from spark_hashtags.alerts.tables import ALERT_MODELS, ALERTS
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

_SHOWN = 10
_CUTOFFS_TRIED = 3


def _build(task: Task) -> Result:
    settings = task.options[AlertSettings]
    with task.run.console.step("Replaying the posts"):
        cutoff = None if settings.since else _current_earlier_cutoff(task)
        earlier = _resumption(task, cutoff) if cutoff else None
        replay = replay_of(Dataset.of_task(task), settings, earlier)
        rows = dict(zip(RESULTS, replay.frames(), strict=True))
        for table in RESULTS if earlier else ():
            settled = task.stored(table, cutoff).where(F.unix_seconds("raised_at") < replay.since)
            rows[table] = table.unstamped(rows[table]).unionByName(checkpoint(table.unstamped(settled)))
    rows[ALERT_MODELS] = task.run.warehouse.rows(ALERT_MODELS, [{"progress": replay.progress.encoded()}])
    return Result(rows, lambda: _findings(task))


def _current_earlier_cutoff(task: Task) -> datetime | None:
    stored = task.run.warehouse.read(ALERT_MODELS).select("as_of").toArrow()["as_of"].to_pylist()
    newest = sorted((one for one in stored if one < task.as_of), reverse=True)[:_CUTOFFS_TRIED]
    return next((one for one in newest if task.is_stored(STAGE, one)), None)


def _resumption(task: Task, cutoff: datetime) -> Resumption:
    progress = Progress.decoded(task.stored(ALERT_MODELS, cutoff).select("progress").toArrow()[0][0].as_py())
    return Resumption(progress, task.stored(ALERTS, cutoff).select("hashtag", "kind", "raised_at").toArrow())


def _findings(task: Task) -> AlertFindings:
    alerts = task.stored(ALERTS)
    latest = alerts.orderBy(F.desc("raised_at"), "hashtag", "kind").limit(_SHOWN).toArrow().to_pylist()
    counts = {row[0]: row[1] for row in alerts.groupBy("kind").count().collect()}
    return AlertFindings(counts=counts, latest=[LatestAlert(**row) for row in latest])


STAGE = Stage(
    "alerts",
    inputs=(POSTS, USERS, GAPS),
    settings=(AlertSettings,),
    outputs=(*RESULTS, ALERT_MODELS),
    build=_build,
    method=lambda _: METHOD,
    help="warn of hashtags that are taking off, and mark staged surges",
    findings=AlertFindings,
)
