"""Who took up each hashtag when, and how far it got in each group."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import WEEK, week_at, week_date
from spark_hashtags.errors import UserError, suggest

QUIET_WEEKS = 4  # a record must start this long before a hashtag does, to show that its user had not used it


def attribute_names(users: DataFrame) -> list[str]:
    """The columns of the --users file, other than the id and handle."""
    return sorted(row[0] for row in users.select(F.explode(F.map_keys("attributes"))).distinct().collect())


def group_column(users: DataFrame, typed: str) -> str:
    """The attribute that --group-by names, whatever its case and spacing."""

    def plain(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    names = attribute_names(users)
    if matches := [name for name in names if name == typed] or [n for n in names if plain(n) == plain(typed)]:
        return matches[0]
    if not names:
        raise UserError(
            f"--group-by {typed} needs a table of users with that column. Run `ingest` with --users FILE first."
        )
    raise UserError(f"The --users file has no column `{typed}`.{suggest(typed, names)} It has {', '.join(names)}.")


def people(activity: DataFrame, users: DataFrame, column: str | None) -> DataFrame:
    """(user_id, user_group, record_start) for each user in `user_weeks`."""
    starts = activity.groupBy("user_id").agg(F.min("first_post_at").alias("record_start"))
    if column is None:
        return starts.withColumn("user_group", F.lit(None).cast("string"))
    group = F.nullif(F.trim(F.try_element_at("attributes", F.lit(column))), F.lit(""))
    return starts.join(users.select("user_id", group.alias("user_group")), "user_id", "left")


def first_uses(uses: DataFrame, everyone: DataFrame) -> DataFrame:
    """The rows of `spread`, from `weekly_uses` and `people`."""
    firsts = uses.groupBy("hashtag", "user_id").agg(F.min("first").alias("first"))
    firsts = firsts.select("hashtag", "user_id", F.col("first.created_at").alias("adopted_at"), "first.post_id")
    order = Window.partitionBy("hashtag").orderBy("adopted_at", "user_id")
    so_far = order.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    lead = F.unix_seconds(F.first("adopted_at").over(so_far)) - F.unix_seconds("record_start")
    marks = {"rank": F.row_number().over(order), "late_record": lead < QUIET_WEEKS * WEEK}
    return firsts.join(everyone, "user_id").withColumns(marks)


def spread_weeks(uses: DataFrame, everyone: DataFrame) -> DataFrame:
    """The rows of `spread_weeks`, from `weekly_uses` and `people`."""
    is_first = F.col("week") == F.min("week").over(Window.partitionBy("user_id", "hashtag"))
    rows = uses.join(everyone, "user_id").withColumn("is_first", is_first)
    rows = rows.groupBy("hashtag", "user_group", "week").agg(
        F.sum("posts").alias("posts"), F.count("*").alias("users"), F.count_if("is_first").alias("new_users")
    )
    adopters = F.sum("new_users").over(Window.partitionBy("hashtag", "user_group").orderBy("week"))

    # Each group's count of records changes only in some weeks, so it is kept as spans and not as a full grid.
    in_order = Window.partitionBy("group").orderBy("since")
    starts = everyone.groupBy(F.col("user_group").alias("group"), week_at(F.col("record_start")).alias("since")).count()
    spans = starts.select(
        "group",
        "since",
        F.lead("since", default=2**31 - 1).over(in_order).alias("until"),
        F.sum("count").over(in_order).alias("observed_users"),
    )
    within = (F.col("since") <= F.col("week")) & (F.col("week") < F.col("until"))
    rows = rows.withColumn("adopters", adopters).join(spans, F.col("user_group").eqNullSafe(F.col("group")) & within)
    return rows.withColumn("week", week_date(F.col("week")))
