"""Pairs of accounts that act together more often than chance explains, and the groups that they form."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from scipy.sparse.csgraph import connected_components

from spark_hashtags.common.columns import key
from spark_hashtags.common.frames import union
from spark_hashtags.data.graph import reposted
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.networks import significance
from spark_hashtags.networks.clustering import by_size
from spark_hashtags.networks.coactions import KINDS, NO_ITEM, AccountPairs, Actions, Coactions, account_pairs
from spark_hashtags.runtime.blocks import Blocks, scatter
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.scratch import checkpoint

LEVEL = 0.05
MOST_PAIRS = 1_000_000  # with more, those that met once are not stored; and only so many are grouped
_POSTS_A_BLOCK, _COACTIONS_A_BLOCK = 1_000_000, 3_000_000
_SPACE = r"\s\x{85}\p{Z}"  # the same in Java and in Rust
_IGNORED = f"@[^{_SPACE}]*|[{_SPACE}]+"
_PAIRS = "kind int, user long, other long, events long, by_chance double, timing int, post long, other_post long"


def actions_of(posts: DataFrame, kinds: Collection[str] = KINDS) -> DataFrame:
    """(kind, item, second, user, post) as numbers. A text is compared without its case, spaces and @names."""

    def rows(source: DataFrame, kind: str, item: Column) -> DataFrame:
        code = F.lit(KINDS.index(kind))
        named = source.select(item.alias("item"), "second", "user", "post")
        # Sail cannot filter by the result of a lambda, so `Actions` drops the empty ones.
        hashed = F.when(F.col("item") != "", F.xxhash64(code, "item")).otherwise(F.lit(NO_ITEM).cast("long"))
        return named.select(code.cast("tinyint").alias("kind"), hashed.alias("item"), "second", "user", "post")

    posts = posts.withColumns({"second": F.unix_seconds("created_at"), "user": key("user_id"), "post": key("post_id")})
    is_repost = F.coalesce("is_repost", F.lit(False))
    own = posts.where(~is_repost)
    uses = own.select(F.explode("hashtags").alias("hashtag"), "user", F.struct("second", "post").alias("use"))
    first_uses = uses.groupBy("hashtag", "user").agg(F.min("use").alias("use")).select("hashtag", "user", "use.*")
    sources = {
        "repost": (posts.where(is_repost), F.coalesce(reposted()["post_id"], F.col("text"))),
        "text": (own, F.regexp_replace(F.lower("text"), _IGNORED, "")),
        "link": (own, F.explode("links")),
        "hashtag": (first_uses, F.col("hashtag")),
        # Twitter gives each copy of a link its own short form, so pasted texts with links all differ.
        "caption": (
            own.where(F.col("text").contains("://t.co/")),
            F.regexp_replace(F.lower("text"), rf"https?://t\.co/[a-z0-9]*|{_IGNORED}", ""),
        ),
    }
    return union(rows(sources[kind][0], kind, sources[kind][1]) for kind in kinds)


class PairCounts(NamedTuple):
    pairs: Blocks[AccountPairs]
    activity: DataFrame  # (kind, user, actions)
    crowded: int  # actions whose close partners were not all counted


def count_pairs(actions: DataFrame, posts: int, window: int) -> PairCounts:
    """Join the actions with themselves on the item, and add up by pair. Raises TooLittleDataError for coarse times."""
    cores = parallelism(actions.sparkSession)
    count = min(cores * -(-posts // (cores * _POSTS_A_BLOCK)), posts // 10_000 + 1)
    tables = scatter(actions, count, lambda rows: rows["item"].to_numpy() % count)

    def prepare(rows: pa.Table) -> tuple[tuple[Actions, pa.Table], tuple]:
        found, seconds = Actions(rows, window), rows["second"].to_numpy()
        activity = rows.group_by(["kind", "user"], use_threads=False).aggregate([([], "count_all")])
        clock = seconds[:1], np.gcd.reduce(np.diff(seconds))
        return (found, activity), (found.lags(), int(found.partners.sum()), found.crowded, *clock)

    blocks, reports = tables.advance(prepare)
    lags, sizes, crowded, firsts, steps = zip(*reports, strict=True)
    if (step := int(np.gcd.reduce([*steps, *np.diff(np.concatenate(firsts))]))) > window:
        raise TooLittleDataError(
            f"The posts' times are all multiples of {step:,} s apart, so none can be told to be within {window:,} s. "
            f"Give --within {step}s or more."
        )
    all_lags, receivers = np.sum(lags, axis=0), max(count, -(-sum(sizes) // _COACTIONS_A_BLOCK))
    nothing = Coactions(*(np.zeros(0, kind) for kind in ("i1", "i8", "i8", "i8", "?", "i2", "i8", "i8")))

    def send(block: tuple[Actions, pa.Table]) -> Iterator[tuple[int, Coactions]]:
        for found in block[0].coactions(all_lags):
            receiver = ((found.user ^ found.other) % receivers).astype(np.uint16)
            order = np.argsort(receiver, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(receiver[order])) + 1) if len(order) else ():
                yield int(receiver[rows[0]]), found.take(rows)

    received = blocks.map(send).shuffle(receivers)
    pairs = received.map(lambda parts: account_pairs(Coactions.joined([nothing, *parts]), window))
    parts = blocks.to_frame(lambda block: block[1].to_batches(), "kind tinyint, user long, count_all long")
    return PairCounts(pairs, parts.groupBy("kind", "user").agg(F.sum("count_all").alias("actions")), sum(crowded))


class Coordination(NamedTuple):
    rows: DataFrame  # of the table
    pairs: int  # that were ever close
    crowded: int


def find_coordination(posts: DataFrame, post_count: int, window: int) -> Coordination:
    counted = count_pairs(actions_of(posts), post_count, window)
    blocks, reports = counted.pairs.advance(_test_timing)
    reached, reachable = np.sum(list(reports), axis=0)
    pairs = blocks.to_frame(lambda batch: [batch], _PAIRS)
    users = _meetings(pairs, counted.activity)
    if (total := int(reached.sum())) > MOST_PAIRS:
        pairs = pairs.where("events > 1")
    tested, by_activity = _test_activity(pairs, users)
    by_timing = significance.q_values(reached, significance.at_or_above(reachable))

    def looked_up(name: str, values: np.ndarray) -> DataFrame:
        levels = pa.table({name: np.arange(len(values), dtype=np.int32), f"q_{name}": values})
        return F.broadcast(posts.sparkSession.createDataFrame(levels))

    tested = tested.join(looked_up("timing", by_timing), "timing").join(looked_up("activity", by_activity), "activity")
    tested = tested.withColumn("q_value", F.greatest("q_timing", "q_activity"))
    return Coordination(_named(tested, posts), total, counted.crowded)


def _test_timing(pairs: AccountPairs) -> tuple[pa.RecordBatch, np.ndarray]:
    """Return the pairs that were ever close; and how many pairs reached each level, and could have."""
    best = significance.timing_level(pairs.occasions, pairs.occasions, pairs.by_chance)
    met = AccountPairs._make(column[pairs.events > 0] for column in pairs)
    levels = significance.timing_level(met.events, met.occasions, met.by_chance)
    columns = [
        met.kind.astype(np.int32),
        met.user,
        met.other,
        met.events,
        met.by_chance,
        levels,
        met.post,
        met.other_post,
    ]
    counts = np.array([significance.count_levels(levels), significance.count_levels(best)])
    return pa.record_batch(columns, [field.split()[0] for field in _PAIRS.split(", ")]), counts


def _meetings(pairs: DataFrame, activity: DataFrame) -> DataFrame:
    """(kind, user, actions, meetings) for every account that acted; `meetings` are its events with anyone."""
    ends = pairs.select("kind", F.explode(F.array("user", "other")).alias("user"), "events")
    meetings = ends.groupBy("kind", "user").agg(F.sum("events").alias("meetings"))
    return checkpoint(activity.withColumn("kind", F.col("kind").cast("int")).join(meetings, ["kind", "user"], "left"))


def _test_activity(pairs: DataFrame, users: DataFrame) -> tuple[DataFrame, np.ndarray]:
    """Add `expected` and the level `activity`, and return the q-value of each level too."""
    totals = users.groupBy("kind").agg(F.sum("actions"), F.count("meetings")).collect()
    actions = np.zeros(len(KINDS))
    actions[[row[0] for row in totals]] = [row[1] for row in totals]
    met = users.where("meetings IS NOT NULL")
    others = met.toDF("kind", "other", "other_actions", "other_meetings")
    counts = ("actions", "meetings", "other_actions", "other_meetings")

    def test(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            a, m, other_a, other_m = (batch[name].to_numpy() for name in counts)
            total = actions[batch["kind"].to_numpy()]
            # Each one's partners, drawn from all other accounts in proportion to their actions.
            expected = (m * other_a / (total - a) + other_m * a / (total - other_a)) / 2
            level = significance.activity_level(batch["events"].to_numpy(), expected, np.minimum(a, other_a))
            larger = np.maximum(expected, batch["by_chance"].to_numpy())
            yield (
                batch.select(pairs_columns)
                .append_column("expected", pa.array(larger))
                .append_column("activity", pa.array(level))
            )

    pairs_columns = pairs.columns
    joined = pairs.join(met, ["kind", "user"]).join(others, ["kind", "other"])
    tested = checkpoint(joined.mapInArrow(test, f"{_PAIRS}, expected double, activity int"))
    by_level = np.zeros(significance.LEVELS, int)
    for level, count in tested.groupBy("activity").count().collect():
        by_level[level] = count
    return tested, significance.q_values(by_level, sum(row[2] * (row[2] - 1) / 2 for row in totals))


def _named(tested: DataFrame, posts: DataFrame) -> DataFrame:
    """Turn keys into ids, with the lower id first, and number the groups."""
    spark = posts.sparkSession
    strongest = tested.where(F.col("q_value") <= LEVEL).orderBy("q_value", "user", "other").limit(MOST_PAIRS)
    ends = strongest.select("user", "other").toArrow()
    keys, groups = account_groups(ends["user"].to_numpy(), ends["other"].to_numpy())
    group = F.lit(None).cast("int")
    if len(keys):
        numbers = spark.createDataFrame(pa.table({"user": keys, "number": groups}))
        tested, group = (
            tested.join(F.broadcast(numbers), "user", "left"),
            F.when(F.col("q_value") <= LEVEL, F.col("number")),
        )
    ids = posts.select(key("post_id").alias("post"), F.struct("user_id", "post_id").alias("one"))
    rows = tested.join(ids, "post").join(ids.toDF("other_post", "two"), "other_post")
    in_order = F.col("one.user_id") < F.col("two.user_id")
    first, second = (F.when(in_order, F.col(a)).otherwise(F.col(b)) for a, b in (("one", "two"), ("two", "one")))
    return rows.select(
        F.get(F.array(*map(F.lit, KINDS)), F.col("kind")).alias("kind"),
        first["user_id"].alias("user_id"),
        second["user_id"].alias("other_id"),
        "events",
        "expected",
        "q_value",
        group.alias("account_group"),
        first["post_id"].alias("post_id"),
        second["post_id"].alias("other_post_id"),
    )


def account_groups(users: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the accounts of these pairs, and each one's connected component, numbered from 1 by size."""
    keys, ends = np.unique(np.concatenate([users, others]), return_inverse=True)
    graph = sp.csr_array((np.ones(len(users)), np.split(ends, 2)), (len(keys),) * 2)
    return keys, by_size(connected_components(graph, directed=False)[1], np.ones(len(keys)))
