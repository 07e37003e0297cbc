"""What the platforms' notices do to posts, whichever of the two arrives first.

A post's deletion is final, and goes to `tombstones`. Every other notice can be undone, so `notices` keeps the newest
for each subject and matter. Stored posts are compared only with what this ingest changes.
"""

from __future__ import annotations

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.ingest.load.deduplicate import LARGEST_ZONE_SHIFT, file_id
from spark_hashtags.ingest.load.reposts import original
from spark_hashtags.ingest.records import DELETED, EFFECTS, HANDLE, REMOVE, SHOW
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.erased import POST
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import NOTICES, TOMBSTONES

_LONGEST_SHARED_ID = 11  # digits; longer ids are never both a tweet's and an account's
_SUBJECT = ["kind", "id"]
_POST_KEYS = ("post_id", "alias_id", "user_id", "created_at")


def severity(effect: str) -> int:
    return EFFECTS.index(effect)


class Notices:
    """`arrived` are the scanned notices, `new` and `stored` the posts, and `names` their rows of `user_names`."""

    def __init__(
        self, warehouse: Warehouse, arrived: DataFrame | None, new: DataFrame, stored: DataFrame, names: DataFrame
    ) -> None:
        self._warehouse = warehouse
        self._standing: DataFrame | None = None  # None if the table stays as it is
        self._buried: DataFrame | None = None
        self.verdicts: DataFrame | None = None  # (kind, id, severity) of all that are in force
        self.changed: DataFrame | None = None  # (kind, id) of those that this ingest changes
        tombstones = warehouse.read(TOMBSTONES).where(F.col("kind") == POST).select("id")
        earlier = warehouse.read(NOTICES)
        has_earlier = warehouse.exists(NOTICES) and not earlier.isEmpty()
        if arrived is None and not has_earlier and (not warehouse.exists(TOMBSTONES) or tombstones.isEmpty()):
            return

        deleted = tombstones.limit(0)
        differences = earlier.limit(0)
        standing = earlier
        if arrived is not None:
            arrived = arrived.where(F.col("matter") != HANDLE)
            is_final = F.col("user_id").isNull() & (F.col("effect") == REMOVE)
            deleted, arrived = arrived.where(is_final).select(F.col("post_id").alias("id")), arrived.where(~is_final)
            arrived = None if arrived.isEmpty() else arrived
        if arrived is not None or has_earlier:
            settled = _settled(_together(earlier, arrived), new, stored, names)
            deleted = deleted.union(settled.where("is_final").select(F.col("post_id").alias("id")))
            standing = checkpoint(_newest(settled.where("NOT is_final"), names))
            sides = union([standing.withColumn("side", F.lit(1)), earlier.withColumn("side", F.lit(-1))])
            differences = sides.groupBy(*NOTICES.column_names).agg(F.sum("side").alias("side")).where("side != 0")
            differences = checkpoint(differences)
            self._standing = None if differences.isEmpty() else standing

        deleted = _with_aliases(checkpoint(deleted), tombstones, new, stored)
        buried = checkpoint(deleted.distinct().join(tombstones, "id", "anti"))
        self._buried = None if buried.isEmpty() else buried
        removed = {"kind": F.lit("post"), "severity": F.lit(severity(REMOVE))}
        self.verdicts = checkpoint(tombstones.union(buried).withColumns(removed).unionByName(_verdicts(standing)))
        changed = [] if self._buried is None else [buried.withColumns(removed)]
        if self._standing is not None:
            changed.append(_verdicts(differences))
        if changed:
            self.changed = checkpoint(union(changed).select(*_SUBJECT))

    def judged(self, posts: DataFrame) -> DataFrame:
        """The posts with the severest effect on each as `verdict`, and on what it reposts as `original_verdict`."""
        columns = posts.columns
        found: dict[str, list[Column]] = {"verdict": [], "original_verdict": []}
        for number, (name, kind, key) in enumerate(_keys() if self.verdicts is not None else ()):
            assert self.verdicts is not None
            by_key = self.verdicts.where(F.col("kind") == kind).groupBy(F.col("id").alias("key"))
            effects = by_key.agg(F.max("severity").alias(f"severity_{number}"))
            posts = posts.withColumn("key", key).join(effects, "key", "left")
            found[name].append(F.col(f"severity_{number}"))
        none = F.lit(severity(SHOW))
        return posts.select(*columns, *(F.greatest(none, none, *some).alias(name) for name, some in found.items()))

    def write(self) -> None:
        if self._buried is not None:
            self._warehouse.append(TOMBSTONES, self._buried.withColumn("kind", F.lit(POST)))
        if self._standing is not None:
            self._warehouse.overwrite(NOTICES, self._standing)


def concerned(posts: DataFrame, subjects: DataFrame) -> DataFrame:
    """(post_id) of the posts that these subjects are, have written, or are reposted by."""
    each = []
    for kind in sorted(row.kind for row in subjects.select("kind").distinct().collect()):
        keys = F.explode(F.array(*(key for _, of_kind, key in _keys() if of_kind == kind))).alias("id")
        named = posts.select("post_id", keys).where("id IS NOT NULL")
        each.append(named.join(subjects.where(F.col("kind") == kind), "id", "semi").select("post_id"))
    return union(each or [posts.select("post_id").limit(0)])


def _keys() -> list[tuple[str, str, Column]]:
    """The ways in which a notice reaches a post: the verdict that it gives, its kind of subject, and the post's key."""
    return [
        ("verdict", "post", file_id()),
        ("verdict", "post", F.col("alias_id")),
        ("verdict", "account", F.col("user_id")),
        ("original_verdict", "post", original("post_id")),
        ("original_verdict", "account", original("user_id")),
    ]


def _subject() -> dict[str, Column]:
    kind = F.when(F.col("user_id").isNull(), "post").otherwise("account")
    return {"kind": kind, "id": F.coalesce("user_id", "post_id")}


def _verdicts(standing: DataFrame) -> DataFrame:
    level = F.lit(None).cast("int")
    for effect in EFFECTS:
        level = F.when(F.col("effect") == effect, severity(effect)).otherwise(level)
    return (
        standing.where(F.col("effect") != SHOW)
        .withColumns(_subject() | {"severity": level})
        .select(*_SUBJECT, "severity")
    )


def _together(earlier: DataFrame, arrived: DataFrame | None) -> DataFrame:
    """Stored and new notices, each with its place in the order of arrival."""
    earlier = earlier.withColumns({"split": F.lit(-1), "position": F.lit(0).cast("long"), "lapses": F.lit(False)})
    if arrived is None:
        return earlier
    arrived = arrived.withColumn("lapses_after", F.lit(None).cast("timestamp"))
    return earlier.unionByName(arrived.select(*earlier.columns))


def _settled(notices: DataFrame, new: DataFrame, stored: DataFrame, names: DataFrame) -> DataFrame:
    """A batch line counts as its account's until a post with its id is seen. Then it is that post's.

    If the post was deleted, the line `is_final`. Any other reason is the state of the post's author.
    """
    unsure = notices.where(F.col("post_id").isNotNull() & F.col("user_id").isNotNull())
    if unsure.isEmpty():
        return notices.withColumn("is_final", F.lit(False))
    post = (F.col("user_id").alias("author"), F.col("created_at").alias("posted_at"))
    ids = unsure.select(F.col("post_id").alias("id"))
    # A line that was stored has already been compared with the stored posts.
    rows = new if unsure.where("split >= 0").isEmpty() else union(one.select(*_POST_KEYS) for one in (new, stored))
    named = union(rows.select(key.alias("id"), *post) for key in (file_id(), F.col("alias_id"))).join(ids, "id", "semi")
    named = named.groupBy(F.col("id").alias("post_id")).agg(*(F.min(one).alias(one) for one in ("author", "posted_at")))
    accounts = names.select("user_id", F.lit(True).alias("is_account")).distinct()
    notices = notices.join(named, "post_id", "left").join(accounts, "user_id", "left")
    gap = F.abs(F.unix_seconds("posted_at") - F.unix_seconds("subject_created_at"))
    is_another = F.col("is_account") & (F.length("post_id") <= _LONGEST_SHARED_ID) & (gap > LARGEST_ZONE_SHIFT)
    is_post = F.col("user_id").isNotNull() & F.col("author").isNotNull() & ~F.coalesce(is_another, F.lit(False))
    is_final = is_post & (F.col("matter") == DELETED)
    settled = {
        "is_final": is_final,
        "post_id": F.when(~is_post | is_final, F.col("post_id")),
        "user_id": F.when(is_post, F.col("author")).otherwise(F.col("user_id")),
    }
    return checkpoint(notices.withColumns(settled))


def _newest(notices: DataFrame, names: DataFrame) -> DataFrame:
    """The rows of `notices`. One without a time counts as newer than all that arrived before it."""
    matter = Window.partitionBy(*_subject().values(), "matter")
    running = matter.orderBy("split", "position").rowsBetween(Window.unboundedPreceding, Window.currentRow)
    notices = notices.withColumn("as_of", F.coalesce("noticed_at", F.max("noticed_at").over(running)))
    place = F.row_number().over(matter.orderBy(F.desc_nulls_last("as_of"), F.desc("split"), F.desc("position")))
    newest = notices.withColumn("place", place).where("place = 1")

    posted = names.where(F.col("origin") != NOTICES.name).groupBy("user_id").agg(F.max("last_at").alias("last_post"))
    newest = newest.join(posted, "user_id", "left")
    since = F.when(F.col("lapses"), F.coalesce("noticed_at", "last_post")).otherwise(F.col("lapses_after"))
    effect = F.when(F.col("last_post") > since, SHOW).otherwise(F.col("effect"))
    return NOTICES.conform(newest.withColumns({"noticed_at": F.col("as_of"), "lapses_after": since, "effect": effect}))


def _with_aliases(deleted: DataFrame, tombstones: DataFrame, new: DataFrame, stored: DataFrame) -> DataFrame:
    """(id): these ids, and the other id of each post that they or the tombstones name by one of its two."""

    def others(posts: DataFrame, ids: DataFrame) -> DataFrame:
        pairs = posts.where("alias_id IS NOT NULL").select(F.array(file_id(), "alias_id").alias("ids"))
        named = pairs.select("ids", F.explode("ids").alias("id")).join(ids, "id", "semi")
        return named.select(F.explode("ids").alias("id"))

    found = deleted.union(others(new, deleted.union(tombstones)))
    return found if deleted.isEmpty() else found.union(others(stored, deleted))
