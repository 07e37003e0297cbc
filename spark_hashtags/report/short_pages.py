"""A short page for each of many hashtags: the most used, and every one that another page names."""

from collections.abc import Collection

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import lookup
from spark_hashtags.common.weeks import week_number
from spark_hashtags.networks.tables import TOPICS
from spark_hashtags.outlook.tables import OUTLOOK
from spark_hashtags.report.stored import Record, Stored, first_few, grouped, records
from spark_hashtags.trends.tables import HASHTAG_CONCENTRATION, HASHTAG_DRIVERS, SPREAD, SPREAD_WEEKS
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import USERS

MOST_USED, USUAL_MOST = 2_000, 5_000
_WEEKS_IN_ALL, _WEEKS_EACH, _DRIVERS = 400_000, 520, 3


def section(stored: Stored, hashtags: Collection[str]) -> Record:
    """Rows are arrays, since field names would be half of the file. `names` has the handles of the users in them."""
    chosen, most_weeks = (
        lookup(stored.posts.sparkSession, hashtag=sorted(hashtags)),
        min(_WEEKS_EACH, _WEEKS_IN_ALL // max(1, len(hashtags))),
    )

    def of(table: Table) -> DataFrame:
        return stored.newest(table).join(chosen, "hashtag")

    firsts = of(SPREAD).where("rank = 1").select("hashtag", "user_id", "adopted_at", "is_repost")
    drivers = (
        of(HASHTAG_DRIVERS)
        .where(F.col("rank") <= _DRIVERS)
        .orderBy("role", "rank")
        .select("hashtag", "role", "user_id", "posts")
    )
    weeks = (
        of(SPREAD_WEEKS).groupBy("hashtag", week_number(F.col("week")).alias("week")).agg(F.sum("users").alias("users"))
    )
    lists = {
        "first": firsts,
        "totals": of(HASHTAG_CONCENTRATION).select(
            "hashtag", "posts", "users", "reposts", F.round("effective_users", 1)
        ),
        "drivers": drivers,
        "topic": of(TOPICS).select("hashtag", "topic"),
        "outlook": of(OUTLOOK).where("weeks_ahead = 1").select("hashtag", "median_users", "low", "high"),
    }
    parts = {name: grouped(records(rows), "hashtag") for name, rows in lists.items()}
    series = first_few(weeks, most_weeks, "hashtag", F.desc("week")).toArrow().to_pandas().groupby("hashtag")
    pages = [
        {
            "hashtag": hashtag,
            "weeks": own[["week", "users"]].to_numpy()[::-1].ravel().tolist(),
            **{name: [list(row.values()) for row in part[hashtag]] for name, part in parts.items() if hashtag in part},
        }
        for hashtag, own in series
    ]
    people = firsts.select("user_id").union(drivers.select("user_id"))
    names = (
        stored.whole(USERS)
        .join(people, "user_id", "semi")
        .where("user_name IS NOT NULL")
        .select("user_id", "user_name")
    )
    return {
        "pages": pages,
        "most_weeks": most_weeks,
        "names": [list(row.values()) for row in records(names.orderBy("user_id"))],
    }
