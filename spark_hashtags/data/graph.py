"""Who follows whom at a cutoff."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import timed, untimed
from spark_hashtags.common.weeks import before
from spark_hashtags.warehouse.census import Census

HANDLES_HINT = "If the posts name their authors by id only, give `ingest` their handles with --users."


def graph_at(posts: DataFrame, follows: DataFrame, users: DataFrame, census: Census) -> DataFrame:
    """(follower_id, followee_id, since, listed), each edge once, from the tables of those names.

    `since` is the first interaction. An edge of the follow list is `listed`; it has no date, and gets 1970-01-01.
    """
    earlier = before(posts, census.as_of)
    return follow_graph(links(earlier, needed_handles(earlier, users, census)), follows)


def needed_handles(posts: DataFrame, users: DataFrame, census: Census) -> DataFrame | None:
    """`handles`, unless every interaction has its account's id."""
    return handles(posts, users) if census.total("unresolved") else None


def handles(posts: DataFrame, users: DataFrame) -> DataFrame:
    """(handle, holder). The --users file decides, and then the handle's latest post."""
    seen = posts.groupBy("user_name", "user_id").agg(F.max("created_at").alias("last"))  # far fewer rows to sort
    posted = seen.select(F.lower("user_name").alias("handle"), timed("last", F.col("user_id")).alias("posted"))
    listed = users.select(F.col("listed_name").alias("handle"), F.col("user_id").alias("listed"))
    claims = posted.unionByName(listed, allowMissingColumns=True).where(F.col("handle").isNotNull())
    return claims.groupBy("handle").agg(F.coalesce(F.max("listed"), untimed(F.max("posted"))).alias("holder"))


def reposted() -> Column:
    """A post's interaction with the post that it reposts, or null."""
    return F.get(F.filter("interactions", lambda one: one["kind"] == "repost"), 0)


def with_other_id(rows: DataFrame, holders: DataFrame | None) -> DataFrame:
    """Add `other_id`, the account that the column `to` names by its `user_id` or else by its `user_name`.

    An account that is known only by a handle of no known holder has the handle as its id.
    """
    other = [F.col("to.user_id"), F.col("to.user_name")]
    if holders is not None:
        rows = rows.join(holders, F.col("to.user_name") == F.col("handle"), "left")
        other.insert(1, F.col("holder"))
    return rows.withColumn("other_id", F.coalesce(*other))


def links(posts: DataFrame, holders: DataFrame | None) -> DataFrame:
    """(user_id, other_id, kind, post_id, created_at) for each interaction with someone else."""
    rows = with_other_id(posts.select("user_id", "created_at", F.explode("interactions").alias("to")), holders)
    rows = rows.select("user_id", "other_id", "to.kind", "to.post_id", "created_at")
    return rows.where(F.col("other_id") != F.col("user_id"))


def follow_graph(interactions: DataFrame, follows: DataFrame) -> DataFrame:
    """A user's edges in the follow list if there are any, and else those that their `links` show. Ids may be keys."""
    listed = follows.where(F.col("follower_id") != F.col("followee_id")).select("follower_id", "followee_id")
    shown = interactions.select(
        F.col("user_id").alias("follower_id"), F.col("other_id").alias("followee_id"), "created_at"
    ).join(listed.select("follower_id").distinct(), "follower_id", "left_anti")
    dated = shown.groupBy("follower_id", "followee_id").agg(F.min("created_at").alias("since"))
    undated = listed.distinct().withColumns({"since": F.timestamp_seconds(F.lit(0)), "listed": F.lit(True)})
    return dated.withColumn("listed", F.lit(False)).unionByName(undated)
