"""Each week's hashtags against their own history, as shares of the users who were active then."""

from collections.abc import Collection, Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import week_date
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.trends.calendar import due_weeks

HISTORY_WEEKS = 8
SPIKE = 3.0
_YEAR, _DRIFT, _FEAST_DRIFT = 52, 2, 5  # in weeks; yearly events move a little, and Easter and Passover more
_MOST_GROWTH = 8
_LEAST_ECHO = 0.25  # of this week's share; a smaller spike a year ago does not explain this one


def surprise(count: Column, among: Column, past_count: Column, past_among: Column) -> Column:
    """The signed root of the likelihood ratio for two Poisson rates, which is near normal even for small counts."""
    pooled = (count + past_count) / (among + past_among)

    def term(observed: Column, exposure: Column) -> Column:
        return F.when(observed > 0, observed * F.log(observed / (pooled * exposure))).otherwise(0.0)

    deviance = F.greatest(2 * (term(count, among) + term(past_count, past_among)), F.lit(0.0))
    return F.signum(count * past_among - past_count * among) * F.sqrt(deviance)


def trending(uses: DataFrame, activity: DataFrame, partial_weeks: Collection[int], *within: str) -> DataFrame:
    """The rows of `trending`, from `weekly_uses` and `weekly_activity`.

    Each value of the columns `within` stands alone. Accounts that declare themselves bots make no trend.
    """
    uses, activity = uses.where("NOT is_bot"), activity.where("NOT is_bot")
    rows = uses.groupBy(*within, "hashtag", "week").agg(F.sum("posts").alias("posts"), F.count("*").alias("users"))
    rows = checkpoint(rows.withColumn("family", _without_years(F.col("hashtag"))))  # #iwd2022 echoes #iwd2021
    due = due_weeks(rows, within)
    history = Window.partitionBy(*within, "hashtag").orderBy("week").rangeBetween(-HISTORY_WEEKS, -1)
    rows = rows.withColumn("past_users", F.coalesce(F.sum("users").over(history), F.lit(0))).where("users >= 2")
    rows = rows.join(F.broadcast(_weeks(activity, within)), [*within, "week"])
    users, active, past, past_active = map(F.col, ("users", "active_users", "past_users", "past_active"))
    scored = {
        "expected_users": F.when(past_active > 0, active * past / past_active),
        "score": F.when(past_active > 0, F.round(surprise(users, active, past, past_active), 6)),
        "share": users / active,
    }
    rows = checkpoint(rows.withColumns(scored).join(due, [*within, "family", "week"], "left"))
    # Earlier peaks explain this one only if they were of some size beside it. A single one could also be chance.
    is_due = F.col("due_users") * F.when(F.col("due_years") >= 2, 2 * _MOST_GROWTH).otherwise(_MOST_GROWTH) >= users
    recurs = sum((_echoes(years, _FEAST_DRIFT, within).cast("int") for years in (1, 2, 3)), F.lit(0)) >= 2
    order = Window.partitionBy(*within, "week").orderBy(F.desc_nulls_last("score"), F.desc("users"), "hashtag")
    flags = {
        "seasonal": F.when(_echoes(1, _DRIFT, within) | recurs | is_due, True).when(F.col("knows_last_year"), False),
        "partial": F.col("week").isin(*partial_weeks),
        "rank": F.row_number().over(order),
    }
    return rows.withColumns(flags).withColumn("week", week_date(F.col("week")))


def _without_years(hashtag: Column) -> Column:
    # Twice, since two years may share the character between them. Look-around is not portable.
    for _ in range(2):
        hashtag = F.regexp_replace(hashtag, "(^|[^0-9])(?:19|20)[0-9]{2}($|[^0-9])", "$1$2")
    return hashtag


def _echoes(years: int, drift: int, within: Sequence[str]) -> Column:
    """Whether the hashtag spiked that many years earlier, give or take `drift` weeks."""
    then = (
        Window.partitionBy(*within, "family")
        .orderBy("week")
        .rangeBetween(-years * _YEAR - drift, -years * _YEAR + drift)
    )
    largest = F.max(F.when(F.col("score") >= SPIKE, F.col("share")).otherwise(0.0)).over(then)
    return F.coalesce(largest, F.lit(0.0)) >= _LEAST_ECHO * F.col("share")


def _weeks(activity: DataFrame, within: Sequence[str]) -> DataFrame:
    """(week, active_users, past_active, knows_last_year). There are few weeks, so one task takes them all."""
    in_order = Window.partitionBy(F.lit(0), *map(F.col, within)).orderBy("week")
    weeks = activity.groupBy(*within, "week").agg(F.count("*").alias("active_users"))
    past = F.sum("active_users").over(in_order.rangeBetween(-HISTORY_WEEKS, -1))
    weeks = weeks.withColumn("past_active", F.coalesce(past, F.lit(0)))
    known = F.max(F.col("past_active") > 0).over(in_order.rangeBetween(-_YEAR, -_YEAR))
    return weeks.withColumn("knows_last_year", known)
