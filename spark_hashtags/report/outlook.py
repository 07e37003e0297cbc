"""The coming week's largest hashtags, and those likeliest to rise."""

from pyspark.sql import functions as F

from spark_hashtags.outlook.tables import OUTLOOK
from spark_hashtags.report.stored import Record, Stored, records

_ROWS = 10


def section(stored: Stored) -> Record:
    week = stored.newest(OUTLOOK).where("weeks_ahead = 1").drop("as_of", "run_id", "weeks_ahead")
    orders = {"largest": ("median_users", "expected_users"), "risers": ("rise_probability",)}
    return {name: records(week.orderBy(*map(F.desc, order), "hashtag").limit(_ROWS)) for name, order in orders.items()}
