"""Reposts that carry only their original's address, as Bluesky's events do, take their hashtags from it."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F


def original(field: str) -> Column:
    """The `post_id` or `user_id` of what a post reposts. A repost has no other edge."""
    return F.when(F.col("is_repost"), F.get("interactions", 0)[field])


def bare_original() -> Column:
    """The id of the original, for a repost that has no text."""
    return F.when(F.col("text") == "", original("post_id"))


def lent_hashtags(posts: DataFrame, wanted: DataFrame) -> DataFrame:
    """(original_id, lent): the hashtags of the last version of each of the posts that `wanted` names by original_id."""
    versions = posts.select(F.col("post_id").alias("original_id"), F.col("hashtags").alias("lent"), "edited_at")
    newest_first = (F.desc_nulls_last("edited_at"), F.desc(F.size("lent")), F.array_join("lent", " "))
    place = F.row_number().over(Window.partitionBy("original_id").orderBy(*newest_first))
    found = versions.join(wanted, "original_id", "semi").withColumn("place", place)
    return found.where("place = 1").select("original_id", "lent")


def with_lent_hashtags(posts: DataFrame, lent: DataFrame) -> DataFrame:
    joined = posts.withColumn("original_id", bare_original()).join(lent, "original_id", "left")
    return joined.withColumn("hashtags", F.coalesce("lent", "hashtags")).select(*posts.columns)
