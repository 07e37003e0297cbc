"""What an ingest does to `posts` and `post_copies`.

Between them the two tables hold every reading's posts: `posts` the best copy of each, and `post_copies` the copies that
lost to another file's, or that a notice hides. So withdrawing one reading never takes away what another gave.

Most new posts are uncontested, and go straight from the scan to the table. Narrow passes find the ids that are
*contested*: repeated, named by a notice, or given to another author. Only their rows, new and stored, are judged.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.common.weeks import DAY
from spark_hashtags.ingest.load import fates, identities, reposts
from spark_hashtags.ingest.load.deduplicate import file_id, file_ids, is_derived, minute
from spark_hashtags.ingest.load.extent import Extent, day, during
from spark_hashtags.ingest.load.identities import Identities
from spark_hashtags.ingest.load.notices import Notices, concerned
from spark_hashtags.ingest.load.withdrawals import Withdrawals
from spark_hashtags.runtime.python_rows import also_by, recipe_of
from spark_hashtags.runtime.scratch import Shared, checkpoint
from spark_hashtags.warehouse.erased import Erased
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import NOTICES, POST_COPIES, POSTS, USER_NAMES

_TABLES = (POSTS, POST_COPIES)
_FEW_POSTS = 50_000
_MOST_IDS_A_TASK = 200_000


class Arrivals(NamedTuple):
    """What the files gave."""

    posts: DataFrame
    post_count: int
    notices: DataFrame | None
    listed_users: DataFrame | None  # of the --users file, new or stored
    has_new_list: bool


class PostChanges:
    """`posts` is what that table will hold. `by_split` counts what became of each split's rows; None's are stored."""

    def __init__(self, warehouse: Warehouse, arrivals: Arrivals, withdrawals: Withdrawals, erased: Erased | None):
        self._warehouse, self._arrivals, self._erased = warehouse, arrivals, erased
        self._has_stored = warehouse.exists(POSTS)
        self._withdraws = any(withdrawals) and self._has_stored
        tables = [table for table in _TABLES if table is POSTS or warehouse.exists(table)]
        rows = union(POSTS.conform(warehouse.read(table)).withColumn("table", F.lit(table.name)) for table in tables)
        self._marked = withdrawals.marked(rows, arrivals.posts)
        self._stored = self._marked.where("NOT withdrawn")
        # Without the table, as after a migration, or where posts are withdrawn, it is made from all stored posts.
        self._renews_names = self._withdraws or (self._has_stored and not warehouse.exists(USER_NAMES))

        self._arrived_names = checkpoint(self._names_of_arrivals())
        names = identities.merged(self._stored_names(), self._arrived_names)
        names = checkpoint(names) if self._renews_names or arrivals.notices is not None else names
        self._identities = Identities(names, arrivals.listed_users)
        self._extent = Extent.of(arrivals.posts) if self._has_stored else None
        self._new = self._prepared(arrivals.posts)
        if self._identities.claims is not None:
            self._new = checkpoint(self._new)
        self._notices = Notices(warehouse, arrivals.notices, self._new, self._stored, names)
        self._lent = self._lent_hashtags()
        if self._lent is not None:
            self._new = checkpoint(reposts.with_lent_hashtags(self._new, self._lent))

        self._contested = checkpoint(union(self._contested_ids()).select(file_id().alias("file_id")).distinct())
        self._contested_count = self._contested.count()
        self._judged = checkpoint(self._judge()) if self._contested_count else None
        counts = [] if self._judged is None else fates.tally(self._judged).collect()
        self.by_split: dict[int | None, Row] = {row.split: row for row in counts}
        self._added, self._removed = self._changes_to_posts()
        kept = POSTS.conform(warehouse.read(POSTS))
        kept = kept if self._removed is None else kept.join(self._removed.select("post_id"), "post_id", "anti")
        self.posts = kept.unionByName(self._added)
        self.withdrawn = 0
        if self._withdraws:
            withdrawn = self._marked.where(F.col("withdrawn") & (F.col("table") == POSTS.name))
            self.withdrawn = withdrawn.join(self._added, "post_id", "anti").count()

    def total(self, count: str) -> int:
        return sum(row[count] for row in self.by_split.values())

    def write(self) -> None:
        warehouse = self._warehouse
        self._notices.write()
        if self._removed is not None:
            added = checkpoint(self._added) if self._withdraws else self._added  # it then reads the table itself
            warehouse.changing(POSTS).upsert(added, self._removed, "post_id")
        elif self._arrivals.post_count > self.total("new") or self.total("to_posts"):
            warehouse.append(POSTS, *self._added_in_parts())
        if self._judged is None:
            return
        if self.total("from_copies") or (self._withdraws and warehouse.exists(POST_COPIES)):
            copies = POSTS.conform(self._judged.where(F.col("fate") == POST_COPIES.name))
            contested = checkpoint(self._among(warehouse.read(POST_COPIES).select("post_id", "created_at")))
            warehouse.changing(POST_COPIES).upsert(copies, contested, "post_id")
        elif self.total("to_copies"):
            warehouse.append(POST_COPIES, self._arriving_in(POST_COPIES))

    def names(self) -> DataFrame:
        """The rows of `user_names`, once the posts are written. Only users who lost a post are counted again."""
        warehouse, is_announced = self._warehouse, F.col("origin") == NOTICES.name
        stored = warehouse.read(USER_NAMES)
        announced = stored.unionByName(self._arrived_names).where(is_announced)
        tables = {table.name: warehouse.read(table) for table in _TABLES if warehouse.exists(table)}
        if self._renews_names:
            return identities.merged(announced, *(identities.sightings(rows, name) for name, rows in tables.items()))
        if self._judged is None and self._identities.claims is None:
            return identities.merged(stored, self._arrived_names)
        gained = [identities.sightings(self._added)]
        if self.total("to_copies"):
            gained.append(identities.sightings(self._arriving_in(POST_COPIES), POST_COPIES.name))
        if self._judged is not None and (self.total("from_posts") or self.total("from_copies")):
            losers = self._judged.where("moves").select(F.col("was_user_id").alias("user_id"))
            stored = stored.join(losers, "user_id", "anti")
            gained += [
                identities.sightings(rows.join(losers, "user_id", "semi"), name) for name, rows in tables.items()
            ]
        return identities.merged(announced, stored, *gained)

    def _names_of_arrivals(self) -> DataFrame:
        names, notices = identities.sightings(self._arrivals.posts), self._arrivals.notices
        return names if notices is None else names.unionByName(identities.announced(notices))

    def _stored_names(self) -> DataFrame:
        names = self._warehouse.read(USER_NAMES)
        if not self._renews_names:
            return names
        return names.where(F.col("origin") == NOTICES.name).unionByName(identities.sightings(self._stored))

    def _prepared(self, posts: DataFrame) -> DataFrame:
        """The new posts under their authors' ids. `erased` marks those of erased users, by either name."""
        if not self._erased:
            return self._identities.resolve(posts).withColumn("erased", F.lit(False))
        is_erased = self._erased.named_in(POSTS.column_names)
        posts = self._identities.resolve(posts.withColumn("erased", is_erased))
        return posts.withColumn("erased", F.col("erased") | is_erased)

    def _redacted(self, posts: DataFrame) -> DataFrame:
        """It comes after every filter, which Sail cannot apply to a column that a lambda has computed."""
        return posts.withColumns(self._erased.redactions()) if self._erased else posts

    def _lent_hashtags(self) -> DataFrame | None:
        """For the new reposts without text, and for stored ones that may be of a new post. None if there are none."""
        wanted = self._new.select(reposts.bare_original().alias("original_id"))
        if self._extent and self._extent.days:
            later = self._stored_reposts().select(reposts.bare_original().alias("original_id"))
            wanted = wanted.union(
                later.join(self._new.select(F.col("post_id").alias("original_id")), "original_id", "semi")
            )
        wanted = checkpoint(wanted.where("original_id IS NOT NULL").distinct())
        if wanted.isEmpty():
            return None
        posts = union(
            rows.select("post_id", "hashtags", "edited_at") for rows in (self._new.where("NOT erased"), self._stored)
        )
        return checkpoint(reposts.lent_hashtags(posts, wanted))

    def _stored_reposts(self) -> DataFrame:
        """Those that are no older than the new posts. A day allows for the authors' clocks."""
        assert self._extent
        start = F.timestamp_seconds(F.lit((min(self._extent.days) - 1) * DAY))
        return self._stored.where(F.col("is_repost") & (F.col("created_at") >= start))

    def _contested_ids(self) -> Iterator[DataFrame]:
        """Frames of (post_id)."""
        new, stored, notices, extent = self._new, self._stored, self._notices, self._extent
        yield new.groupBy("post_id").count().where(F.col("count") > 1).select("post_id")
        if self._erased:
            yield new.where("erased").select("post_id")
        if notices.verdicts is not None:
            yield concerned(new, notices.verdicts)
        if extent is None:
            if not new.where(is_derived()).isEmpty():
                yield _twins(new)
            return
        near = stored.where(extent.may_share_an_id()).select(file_id().alias("post_id"))
        yield near.join(new.select(file_id().alias("post_id")), "post_id", "semi")
        same_days = stored.where(during(extent.days))
        same_days = same_days if extent.has_derived_ids else same_days.where(is_derived())
        if extent.has_derived_ids or not same_days.isEmpty():
            yield _twins(new, self._identities.resolve(same_days))
        if notices.changed is not None:
            yield concerned(stored, notices.changed)
        if self._lent is not None and extent.days:
            bare = self._stored_reposts().select("post_id", "hashtags", reposts.bare_original().alias("original_id"))
            differs = F.array_join("hashtags", " ") != F.array_join("lent", " ")
            yield bare.join(self._lent, "original_id").where(differs).select("post_id")
        if self._may_change_authors():
            named = stored.where("by_handle").withColumn("was_user_id", F.col("user_id"))
            moved = checkpoint(
                self._identities.resolve(named).where("user_id != was_user_id").select("post_id", "created_at")
            )
            yield moved.select("post_id")
            if days := [row.day for row in moved.select(day()).distinct().collect()]:
                yield _twins(self._identities.resolve(stored.where(during(days))))
        if self._withdraws and self._warehouse.exists(POST_COPIES):
            affected = self._marked.where("withdrawn OR renamed").select("post_id")
            yield self._warehouse.read(POST_COPIES).select("post_id").join(affected, "post_id", "semi")

    def _may_change_authors(self) -> bool:
        """Whether there is new evidence on a handle that is in doubt."""
        if (claims := self._identities.claims) is None:
            return False
        if self._renews_names or self._arrivals.has_new_list:
            return True
        return not claims.join(self._arrived_names.select(F.col("user_id").alias("holder")), "holder", "semi").isEmpty()

    def _among(self, rows: DataFrame, how: str = "semi") -> DataFrame:
        """The rows whose ids are contested, or with `anti` the others."""
        return rows.withColumn("file_id", file_id()).join(self._contested, "file_id", how).drop("file_id")

    def _judge(self) -> DataFrame:
        rows = [self._redacted(self._among(self._new))]
        if self._has_stored:
            days = self._among(self._stored.select("post_id", "created_at")).select(day()).distinct().collect()
            stored = fates.remembered(self._among(self._stored.where(during(row.day for row in days))))
            stored = self._identities.resolve(checkpoint(stored.drop("withdrawn")))
            rows.append(stored if self._lent is None else reposts.with_lent_hashtags(stored, self._lent))
        judged = self._notices.judged(checkpoint(fates.together(*rows)))
        # `decide` has nine windows. In one partition they need no shuffle.
        return fates.decide(judged.repartition(1) if self._contested_count < _FEW_POSTS else judged)

    def _arriving_in(self, table: Table) -> DataFrame:
        assert self._judged is not None
        return POSTS.conform(self._judged.where(F.col("moves") & (F.col("fate") == table.name)))

    def _added_in_parts(self) -> list[DataFrame]:
        """Where the new posts go in just as they were read, tasks can copy the uncontested ones without the JVM."""
        arrived = self._arrivals.posts
        is_as_read = not self._erased and self._identities.claims is None and self._lent is None
        if not (is_as_read and recipe_of(arrived)) or self._contested_count > _MOST_IDS_A_TASK:
            return [self._added]
        if self._judged is None:
            return [arrived]
        ids = Shared(self._contested.toArrow()["file_id"].combine_chunks())

        def uncontested(batch: pa.RecordBatch) -> pa.RecordBatch:
            return batch.filter(pc.invert(pc.is_in(file_ids(batch["post_id"]), ids.value)))

        return [also_by(self._among(arrived, "anti"), arrived, uncontested), self._arriving_in(POSTS)]

    def _changes_to_posts(self) -> tuple[DataFrame, DataFrame | None]:
        """The rows that `posts` gains, and the ids and times of those that it loses, if any."""
        added = POSTS.conform(self._redacted(self._new))
        removed = []
        if self._withdraws:
            stored = self._marked.where(F.col("table") == POSTS.name)
            removed.append(stored.where("withdrawn OR renamed").select("post_id", "created_at"))
            added = added.unionByName(POSTS.conform(stored.where("renamed AND NOT withdrawn")))
        if self._judged is not None:
            added = POSTS.conform(self._among(added, "anti")).unionByName(self._arriving_in(POSTS))
            if self.total("from_posts"):
                leaving = self._judged.where(F.col("moves") & (F.col("table") == POSTS.name))
                removed.append(leaving.select(F.col("was_post_id").alias("post_id"), "created_at"))
        return added, checkpoint(union(removed).distinct()) if removed else None


def _twins(*posts: DataFrame) -> DataFrame:
    """(post_id) of the posts that share author, minute and text with one of another id, where one id is derived."""
    key = F.xxhash64("user_id", minute(), "text").alias("key")
    keyed = checkpoint(union(rows.select("post_id", key) for rows in posts))
    groups = keyed.groupBy("key").agg(F.count("*").alias("rows"), F.max(is_derived()).alias("derived"))
    return keyed.join(groups.where("rows > 1 AND derived"), "key", "semi").select("post_id")
