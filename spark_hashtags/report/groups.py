"""What sets the largest groups apart, and what is trending in each."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.report.stored import Record, Stored, grouped, records
from spark_hashtags.trends.tables import GROUP_HASHTAGS, GROUP_TRENDING, SPREAD, SPREAD_WEEKS

MOST_GROUPS, _HASHTAGS = 12, 10


def sizes(stored: Stored) -> list[Record]:
    """The largest groups as (name, users). The users without one are the group None."""
    rows = (
        stored.newest(SPREAD_WEEKS)
        .groupBy(F.col("user_group").alias("name"))
        .agg(F.max("observed_users").alias("users"))
    )
    return records(rows.orderBy(F.desc("users"), "name").limit(MOST_GROUPS))


def distinctive(rows: DataFrame, group: str, among: list) -> dict[object, list[Record]]:
    """The leading rows of `group_hashtags` or `community_hashtags`, by group."""
    rows = rows.where(F.col(group).isin(among) & (F.col("rank") <= _HASHTAGS)).orderBy("rank")
    return grouped(records(rows.drop("as_of", "run_id", "rank")), group)


def section(stored: Stored, largest: list[Record]) -> list[Record]:
    names, cutoff = [group["name"] for group in largest if group["name"] is not None], stored.cutoff(SPREAD)
    if not names:
        return []
    weeks = stored.at(GROUP_TRENDING, cutoff).where(F.col("user_group").isin(names) & (F.col("rank") <= 5))
    latest = weeks.groupBy("user_group").agg(
        F.coalesce(F.max(F.when(~F.col("partial"), F.col("week"))), F.max("week")).alias("week")
    )
    trends = grouped(
        records(weeks.join(latest, ["user_group", "week"]).orderBy("rank").drop("as_of", "run_id")), "user_group"
    )
    hashtags = distinctive(stored.at(GROUP_HASHTAGS, cutoff), "user_group", names)
    return [
        group | {"hashtags": hashtags.get(group["name"], []), "trends": trends.get(group["name"], [])}
        for group in largest
        if group["name"] is not None
    ]
