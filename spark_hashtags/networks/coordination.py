"""Pairs of accounts that act together more often than chance explains, and the groups that they form."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from scipy.sparse.csgraph import connected_components

from spark_hashtags.common.columns import key
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.networks import significance
from spark_hashtags.networks.actions import actions_of
from spark_hashtags.networks.clustering import by_size
from spark_hashtags.networks.coactions import (
    KINDS,
    AccountCounts,
    AccountPairs,
    Actions,
    Coactions,
    Columns,
    NearMisses,
    account_pairs,
    added_up,
    joined,
    latest_events,
    pair_keys,
    take,
)
from spark_hashtags.networks.tables import COORDINATION_POSTS
from spark_hashtags.runtime.blocks import Blocks, scatter
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.python_rows import map_batches
from spark_hashtags.runtime.scratch import Shared, checkpoint

LEVEL = 0.05
MOST_PAIRS = 1_000_000  # with more, those that met once are not stored; and only so many are grouped
ENOUGH_ACTIONS = 6  # of one kind. Of planted pairs that share so many items, five in six are found
_PAIRS_WITH_POSTS = 100_000
_EVENTS = "kind int, second long, post long, other_post long"
_ACCOUNTS = pa.schema({"kind": pa.int32(), **dict.fromkeys(("user", "actions", "meetings"), pa.int64())})
_POSTS_A_BLOCK, _COACTIONS_A_BLOCK = 1_000_000, 3_000_000
_PAIRS = "kind int, user long, other long, events long, by_chance double, timing int, post long, other_post long"


class PairCounts(NamedTuple):
    pairs: Blocks[AccountPairs]
    coactions: Blocks[Coactions]  # with all of a pair's in one block
    activity: Blocks[pa.Table]  # (kind, user, actions), with all of an account's in one block
    crowded: int  # actions whose close partners were not all counted


def count_pairs(actions: Sequence[DataFrame], posts: int, window: int) -> PairCounts:
    """Join the actions with themselves on the item, and add up by pair. Raises TooLittleDataError for coarse times."""
    cores = parallelism(actions[0].sparkSession)
    count = min(cores * -(-posts // (cores * _POSTS_A_BLOCK)), posts // 10_000 + 1)
    first, *others = (scatter(frame, count, lambda rows: rows["item"].to_numpy() % count) for frame in actions)
    tables = first.map(lambda *parts: pa.concat_tables(parts), *others)

    def prepare(rows: pa.Table) -> tuple[tuple[Actions, AccountCounts], tuple]:
        found, seconds = Actions(rows, window), rows["second"].to_numpy()
        activity = added_up([AccountCounts(rows["kind"].to_numpy(), rows["user"].to_numpy(), np.ones(len(rows), int))])
        clock = seconds[:1], np.gcd.reduce(np.diff(seconds))
        return (found, activity), (found.lags(), int(found.partners.sum()), found.crowded, *clock)

    blocks, reports = tables.advance(prepare)
    lags, sizes, crowded, firsts, steps = zip(*reports, strict=True)
    tables.release()
    if (step := int(np.gcd.reduce([*steps, *np.diff(np.concatenate(firsts))]))) > window:
        raise TooLittleDataError(
            f"The posts' times are all multiples of {step:,} s apart, so none can be told to be within {window:,} s. "
            f"Give --within {step}s or more."
        )
    all_lags, receivers = np.sum(lags, axis=0), max(count, -(-sum(sizes) // _COACTIONS_A_BLOCK))
    nothing = (
        Coactions(*(np.zeros(0, kind) for kind in ("i1", "i8", "i8", "i8", "i2", "i8", "i8"))),
        NearMisses(*(np.zeros(0, kind) for kind in ("i8", "i4", "i2"))),
    )

    def send(block: tuple[Actions, AccountCounts]) -> Iterator[tuple[int, tuple[Coactions, NearMisses]]]:
        for close, misses in block[0].coactions(all_lags):
            parts = _dealt(close, close.pair, receivers), _dealt(misses, misses.pair, receivers)
            yield from enumerate(zip(*parts, strict=True))

    def gather(parts: list[tuple[Coactions, NearMisses]]) -> tuple[Coactions, NearMisses]:
        close, misses = zip(nothing, *parts, strict=True)
        return joined(close), joined(misses)

    received = blocks.map(send).shuffle(receivers).map(gather)
    pairs = received.map(lambda found: account_pairs(found[0], found[1], window))
    activity = _summed(blocks.map(itemgetter(1)), count, "actions")
    blocks.release()
    return PairCounts(pairs, received.map(itemgetter(0)), activity, sum(crowded))


def _summed(counts: Blocks[AccountCounts], receivers: int, name: str) -> Blocks[pa.Table]:
    """Rows (kind, user, `name`), each account's in one of so many blocks."""
    dealt = counts.map(lambda found: enumerate(_dealt(found, found.user, receivers))).shuffle(receivers)
    return dealt.map(lambda parts: pa.table(list(added_up(parts)), ["kind", "user", name]))


def _dealt(found: Columns, keys: np.ndarray, receivers: int) -> list[Columns]:
    """Each receiver's rows. All rows of one key go to the same one."""
    receiver: np.ndarray = ((keys >> 32) % receivers).astype(np.uint16)
    found = take(found, np.argsort(receiver, kind="stable"))
    bounds: list[int] = [0, *np.cumsum(np.bincount(receiver, minlength=receivers)).tolist()]
    return [take(found, slice(start, end)) for start, end in pairwise(bounds)]


class Coordination(NamedTuple):
    """The rows of the three tables, and two counts for warnings."""

    rows: DataFrame
    posts: DataFrame
    tests: DataFrame
    pairs: int  # that were ever close
    crowded: int


def find_coordination(posts: DataFrame, post_count: int, window: int) -> Coordination:
    counted = count_pairs(actions_of(posts), post_count, window)
    blocks, reports = counted.pairs.advance(_summarise)
    reached, reachable = np.sum(list(reports), axis=0)
    users, total = _meetings(blocks.map(itemgetter(1)), counted.activity), int(reached.sum())
    # Nearly all pairs met once. They would fill the scratch folder, so if they are wanted they are found again.
    kept = blocks.map(itemgetter(0)) if total > MOST_PAIRS else counted.pairs.map(_met).map(_test_timing)
    pairs = kept.to_frame(lambda batch: [batch], _PAIRS)
    tested, by_activity = _test_activity(pairs, users)
    by_timing = significance.q_values(reached, significance.at_or_above(reachable))

    def looked_up(name: str, values: np.ndarray) -> DataFrame:
        levels = pa.table({name: np.arange(len(values), dtype=np.int32), f"q_{name}": values})
        return F.broadcast(posts.sparkSession.createDataFrame(levels))

    tested = tested.join(looked_up("timing", by_timing), "timing").join(looked_up("activity", by_activity), "activity")
    tested = tested.withColumn("q_value", F.greatest("q_timing", "q_activity"))
    strongest = tested.where(F.col("q_value") <= LEVEL).orderBy("q_value", "kind", "user", "other").limit(MOST_PAIRS)
    findings = strongest.select("kind", "user", "other").toArrow()
    events = _events(counted.coactions, findings.slice(0, _PAIRS_WITH_POSTS), posts, window)
    return Coordination(_grouped(tested, findings, posts), events, _tests(users, tested), total, counted.crowded)


def _met(pairs: AccountPairs) -> AccountPairs:
    return AccountPairs._make(column[pairs.events > 0] for column in pairs)


def _summarise(pairs: AccountPairs) -> tuple[tuple[pa.RecordBatch, AccountCounts], np.ndarray]:
    """Return the pairs that met again, and each account's events; and how many reached each level, and could have."""
    met = _met(pairs)
    tested, best = _test_timing(met), significance.timing_level(pairs.occasions, pairs.occasions, pairs.by_chance)
    events = added_up([AccountCounts(met.kind, end, met.events) for end in (met.user, met.other)])
    counts = np.array([significance.count_levels(tested["timing"].to_numpy()), significance.count_levels(best)])
    return (tested.filter(pa.array(met.events > 1)), events), counts


def _test_timing(met: AccountPairs) -> pa.RecordBatch:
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
    return pa.record_batch(columns, [field.split()[0] for field in _PAIRS.split(", ")])


def _meetings(events: Blocks[AccountCounts], activity: Blocks[pa.Table]) -> DataFrame:
    """(kind, user, actions, meetings) for every account that acted; `meetings` are its events with anyone."""

    def rows(actions: pa.Table, met: pa.Table) -> list[pa.RecordBatch]:
        both = actions.join(met, ["kind", "user"], join_type="left outer", use_threads=False)
        return both.select(_ACCOUNTS.names).cast(_ACCOUNTS).to_batches()

    found = activity.map(rows, _summed(events, activity.count, "meetings"))
    users = checkpoint(found.to_frame(iter, from_arrow_schema(_ACCOUNTS).simpleString()))
    found.release()
    return users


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
    with_counts = pairs.join(met, ["kind", "user"]).join(others, ["kind", "other"])
    tested = checkpoint(map_batches(with_counts, test, f"{_PAIRS}, expected double, activity int"))
    by_level = np.zeros(significance.LEVELS, int)
    for level, count in tested.groupBy("activity").count().collect():
        by_level[level] = count
    return tested, significance.q_values(by_level, sum(row[2] * (row[2] - 1) / 2 for row in totals))


def _grouped(tested: DataFrame, findings: pa.Table, posts: DataFrame) -> DataFrame:
    """The rows of `coordination`."""
    keys, groups = account_groups(findings["user"].to_numpy(), findings["other"].to_numpy())
    group = F.lit(None).cast("int")
    if len(keys):
        numbers = posts.sparkSession.createDataFrame(pa.table({"user": keys, "number": groups}))
        tested = tested.join(F.broadcast(numbers), "user", "left")
        group = F.when(F.col("q_value") <= LEVEL, F.col("number"))
    return _named(tested, posts, "events", "expected", "q_value", group.alias("account_group"))


def _events(coactions: Blocks[Coactions], findings: pa.Table, posts: DataFrame, window: int) -> DataFrame:
    """The rows of `coordination_posts`."""
    if not len(findings):
        return COORDINATION_POSTS.rows(posts.sparkSession, []).drop("as_of", "run_id")
    wanted = Shared(pair_keys(*(findings[name].to_numpy() for name in ("kind", "user", "other"))))

    def batches(found: Coactions) -> list[pa.RecordBatch]:
        kept = latest_events(found, wanted.value, window)
        columns = [kept.kind.astype(np.int32), kept.second, kept.post, kept.other_post]
        return [pa.record_batch(columns, ["kind", "second", "post", "other_post"])]

    return _named(coactions.to_frame(batches, _EVENTS), posts, F.timestamp_seconds("second").alias("met_at"))


def _tests(users: DataFrame, tested: DataFrame) -> DataFrame:
    """The rows of `coordination_tests`."""
    testable = F.count_if(F.col("actions") >= ENOUGH_ACTIONS)
    accounts = users.groupBy("kind").agg(F.count("*").alias("accounts"), testable.alias("testable_accounts"))
    undecided = F.count_if((F.col("q_timing") <= LEVEL) & (F.col("q_activity") > LEVEL))
    pairs = tested.groupBy("kind").agg(undecided.alias("undecided_pairs"))
    return accounts.join(pairs, "kind", "left").fillna(0).withColumn("kind", _kind_name())


def _kind_name() -> Column:
    return F.get(F.array(*map(F.lit, KINDS)), F.col("kind"))


def _named(pairs: DataFrame, posts: DataFrame, *columns: Column | str) -> DataFrame:
    """Turn the keys `post` and `other_post` into the ids of posts and their authors, with the lower author first."""
    ids = posts.select(key("post_id").alias("post"), F.struct("user_id", "post_id").alias("one"))
    rows = pairs.join(ids, "post").join(ids.toDF("other_post", "two"), "other_post")
    in_order = F.col("one.user_id") < F.col("two.user_id")
    first, second = (F.when(in_order, F.col(a)).otherwise(F.col(b)) for a, b in (("one", "two"), ("two", "one")))
    return rows.select(
        _kind_name().alias("kind"),
        first["user_id"].alias("user_id"),
        second["user_id"].alias("other_id"),
        *columns,
        first["post_id"].alias("post_id"),
        second["post_id"].alias("other_post_id"),
    )


def account_groups(users: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the accounts of these pairs, and each one's connected component, numbered from 1 by size."""
    keys, ends = np.unique(np.concatenate([users, others]), return_inverse=True)
    graph = sp.csr_array((np.ones(len(users)), np.split(ends, 2)), (len(keys),) * 2)
    return keys, by_size(connected_components(graph, directed=False)[1], np.ones(len(keys)))
