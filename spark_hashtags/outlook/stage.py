"""The stage `outlook`: which hashtags will be big in the coming weeks."""

from pyspark.sql import functions as F

from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.outlook.counts import weekly_counts
from spark_hashtags.outlook.model import Outlook
from spark_hashtags.outlook.settings import OutlookSettings
from spark_hashtags.outlook.tables import OUTLOOK
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.console import Summary
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 1  # raise it when the same posts would give another outlook
_SHOWN, _RISERS, _LIKELY = 10, 5, 0.2
_HEADER = ["hashtag", "users", "80% interval", "chance of a rise", "why"]


def _build(task: Task) -> Result:
    console, weeks_ahead = task.run.console, task.options[OutlookSettings].weeks_ahead
    with console.step("Counting each hashtag's users by week"):
        counts = weekly_counts(task.run.warehouse.read(POSTS), task.as_of)
        outlook = Outlook(counts, task.as_of, task.census().total("posts"))
    if not outlook.archive.users.any():
        raise TooLittleDataError(f"No post of the seven years before {show_time(task.as_of)} has a hashtag.")
    with console.step("Learning from the earlier weeks"):
        model = outlook.fit(0, weeks_ahead)
    notes = ["News cannot be foreseen: the largest hashtag of a week is often one that nobody has used yet."]
    if not model.forest:
        notes.append("Warning: there are too few weeks or hashtags to learn from, so this is a fixed rule.")
    elif outlook.archive.first_week > -52:
        notes.append("The archive covers less than a year, so no season is known.")
    if not outlook.archive.users[-1]:
        notes.append("Warning: no post of the last seven days has a hashtag. Is --until past the end of the archive?")
    return Result({OUTLOOK: outlook.rows(model, weeks_ahead)}, lambda: [*_next_week(task), *notes])


def _next_week(task: Task) -> Summary:
    week = task.stored(OUTLOOK).where("weeks_ahead = 1 AND high > 0")
    leaders = week.orderBy(F.desc("median_users"), F.desc("expected_users"), "hashtag").limit(_SHOWN).collect()
    if not leaders:
        return ["No known hashtag is expected to be posted next week."]
    likely = (F.col("rise_probability") >= _LIKELY) & ~F.col("hashtag").isin([row.hashtag for row in leaders])
    risers = week.where(likely).orderBy(F.desc("rise_probability"), "hashtag").limit(_RISERS).collect()
    rows = [
        [
            f"#{row.hashtag}",
            f"{row.median_users:,.0f}",
            f"{row.low:,.0f} to {row.high:,.0f}",
            f"{row.rise_probability:.0%}",
            row.reason,
        ]
        for row in (*leaders, *risers)
    ]
    which = "The largest hashtags, and the likeliest other risers," if risers else "The largest hashtags"
    return [f"\n{which} in the seven days from {show_time(task.as_of)} UTC:\n", [_HEADER, *rows], ""]


STAGE = Stage(
    "outlook", inputs=(POSTS,), settings=(OutlookSettings,), outputs=(OUTLOOK,), build=_build, method=lambda _: METHOD
)
