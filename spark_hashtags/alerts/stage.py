"""The stage `alerts`: what is rising, what has surged, and what looks staged."""

from pyspark.sql import functions as F

from spark_hashtags.alerts.reasons import CAVEAT
from spark_hashtags.alerts.replay import replay, with_opening_dates
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.storage import METHOD
from spark_hashtags.alerts.tables import ALERTS, RISING, STAGED, SURGE, SURGE_USERS, SURGES
from spark_hashtags.data.gaps import gaps_before
from spark_hashtags.errors import UserError
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.console import Summary
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

_SHOWN = 10


def _build(task: Task) -> Result:
    warehouse, console, settings = task.run.warehouse, task.run.console, task.options[AlertSettings]
    if settings.since and settings.since >= task.as_of:
        raise UserError(
            f"--since {show_time(settings.since)} is not before the cutoff, {show_time(task.as_of)}. "
            "Choose an earlier --since, or a later --until."
        )
    with console.step("Replaying the posts"):
        posts = with_opening_dates(warehouse.read(POSTS), warehouse.read(USERS))
        gaps = gaps_before(warehouse.read(GAPS), task.as_of)
        found = replay(posts, task.census().total("posts"), task.as_of, settings, gaps, console.detail)
    return Result(dict(zip(STAGE.outputs, found, strict=True)), lambda: _summary(task))


def _summary(task: Task) -> Summary:
    alerts = task.stored(ALERTS)
    counts = {row[0]: row[1] for row in alerts.groupBy("kind").count().collect()}
    if not counts:
        return ["\nNo alert: no hashtag came near its bar. To see smaller rises, lower --floor or --factor."]
    latest = alerts.orderBy(F.desc("raised_at"), "hashtag", "kind").limit(_SHOWN).toArrow().to_pylist()
    rows = [
        [
            show_time(alert["raised_at"].replace(second=0, microsecond=0)),
            f"#{alert['hashtag']}",
            f"rising, {alert['probability']:.0%}" if alert["kind"] == RISING else alert["kind"],
            alert["reason"].removesuffix(f" {CAVEAT}"),
        ]
        for alert in latest
    ]
    summary: Summary = [
        f"\nWarnings: {counts.get(RISING, 0):,}. Surges: {counts.get(SURGE, 0):,}. "
        f"Marked as staged: {counts.get(STAGED, 0):,}. The latest alerts:\n",
        [["raised (UTC)", "hashtag", "kind", "why"], *rows],
        "",
    ]
    if STAGED in counts:
        summary.append("Staged is evidence of acting together, not of intent. Read the posts before you name anyone.")
    return summary


STAGE = Stage(
    "alerts",
    inputs=(POSTS, USERS, GAPS),
    settings=(AlertSettings,),
    outputs=(ALERTS, SURGES, SURGE_USERS),
    build=_build,
    method=lambda _: METHOD,
)
