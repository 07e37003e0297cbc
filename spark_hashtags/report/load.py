"""Can this load be trusted? What was read, what was not, and who was observed when."""

from pyspark.sql import functions as F

from spark_hashtags.common.weeks import DAY, WEEK, start_of, week_of
from spark_hashtags.dimensions.tables import USER_WEEKS
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.forecast.tables import FORECASTS
from spark_hashtags.outlook.tables import OUTLOOK
from spark_hashtags.recommend.tables import RECOMMENDATIONS
from spark_hashtags.report.stored import Record, Stored, plain, records
from spark_hashtags.trends.tables import SPREAD
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.post_days import Day
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, REJECTS, SOURCE_FILES, USERS

_MOST_BINS = 1_000
_LISTED, _MOST_FILES = 10, 200
_COUNTS = ("records", "posts", "duplicates", "notices", "rejects")
_RESULTS = {
    "outlook": OUTLOOK,
    "train-hcwmf": FORECASTS,
    "dimensions": USER_WEEKS,
    "recommend": RECOMMENDATIONS,
    "evaluate": METRICS,
}
_DEMO_FILE = r"/synthetic-[0-9]{5}\.jsonl\.gz$"


def section(stored: Stored) -> Record:
    second = F.unix_seconds("created_at")
    by_day = stored.posts.groupBy(F.floor(second / DAY).alias("day")).agg(
        F.count("*").alias("posts"),
        F.count_if(F.size("hashtags") > 0).alias("tagged"),
        F.min(second).alias("first"),
        F.max(second).alias("last"),
    )
    days = records(by_day.orderBy("day"))
    weeks = Census(stored.as_of, {day["day"]: Day(day["posts"]) for day in days}).calendar().weeks
    first, last = days[0]["first"], days[-1]["last"]
    return {
        "posts": sum(day["posts"] for day in days),
        "tagged": sum(day["tagged"] for day in days),
        "hashtags": stored.newest(SPREAD).where("rank = 1").count(),
        "synthetic": not stored.posts.where(F.col("source").rlike(_DEMO_FILE)).isEmpty(),
        "first": first,
        "last": last,
        "partial": [
            plain({"week": start_of(week.number), "days": week.days, "reason": week.reason})
            for week in weeks[-_MOST_BINS:]
            if week.partial
        ],
        "later": stored.whole(POSTS).where(F.col("created_at") >= F.lit(stored.as_of)).count(),
        "languages": records(
            stored.posts.groupBy("language").count().orderBy(F.desc("count"), "language").limit(_LISTED)
        ),
        **_lists(stored),
        **_volume(stored, first, last),
        **_files(stored),
    }


def _volume(stored: Stored, first: int, last: int) -> Record:
    """Posts, active users and users observed so far, by hour, day or week."""
    step = 3_600 if last - first <= 14 * DAY else DAY if last - first <= 12 * WEEK else WEEK
    origin = int(start_of(week_of(stored.as_of)).timestamp())
    number = F.floor((F.unix_seconds("created_at") - origin) / step).alias("bin")
    cells = stored.posts.groupBy("user_id", number).count()
    by_user = cells.groupBy("user_id").agg(F.min("bin").alias("bin"))
    starts = dict(map(tuple, by_user.groupBy("bin").count().collect()))
    counts = {row[0]: row[1:] for row in cells.groupBy("bin").agg(F.sum("count"), F.count("*")).collect()}
    bins, observed = [], 0
    for at in range(min(counts), max(counts) + 1):
        observed += starts.get(at, 0)
        bins.append([origin + at * step, *counts.get(at, (0, 0)), observed])
    return {"users": observed, "step": step, "bins": bins[-_MOST_BINS:]}


def _lists(stored: Stored) -> Record:
    """How many of the accounts in the users file and in the follow list have posted before the cutoff."""
    authors = stored.posts.select("user_id").distinct().withColumn("posted", F.lit(True))
    accounts = {
        "listed": stored.whole(USERS).where("attributes IS NOT NULL").select("user_id"),
        "followed": stored.whole(FOLLOWS).select(F.explode(F.array(*FOLLOWS.column_names)).alias("user_id")).distinct(),
    }
    counts = F.count("*").alias("accounts"), F.count("posted").alias("matched")
    return {name: records(rows.join(authors, "user_id", "left").agg(*counts))[0] for name, rows in accounts.items()}


def _files(stored: Stored) -> Record:
    files = stored.whole(SOURCE_FILES).where(F.col("role") == "posts")
    odd = (F.col("status") != "read") | (F.col("rejects") > 0) | (F.size("notes") > 0)
    totals = files.agg(
        F.count("*").alias("files"),
        F.count_if(odd).alias("odd"),
        *(F.coalesce(F.sum(name), F.lit(0)).alias(name) for name in _COUNTS),
    )
    name = F.substring_index("source", "/", -1).alias("name")  # a report gets passed on; its folders should not
    worst = files.where(odd).select(name, "status", "rejects", F.array_join("notes", "; ").alias("notes"), "source")
    worst = worst.orderBy(F.col("status") == "read", F.desc("rejects"), "source").limit(_MOST_FILES)
    layouts = files.select(F.explode("layouts").alias("layout")).groupBy("layout").count()
    reasons = stored.whole(REJECTS).groupBy("reason").count().orderBy(F.desc("count"), "reason")
    return {
        "read": records(totals)[0],
        "odd_files": records(worst.drop("source")),
        "layouts": records(layouts.orderBy(F.desc("count"), "layout").limit(_LISTED)),
        "formats": records(
            files.where("format != ''").groupBy("format").count().orderBy(F.desc("count"), "format").limit(_LISTED)
        ),
        "reject_reasons": records(reasons.limit(_LISTED)),
    }


def cutoffs(stored: Stored) -> Record:
    """For each job that the report does not run itself, the cutoff of its results, or None."""
    return {job: plain(stored.cutoff(table)) for job, table in _RESULTS.items()}
