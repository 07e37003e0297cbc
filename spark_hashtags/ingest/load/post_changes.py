"""What an ingest does to `posts` and `post_copies`.

Between them the two tables hold every reading's posts: `posts` the best copy of each, and `post_copies` the copies that
lost to another file's. So withdrawing one reading never takes away what another gave.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.frames import lookup, union
from spark_hashtags.ingest.load import deduplicate
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.erased import Erased
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS

_FROM_COPIES = 2**31 - 1  # the `split` of a copy that competes again; it is last, so a new row wins a tie
_LARGEST_ZONE_SHIFT = 26 * 3600


class Succession(NamedTuple):
    """A reading that keeps only those of its posts that a newer one lacks."""

    earlier: str
    later: str
    other_zone: bool  # then a post without an id of its own has another id in each


class Withdrawals(NamedTuple):
    renames: Mapping[str, str]  # applied first; the other two use the new names
    superseded: Sequence[str]
    successions: Sequence[Succession]


class PostChanges:
    """`new` are the scanned posts, and `count` their number. `deleted` holds the ids of all deleted posts."""

    def __init__(
        self,
        warehouse: Warehouse,
        new: DataFrame,
        count: int,
        withdrawals: Withdrawals,
        deleted: DataFrame | None,
        erased: Erased | None,
    ) -> None:
        self._warehouse, self._withdrawals = warehouse, withdrawals
        new = new.withColumns(erased.redactions()) if erased else new
        stored = warehouse.read(POSTS)
        self._copies = warehouse.read(POST_COPIES)
        self._rewrites_copies = warehouse.exists(POST_COPIES) and (any(withdrawals) or deleted is not None)
        withdrawn = renamed = None
        if any(withdrawals) and warehouse.exists(POSTS):
            marked = self._marked(stored, new)
            withdrawn = checkpoint(marked.where("withdrawn").select("post_id"))
            renamed, stored = (
                POSTS.conform(marked.where(rows)) for rows in ("renamed AND NOT withdrawn", "NOT withdrawn")
            )
            new = new.unionByName(self._promote_copies(new, withdrawn))
            count = new.count()

        is_erased = erased.named_in(POSTS.column_names) if erased else F.lit(False)
        rivals = stored if warehouse.exists(POSTS) else None
        exceptions = checkpoint(deduplicate.duplicate_resolution(new, rivals, deleted, is_erased))
        self.by_split = {row.split: row for row in deduplicate.tally(exceptions).collect()}  # None: the stored posts
        self.deleted = sum(row.deleted for row in self.by_split.values())
        of_stored, displaced = self.by_split.pop(None, None), exceptions.where("split IS NULL")
        dropped = sum(row.dropped for row in self.by_split.values())

        self._spares = []
        if any(row.spare for row in self.by_split.values()):
            self._spares.append(new.join(exceptions.where("spare"), deduplicate.ROW_KEYS, "semi"))
        if of_stored and of_stored.spare:
            self._spares.append(stored.join(displaced.where("spare"), "post_id", "semi"))
        if deleted is not None:
            self._copies = self._copies.join(deleted, "post_id", "anti")
        self.by_split.pop(_FROM_COPIES, None)

        self.added = POSTS.conform(
            new.join(exceptions.where("dropped"), deduplicate.ROW_KEYS, "anti") if dropped else new
        )
        self._adds, removed = count > dropped, [] if withdrawn is None else [withdrawn]
        if of_stored:
            removed.append(displaced.select("post_id"))
            stored = stored.join(displaced, "post_id", "anti")
        self.posts = stored.unionByName(self.added)  # what the table will hold
        self.withdrawn = 0 if withdrawn is None else withdrawn.join(self.added, "post_id", "anti").count()
        self._rewritten = self.added
        if renamed is not None and withdrawals.renames:
            removed.append(renamed.select("post_id"))
            self._rewritten = self.added.unionByName(renamed.join(displaced, "post_id", "anti"))
        self._removed = checkpoint(union(removed).distinct()) if removed else None

    @property
    def only_adds(self) -> bool:
        return self._removed is None

    def write(self) -> None:
        """The copies go first, since they are computed from the posts as they were."""
        warehouse, spares = self._warehouse, [POSTS.conform(rows) for rows in self._spares]
        if self._rewrites_copies:
            warehouse.overwrite(POST_COPIES, union([POSTS.conform(self._copies), *spares]))
        elif spares:
            warehouse.append(POST_COPIES, union(spares))
        if self._removed is not None:
            warehouse.changing(POSTS).upsert(checkpoint(self._rewritten), self._removed, "post_id")
        elif self._adds:
            warehouse.append(POSTS, self.added)

    def _marked(self, rows: DataFrame, new: DataFrame) -> DataFrame:
        """The rows under their sources' new names, with the flags `renamed` and `withdrawn`."""
        renames, superseded, successions = self._withdrawals
        rows = rows.join(
            lookup(rows.sparkSession, source=list(renames), new_source=list(renames.values())), "source", "left"
        )
        rows = rows.withColumns(
            {"renamed": F.col("new_source").isNotNull(), "source": F.coalesce("new_source", "source")}
        )
        rows = rows.join(lookup(rows.sparkSession, source=superseded, superseded=superseded), "source", "left")
        withdrawn = F.col("superseded").isNotNull()
        if successions:
            rows = rows.join(self._taken_over(rows, new), ["source", "post_id"], "left")
            withdrawn |= F.col("taken_over").isNotNull()
        return rows.withColumn("withdrawn", withdrawn)

    def _taken_over(self, rows: DataFrame, new: DataFrame) -> DataFrame:
        """(source, post_id, taken_over) for the rows that their reading's successor also has."""

        def as_earlier(successions: Sequence[Succession]) -> DataFrame:
            pairs = lookup(
                rows.sparkSession,
                source=[one.later for one in successions],
                earlier=[one.earlier for one in successions],
            )
            return new.join(pairs, "source").withColumn("source", F.col("earlier"))

        found = as_earlier(self._withdrawals.successions).select("source", "post_id")
        if shifted := [one for one in self._withdrawals.successions if one.other_zone]:
            times = as_earlier(shifted).select("source", "user_id", "text", F.unix_seconds("created_at").alias("then"))
            twins = rows.where(F.col("post_id").startswith("hash:")).join(times, ["source", "user_id", "text"])
            twins = twins.where(F.abs(F.unix_seconds("created_at") - F.col("then")) <= _LARGEST_ZONE_SHIFT)
            found = found.unionByName(twins.select("source", "post_id"))
        return found.distinct().withColumn("taken_over", F.lit(True))

    def _promote_copies(self, new: DataFrame, withdrawn: DataFrame) -> DataFrame:
        """Take the copies of withdrawn posts out of `post_copies`, and return them as new rows."""
        copies = POSTS.conform(self._marked(self._copies, new).where("NOT withdrawn"))
        self._copies = copies.join(withdrawn, "post_id", "anti")
        position = F.row_number().over(Window.partitionBy("post_id").orderBy("source")).cast("long")
        promoted = copies.join(withdrawn, "post_id", "semi")
        return checkpoint(promoted.withColumns({"split": F.lit(_FROM_COPIES), "position": position}))


def stored_counts(warehouse: Warehouse, table: Table, sources: Sequence[str]) -> Counter[str]:
    """How many rows each of these readings has in `posts` or `post_copies`."""
    rows = warehouse.read(table).where(F.col("source").isin(list(sources))).groupBy("source").count()
    return Counter({row[0]: row[1] for row in rows.collect()} if sources else {})
