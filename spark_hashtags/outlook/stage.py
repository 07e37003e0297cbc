"""The stage `outlook`: which hashtags will be big in the coming weeks."""

from pyspark.sql import functions as F

from spark_hashtags.common.notes import Note, note
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.outlook.counts import weekly_counts
from spark_hashtags.outlook.findings import NextWeek, OutlookFindings
from spark_hashtags.outlook.model import Outlook
from spark_hashtags.outlook.settings import OutlookSettings
from spark_hashtags.outlook.tables import OUTLOOK
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 1  # raise it when the same posts would give another outlook
_SHOWN, _RISERS, _LIKELY = 10, 5, 0.2


def _build(task: Task) -> Result:
    console, weeks_ahead = task.run.console, task.options[OutlookSettings].weeks_ahead
    with console.step("Counting each hashtag's users by week"):
        counts = weekly_counts(task.run.warehouse.read(POSTS), task.as_of)
        outlook = Outlook(counts, task.as_of, task.census().total("posts"))
    if not outlook.archive.users.any():
        raise TooLittleDataError(f"No post of the seven years before {show_time(task.as_of)} has a hashtag.")
    with console.step("Learning from the earlier weeks"):
        model = outlook.fit(0, weeks_ahead)
    notes = [] if model.forest else [note("untrained")]
    if not outlook.archive.users[-1]:
        notes.append(note("silent_week"))
    under_a_year = bool(model.forest and outlook.archive.first_week > -52)
    return Result({OUTLOOK: outlook.rows(model, weeks_ahead)}, lambda: _findings(task, under_a_year, notes))


def _findings(task: Task, under_a_year: bool, notes: list[Note]) -> OutlookFindings:
    week = task.stored(OUTLOOK).where("weeks_ahead = 1 AND high > 0")
    leaders = week.orderBy(F.desc("median_users"), F.desc("expected_users"), "hashtag").limit(_SHOWN).collect()
    likely = week.where(F.col("rise_probability") >= _LIKELY).orderBy(F.desc("rise_probability"), "hashtag")
    risers = [row for row in likely.limit(_SHOWN + _RISERS).collect() if row not in leaders]
    return OutlookFindings(
        as_of=task.as_of,
        largest=[NextWeek(**row.asDict()) for row in leaders],
        risers=[NextWeek(**row.asDict()) for row in risers[:_RISERS]],
        under_a_year=under_a_year,
        notes=tuple(notes),
    )


STAGE = Stage(
    "outlook",
    inputs=(POSTS,),
    settings=(OutlookSettings,),
    outputs=(OUTLOOK,),
    build=_build,
    method=lambda _: METHOD,
    help="forecast which hashtags will be big in the coming weeks",
    findings=OutlookFindings,
    query="SELECT hashtag, weeks_ahead, median_users, round(rise_probability, 2) AS rise, reason FROM outlook "
    "WHERE run_id = '{run_id}' ORDER BY rise_probability DESC, hashtag LIMIT 20",
)
