"""Give models the data as of one cutoff. They see nothing else, so no later post can leak into them."""

import math
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.notes import Note
from spark_hashtags.common.weeks import before
from spark_hashtags.data.adoptions import adoptions
from spark_hashtags.recommend.routing import scatter_by_key
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.sources import Sources
from spark_hashtags.recommend.users import Users, Vocabulary
from spark_hashtags.runtime.blocks import Blocks, replicate
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.scratch import Shared, checkpoint

T = TypeVar("T")
BLOCK_USERS, BLOCK_USES, BLOCK_EDGES = 25_000, 1_000_000, 1_000_000
MAX_OUT_DEGREE = 5_000  # followees of one user; X's own limit for an ordinary account


class Snapshot:
    """The posts before a cutoff, as blocks of users and a vocabulary, with a cache for what models share."""

    def __init__(
        self,
        sources: Sources,
        as_of: datetime,
        settings: ModelSettings,
        models: Sequence[str],
        *,
        sample: int | None = None,
        blocks: int | None = None,
    ) -> None:
        """`models` names those to be fitted. With `sample`, all users train but only about so many get lists."""
        self.sources, self.as_of, self.settings, self.models = sources, as_of, settings, tuple(models)
        self.spark = sources.posts.sparkSession
        self.posts = before(sources.posts, as_of)
        self._sample, self._blocks = sample, blocks
        self._cache: dict[Hashable, Any] = {}
        self.recall: dict[tuple[str, str], float] = {}  # of each approximate neighbour search
        self.notes: list[Note] = []

    def cached(self, name: Hashable, make: Callable[[], T]) -> T:
        """Return the value of this name, and make it on first use. Several models may need the same one."""
        if name not in self._cache:
            self._cache[name] = make()
        return self._cache[name]

    def note(self, code: str, **values: object) -> None:
        """Record a caution for the user, once. `findings.WORDING` has the codes."""
        if (new := Note(code=code, values=values)) not in self.notes:
            self.notes.append(new)

    def in_every_block(self, value: T) -> Blocks[T]:
        """Broadcast a value to every block of users."""
        return replicate(self.spark, value, self.blocks)

    def age(self, time: str) -> Column:
        """Convert a timestamp column to days before the cutoff."""
        return (F.unix_micros(F.lit(self.as_of)) - F.unix_micros(time)) / 86_400e6

    def with_item_index(self, rows: DataFrame, how: str = "inner") -> DataFrame:
        """Add the column `item`, which is the index of each row's hashtag in the vocabulary."""
        return rows.join(F.broadcast(self._items), "hashtag", how)

    @cached_property
    def edges(self) -> Blocks[pa.Table]:
        """Each block's follow edges, as rows (key, other, age): the follower, the followee and the edge's age."""
        graph = checkpoint(self.sources.graph(self.as_of))
        edges, undated = graph.agg(F.count("*"), F.count_if("listed")).collect()[0]
        if undated:
            self.note("undated_follows")
        elif not edges:
            self.note("no_graph")
        rows = graph.select(
            key("follower_id").alias("key"), key("followee_id").alias("other"), self.age("since").alias("age")
        )
        return scatter_by_key(self._capped(rows) if edges > MAX_OUT_DEGREE else rows, self.blocks)

    def _capped(self, edges: DataFrame) -> DataFrame:
        """A fixed sample of the followees of anyone who has too many, since a block fetches each one's hashtags."""
        degrees = edges.groupBy("key").count().where(F.col("count") > MAX_OUT_DEGREE)
        if not (avid := [row.key for row in degrees.collect()]):
            return edges
        self.note("sampled_followees", users=len(avid), limit=MAX_OUT_DEGREE)
        is_avid, draw = F.col("key").isin(avid), F.row_number().over(Window.partitionBy("key").orderBy("other"))
        sampled = edges.where(is_avid).withColumn("draw", draw).where(F.col("draw") <= MAX_OUT_DEGREE)
        return edges.where(~is_avid).unionByName(sampled.drop("draw"))

    @cached_property
    def _core(self) -> DataFrame:
        return self.sources.core(self.as_of)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        # Sums of whole numbers are the same in any order.
        rating = F.sum(F.rint(F.col("rating") * 2**30).cast("long")) / 2**30
        core = self._core.groupBy("hashtag").agg(
            F.count("*").alias("users"), F.sum("uses").alias("uses"), rating.alias("ratings")
        )
        seen = (
            adoptions(self.posts).groupBy("hashtag").agg(F.max("created_at").alias("last"), F.count("*").alias("posts"))
        )
        rows = seen.join(core, "hashtag", "left").fillna(0)
        if self._sizes.uses > self.settings.max_hashtags:
            rows = rows.orderBy(F.desc("users"), F.desc("last"), "hashtag").limit(self.settings.max_hashtags)
        table = (
            rows.drop("last")
            .toArrow()
            .sort_by([("users", "descending"), ("posts", "descending"), ("hashtag", "ascending")])
        )
        users, uses, ratings = (table[name].to_numpy() for name in ("users", "uses", "ratings"))
        in_core = self._core.select("user_id").distinct().count()
        return Vocabulary(
            table["hashtag"].combine_chunks(), int(np.count_nonzero(users)), users, uses, ratings, in_core
        )

    @cached_property
    def names(self) -> Shared[pa.Array]:
        return Shared(self.vocabulary.names)

    @cached_property
    def _items(self) -> DataFrame:
        names = self.vocabulary.names
        return self.spark.createDataFrame(pa.table({"hashtag": names, "item": np.arange(len(names), dtype=np.int32)}))

    @cached_property
    def _authors(self) -> DataFrame:
        # Weeks are bits of whole numbers, which Spark aggregates by hash; for sets it would sort the posts.
        week = (self.sources.weeks - F.ceil(self.age("created_at") / 7)).cast("int")
        bit = F.call_function("shiftleft", F.lit(1).cast("long"), F.pmod(week, F.lit(64)))
        words = range(math.ceil(self.sources.weeks / 64))
        by_language = self.posts.groupBy("user_id", "language").agg(
            *(
                F.bit_or(F.when(F.shiftright(week, 6) == word, bit).otherwise(F.lit(0).cast("long"))).alias(
                    f"weeks_{word}"
                )
                for word in words
            ),
            F.sum(F.size("hashtags")).alias("uses"),
            F.count("language").alias("posts"),
        )
        # Counts of one width sort as text does, so the greatest label ends in the commonest language.
        label = F.concat(F.lpad(F.col("posts").cast("string"), 12, "0"), "language")
        authors = by_language.groupBy("user_id").agg(
            F.array(*(F.bit_or(f"weeks_{word}") for word in words)).alias("weeks"),
            F.sum("uses").alias("uses"),
            F.coalesce(F.substring(F.max(label), 13, 8), F.lit("")).alias("language"),
        )
        return checkpoint(authors.withColumn("key", key("user_id")))

    @cached_property
    def _sizes(self) -> Any:
        return self._authors.agg(
            F.count("*").alias("users"), F.coalesce(F.sum("uses"), F.lit(0)).alias("uses")
        ).collect()[0]

    @property
    def authors(self) -> DataFrame:
        """Every author before the cutoff, as rows (key, user_id)."""
        return self._authors.select("key", "user_id")

    @property
    def user_count(self) -> int:
        return self._sizes.users

    @property
    def share(self) -> float:
        """The share of the users who are served, that is, who get lists."""
        return min(1.0, self._sample / self.user_count) if self._sample else 1.0

    @cached_property
    def blocks(self) -> int:
        """The number of blocks of users."""
        cores, needed = (
            parallelism(self.spark),
            max(self.user_count / BLOCK_USERS, self._sizes.uses / BLOCK_USES, self.sources.listed_edges / BLOCK_EDGES),
        )
        return self._blocks or min(cores * math.ceil(needed / cores), math.ceil(self.user_count / 100))

    @cached_property
    def users(self) -> Blocks[Users]:
        uses = self.with_item_index(adoptions(self.posts)).select(
            key("user_id").alias("key"), "item", self.age("created_at").alias("age")
        )
        core = self.with_item_index(self._core).select(key("user_id").alias("key"), "item", "rating")
        authors, uses_blocks, core_blocks = (
            scatter_by_key(rows, self.blocks) for rows in (self._authors.drop("uses"), uses, core)
        )
        build = partial(Users.of, hashtags=len(self.vocabulary), weeks=self.sources.weeks, share=self.share)
        return authors.map(build, uses_blocks, core_blocks).checkpoint(release=True)

    def total(self, part: Callable[[Users], np.ndarray]) -> np.ndarray:
        """Sum an array over all blocks."""
        return self.users.map(part).reduce(np.add)
