"""Users and follows, with ids and handles from three kinds of file brought into one space of ids."""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import timed, untimed
from spark_hashtags.ingest.load.identities import sightings
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS

_ENDS = ("follower_id", "followee_id")


def authors(posts: DataFrame) -> DataFrame:
    """(user_id, user_name, named_at): each author's latest handle."""
    return authors_among(sightings(posts))


def authors_among(names: DataFrame) -> DataFrame:
    """The same, from rows of `user_names`."""
    people = (
        names.where(F.col("origin") != POST_COPIES.name)
        .groupBy("user_id")
        .agg(
            F.max(timed("last_at", F.col("user_name"))).alias("latest"),
            F.max(F.when(F.col("user_name").isNotNull(), F.col("last_at"))).alias("named_at"),
            F.bool_or(F.col("origin") == POSTS.name).alias("has_posts"),
        )
    )
    return people.where("has_posts").select("user_id", untimed(F.col("latest")).alias("user_name"), "named_at")


def users(known: DataFrame, listed: DataFrame | None) -> DataFrame:
    """The rows of `users`: the `authors`, joined with the users of the --users file."""
    known = known.withColumn("is_author", F.lit(True))
    if listed is None:
        return known.withColumns(dict.fromkeys(("listed_id", "listed_name", "attributes"), F.lit(None)))

    # A handle can pass to another account, so it stands in for an id only where one side lacks the id.
    by_name = known.groupBy(F.lower("user_name").alias("handle")).agg(
        F.max(F.struct("named_at", "user_id"))["user_id"].alias("last_holder"),
        F.max(F.when(F.col("user_id") == F.lower("user_name"), F.col("user_id"))).alias("name_only"),
    )
    by_id = known.groupBy(F.lower("user_id").alias("folded_id")).agg(F.min("user_id").alias("same_id"))
    # A column of ids may hold handles, in any case.
    is_handle = F.col("listed_name").isNull() & ~F.col("listed_id").rlike(r"^\d+$")
    user_id = F.coalesce(
        "same_id", "name_only", F.when(is_handle, F.col("last_holder")), "listed_id", "last_holder", "listed_name"
    )
    entry = F.struct("listed_id", "listed_name", F.map_entries("attributes").alias("attributes"))
    folded = {
        "folded_id": F.lower("listed_id"),
        "handle": F.when(is_handle, F.lower("listed_id")).otherwise(F.col("listed_name")),
    }
    placed = (
        listed.withColumns(folded)
        .join(by_id, "folded_id", "left")
        .join(by_name, "handle", "left")
        .groupBy(user_id.alias("user_id"))
        .agg(F.max(entry).alias("entry"))
        .select("user_id", "entry.*")
    )
    return known.join(placed, "user_id", "full").withColumns(
        {
            "user_name": F.coalesce("user_name", "listed_name"),
            "attributes": F.map_from_entries("attributes"),
            "is_author": F.col("is_author").isNotNull(),
        }
    )


def _aliases(users: DataFrame) -> DataFrame:
    """Every other lower-case spelling by which a follow list may name a user."""
    spellings = F.array(*(F.lower(name) for name in ("user_id", "listed_id", "listed_name", "user_name")))
    named = users.select("user_id", F.posexplode(spellings).alias("rank", "alias"))
    # A number in a follow list is an id, even if it is also somebody's handle.
    usable = named.where(F.col("alias").isNotNull() & ((F.col("rank") < 2) | ~F.col("alias").rlike(r"^\d+$")))
    best = usable.groupBy("alias").agg(F.min(F.struct("rank", "user_id"))["user_id"].alias("user_id"))
    return best.where(F.col("alias") != F.col("user_id"))


def resolved_follows(follows: DataFrame, users: DataFrame) -> DataFrame:
    """Distinct edges between different users."""
    aliases = _aliases(users)
    for end in _ENDS:
        follows = follows.withColumn("alias", F.lower(end)).join(aliases, "alias", "left")
        follows = follows.withColumn(end, F.coalesce("user_id", "alias")).select(*_ENDS)
    return follows.where(F.col("follower_id") != F.col("followee_id")).distinct()


def can_resolve_more(follows: DataFrame, users: DataFrame) -> bool:
    """Whether stored follows name, by handle, somebody who has become known since."""
    ends = follows.select(F.explode(F.array(*_ENDS)).alias("alias"))
    return not ends.join(_aliases(users), "alias", "semi").isEmpty()


def users_matched(users: DataFrame) -> str:
    is_listed, is_author = F.col("attributes").isNotNull(), F.col("is_author")
    listed, authors, both = users.agg(*map(F.count_if, (is_listed, is_author, is_listed & is_author))).collect()[0]
    return (
        f"{both:,} of the {listed:,} accounts in --users matched an author; {authors - both:,} authors are not listed."
    )


def follows_matched(follows: DataFrame, users: DataFrame) -> str:
    accounts = follows.select(F.explode(F.array(*_ENDS)).alias("user_id")).distinct()
    marked = accounts.join(users.select("user_id", "is_author"), "user_id", "left")
    named, matched = marked.agg(F.count("*"), F.count_if("is_author")).collect()[0]
    return f"{matched:,} of the {named:,} accounts in --follows matched an author."
