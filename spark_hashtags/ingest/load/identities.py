"""Who is who: the one place where a handle becomes a user's id.

A handle can pass to another account, so a post that has only a handle goes to the account that was seen with it nearest
in time. The evidence is the table `user_names`, which spares an ingest from reading earlier posts.
"""

from __future__ import annotations

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.tables.ingest import NOTICES, POSTS, USER_NAMES

_KEYS = ("user_id", "user_name", "by_handle", "origin")
# Undated evidence counts as further away than any post: first the --users file, then a column of ids that has handles.
_LISTED, _SPELT = 10**12, 10**13


def sightings(posts: DataFrame, origin: str = POSTS.name) -> DataFrame:
    """The rows of `user_names` that these posts give."""
    times = (F.min("created_at").alias("first_at"), F.max("created_at").alias("last_at"))
    names = posts.groupBy("user_id", "user_name", "by_handle").agg(*times)
    return USER_NAMES.conform(names.withColumn("origin", F.lit(origin)))


def announced(notices: DataFrame) -> DataFrame:
    """The rows of `user_names` that identity events give."""
    stated = {"created_at": F.col("noticed_at"), "by_handle": F.lit(False)}
    return sightings(notices.where("user_name IS NOT NULL").withColumns(stated), NOTICES.name)


def merged(*names: DataFrame) -> DataFrame:
    times = (F.min("first_at").alias("first_at"), F.max("last_at").alias("last_at"))
    return union(names).groupBy(*_KEYS).agg(*times)


class Identities:
    """`names` are rows of `user_names`, and `listed` those of the --users file."""

    def __init__(self, names: DataFrame, listed: DataFrame | None) -> None:
        handle = F.lower("user_name").alias("handle")
        used = names.where("by_handle").select(handle, "user_id")
        self.claims: DataFrame | None = None  # those on handles in doubt; None if there is no such handle
        self._doubted: DataFrame | None = None
        if used.isEmpty():
            return
        claims = _claims(names, listed)
        paired = used.join(claims, "handle", "left")
        is_settled = F.when(F.col("holder").isNull(), F.col("user_id") == F.col("handle")).otherwise(
            (F.col("holder") == F.col("user_id")) & (F.col("rank") > 0)
        )
        doubted = checkpoint(paired.where(~is_settled).select("handle").distinct())
        if not doubted.isEmpty():
            self._doubted = doubted
            self.claims = checkpoint(claims.join(doubted, "handle", "semi"))

    def resolve(self, posts: DataFrame) -> DataFrame:
        """The posts, each with the id of the account that held its handle at its time, or else with the handle."""
        if self.claims is None or self._doubted is None:
            return posts
        keyed = posts.withColumn("handle", F.when(F.col("by_handle"), F.lower("user_name")))
        uses = keyed.select("handle", "created_at").join(self._doubted, "handle", "semi").distinct()
        time = F.unix_seconds("created_at")
        is_open = F.coalesce(time > F.col("since"), F.lit(True)) & F.coalesce(time < F.col("until"), F.lit(True))
        gap = F.coalesce(F.greatest(F.col("first") - time, time - F.col("last"), F.lit(0)), F.lit(0))
        options = uses.join(self.claims, "handle", "left").withColumns(
            {"distance": F.when(is_open, F.col("rank") + gap)}
        )
        nearest = F.min("distance").over(Window.partitionBy("handle", "created_at"))
        options = options.withColumn("nearest", nearest)
        holder = F.when(F.col("distance") == F.col("nearest"), F.col("holder"))
        # Where two accounts have an equal claim, the post goes to neither.
        sole = F.when(F.min(holder) == F.max(holder), F.min(holder))
        holders = options.groupBy("handle", "created_at").agg(F.coalesce(sole, "handle").alias("holder"))
        resolved = keyed.join(holders, ["handle", "created_at"], "left")
        return resolved.withColumn("user_id", F.coalesce("holder", "user_id")).select(*posts.columns)


def _claims(names: DataFrame, listed: DataFrame | None) -> DataFrame:
    """(handle, holder, rank, first, last, since, until), with times in seconds.

    An account was seen with the handle from `first` to `last`, and with others up to `since` and from `until` on.
    """
    handle = F.lower("user_name").alias("handle")
    # An account that is told by when it was opened has a display name, which is no handle.
    known = names.where(~F.col("by_handle") & F.col("user_name").isNotNull() & ~F.col("user_id").startswith("opened:"))
    seen = known.groupBy(handle, F.col("user_id").alias("holder")).agg(
        F.min(F.unix_seconds("first_at")).alias("first"), F.max(F.unix_seconds("last_at")).alias("last")
    )
    in_turn = Window.partitionBy("holder").orderBy("first", "handle")
    seen = seen.withColumns({"since": F.lag("last").over(in_turn), "until": F.lead("first").over(in_turn)})
    claims = seen.withColumns(
        {
            "since": F.when(F.col("since") < F.col("first"), F.col("since")),
            "until": F.when(F.col("until") > F.col("last"), F.col("until")),
            "rank": F.lit(0).cast("long"),
        }
    )
    as_written = names.where(F.col("by_handle") & (F.col("user_id") == F.col("user_name")))
    undated = as_written.groupBy(handle).agg(F.min("user_id").alias("holder")).withColumn("rank", F.lit(_SPELT))
    if listed is not None:
        pairs = listed.where(F.col("listed_name").isNotNull() & (F.lower("listed_id") != F.col("listed_name")))
        pairs = pairs.select(F.col("listed_name").alias("handle"), F.col("listed_id").alias("holder"))
        undated = undated.unionByName(pairs.join(seen, ["handle", "holder"], "anti").withColumn("rank", F.lit(_LISTED)))
    return claims.unionByName(undated, allowMissingColumns=True)
