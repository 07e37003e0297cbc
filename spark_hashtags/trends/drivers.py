"""Who drives each hashtag: its main posters, its most reposted authors, and how concentrated it is."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.data.graph import reposted, with_other_id
from spark_hashtags.runtime.scratch import checkpoint

LEADERS = 10


def reposted_authors(posts: DataFrame, holders: DataFrame | None) -> DataFrame:
    """(hashtag, user_id, posts): the reposts with the hashtag of each author's posts. A handle may stand for an id."""
    author = [reposted()[name].alias(name) for name in ("user_id", "user_name")]
    reposts = posts.where("is_repost").select(F.explode("hashtags").alias("hashtag"), *author)
    counted = checkpoint(reposts.groupBy("hashtag", "user_id", "user_name").count())
    return (
        with_other_id(counted.select("hashtag", "count", F.struct("user_id", "user_name").alias("to")), holders)
        .where("other_id IS NOT NULL")
        .groupBy("hashtag", F.col("other_id").alias("user_id"))
        .agg(F.sum("count").alias("posts"))
    )


def leaders(counts: DataFrame, role: str) -> DataFrame:
    """The rows of `hashtag_drivers`, from rows (hashtag, user_id, posts)."""
    rank = F.row_number().over(Window.partitionBy("hashtag").orderBy(F.desc("posts"), "user_id"))
    rows = counts.select("hashtag", "user_id", "posts", rank.alias("rank")).where(F.col("rank") <= LEADERS)
    totals = counts.groupBy("hashtag").agg(F.sum("posts").alias("total"))
    return rows.join(totals, "hashtag").withColumns({"role": F.lit(role), "share": F.col("posts") / F.col("total")})


def concentration(hashtag_users: DataFrame, posters: DataFrame) -> DataFrame:
    """The rows of `hashtag_concentration`, from rows (hashtag, user_id, posts, reposts) and their `leaders`."""
    posts = F.col("posts")
    totals = hashtag_users.groupBy("hashtag").agg(
        F.sum(posts).alias("posts"),
        F.sum("reposts").alias("reposts"),
        F.count("*").alias("users"),
        F.sum(posts * posts).alias("squares"),
    )
    top = posters.groupBy("hashtag").agg(F.max(posts).alias("first"), F.sum(posts).alias("leading"))
    shares = {
        "top_share": F.col("first") / posts,
        "top_ten_share": F.col("leading") / posts,
        "effective_users": posts * posts / F.col("squares"),
    }
    return totals.join(top, "hashtag").withColumns(shares)
