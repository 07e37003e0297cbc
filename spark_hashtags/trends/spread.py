"""Who took up each hashtag when, and how far it got in each group."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import WEEK, week_at, week_date
from spark_hashtags.data.attributes import attribute_names
from spark_hashtags.data.rollups import summed_uses
from spark_hashtags.errors import UserError, suggest

QUIET_WEEKS = 4  # a record must start this long before a hashtag does, to show that its user had not used it


COMMUNITY = "community"


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def means_community(typed: str | None) -> bool:
    return _plain(typed or "") in (COMMUNITY, "communities")


def _attributes_called(names: list[str], typed: str) -> list[str]:
    return [name for name in names if name == typed] or [name for name in names if _plain(name) == _plain(typed)]


def uses_found_communities(users: DataFrame, typed: str | None) -> bool:
    """Whether --group-by means those of `networks`, and no column of the users file."""
    return means_community(typed) and not _attributes_called(attribute_names(users), typed or "")


def user_groups(users: DataFrame, communities: DataFrame | None, typed: str) -> DataFrame:
    """(user_id, user_group), by the attribute that --group-by names in any case and spacing, or else by community."""
    names = attribute_names(users)
    if matches := _attributes_called(names, typed):
        group = F.nullif(F.trim(F.try_element_at("attributes", F.lit(matches[0]))), F.lit(""))
        return users.select("user_id", group.alias("user_group"))
    if communities is not None:
        if communities.isEmpty():
            raise UserError(
                f"--group-by {typed} needs communities, and the archive is too small to have any; `networks` says why. "
                "Give --group-by none, or ingest a --users file with that column."
            )
        return communities.select("user_id", F.col(COMMUNITY).cast("string").alias("user_group"))
    found = f"--group-by {COMMUNITY} uses the communities that `networks` finds."
    if not names:
        raise UserError(
            f"--group-by {typed} needs a table of users with that column. Run `ingest` with --users FILE first. {found}"
        )
    raise UserError(
        f"The --users file has no column `{typed}`.{suggest(typed, names)} It has {', '.join(names)}. {found}"
    )


def people(activity: DataFrame, groups: DataFrame | None) -> DataFrame:
    """(user_id, user_group, record_start) for each user in `weekly_activity`."""
    starts = activity.groupBy("user_id").agg(F.min("first_post_at").alias("record_start"))
    if groups is None:
        return starts.withColumn("user_group", F.lit(None).cast("string"))
    return starts.join(groups, "user_id", "left")


def hashtag_users(uses: DataFrame) -> DataFrame:
    """The rows of `weekly_uses`, added up over the weeks."""
    return summed_uses(uses, "hashtag", "user_id")


def first_uses(pairs: DataFrame, everyone: DataFrame) -> DataFrame:
    """The rows of `spread`, from `hashtag_users` and `people`."""
    names = {"first_at": "adopted_at", "first_post_id": "post_id", "first_is_repost": "is_repost"}
    firsts = pairs.select("hashtag", "user_id", *(F.col(name).alias(new) for name, new in names.items()))
    order = Window.partitionBy("hashtag").orderBy("adopted_at", "user_id")
    so_far = order.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    lead = F.unix_seconds(F.first("adopted_at").over(so_far)) - F.unix_seconds("record_start")
    marks = {"rank": F.row_number().over(order), "late_record": lead < QUIET_WEEKS * WEEK}
    return firsts.join(everyone, "user_id").withColumns(marks)


def spread_weeks(uses: DataFrame, firsts: DataFrame, everyone: DataFrame) -> DataFrame:
    """The rows of `spread_weeks`, from `weekly_uses`, `first_uses` and `people`."""
    keys, zero, one = ("hashtag", "user_group", "week"), F.lit(0), F.lit(1)
    posted = uses.join(everyone, "user_id").select(*keys, "posts", one.alias("users"), zero.alias("new_users"))
    began = firsts.withColumn("week", week_at(F.col("adopted_at")))
    began = began.select(*keys, zero.cast("long").alias("posts"), zero.alias("users"), one.alias("new_users"))
    sums = (F.sum(name).alias(name) for name in ("posts", "users", "new_users"))
    rows = posted.unionByName(began).groupBy(*keys).agg(*sums)
    adopters = F.sum("new_users").over(Window.partitionBy("hashtag", "user_group").orderBy("week"))

    # Each group's count of records changes only in some weeks, so it is first kept as spans.
    in_order = Window.partitionBy("group").orderBy("since")
    starts = everyone.groupBy(F.col("user_group").alias("group"), week_at(F.col("record_start")).alias("since")).count()
    spans = starts.select(
        "group",
        "since",
        F.lead("since", default=2**31 - 1).over(in_order).alias("until"),
        F.sum("count").over(in_order).alias("observed_users"),
    )
    within = (F.col("since") <= F.col("at")) & (F.col("at") < F.col("until"))
    observed = (
        uses.select(F.col("week").alias("at")).distinct().join(spans, within).select("group", "at", "observed_users")
    )
    same = F.col("user_group").eqNullSafe(F.col("group")) & (F.col("week") == F.col("at"))
    return rows.withColumn("adopters", adopters).join(observed, same).withColumn("week", week_date(F.col("week")))
