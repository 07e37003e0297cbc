"""Weekly influence and passivity. A usual week converges in one task, and a huge one over the engine's joins."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import UNIT, key
from spark_hashtags.common.frames import union
from spark_hashtags.common.weeks import week_at, week_number, week_of_day
from spark_hashtags.dimensions import influence
from spark_hashtags.dimensions.facts import FACTS, Fact, as_facts, fact_rows, fixed
from spark_hashtags.runtime.blocks import scatter
from spark_hashtags.runtime.placement import balance
from spark_hashtags.runtime.pool import python_parallelism
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.census import Census

ONE_TASK_ROWS = 10_000_000  # a week's posts and reposts together
_BLOCK_ROWS = 2_000_000
_SCALE = 2**32  # scores average 1, and are summed as whole numbers of 1 / _SCALE so that order cannot matter
_TOLERANCE = 1e-9  # of the mean change in a round
_SCORES = {Fact.INFLUENCE: "influence", Fact.PASSIVITY: "passivity"}


def influence_facts(interactions: DataFrame, user_parts: DataFrame, census: Census, first_week: int) -> list[DataFrame]:
    reposts = interactions.where("passed_on").select(
        week_at(F.col("created_at")).alias("week"),
        F.col("user_id").alias("user"),
        F.col("other_id").alias("other"),
        "post",
    )
    authors = user_parts.select(week_number(F.col("week")).alias("week"), key("user_id").alias("user"), "posts")
    sizes: Counter[int] = Counter()
    for day, counts in census.days.items():
        sizes[week_of_day(day)] += counts.posts + counts.reposts
    huge = [week for week, size in sizes.items() if size > ONE_TASK_ROWS and week >= first_week]
    usual = {week: size for week, size in sorted(sizes.items()) if size <= ONE_TASK_ROWS and week >= first_week}
    is_huge = F.col("week").isin(huge) if huge else F.lit(False)
    facts = [_by_join(reposts.where(is_huge), authors.where(is_huge))] if huge else []
    if usual:
        is_usual = (F.col("week") >= first_week) & ~is_huge
        facts.append(_in_tasks(reposts.where(is_usual), authors.where(is_usual), usual))
    return facts


def _in_tasks(reposts: DataFrame, authors: DataFrame, sizes: dict[int, int]) -> DataFrame:
    """`sizes` has the rows of each week, in the weeks' order."""
    count = max(python_parallelism(reposts.sparkSession), sum(sizes.values()) // _BLOCK_ROWS)
    weeks, block = np.array(list(sizes)), np.array(balance(list(sizes.values()), count))
    tables = [
        scatter(rows, count, lambda part: block[weeks.searchsorted(part["week"].to_numpy())])
        for rows in (reposts, authors)
    ]

    def converge(reposts: pa.Table, authors: pa.Table) -> Iterator[pa.RecordBatch]:
        by_week = authors.to_pandas().groupby("week")
        for week, own in reposts.to_pandas().groupby("week"):
            scores = influence.week_scores(own, by_week.get_group(week)).assign(week=week)
            scores[["influence", "passivity"]] = fixed(scores[["influence", "passivity"]].to_numpy())
            yield from as_facts(scores, _SCORES)

    return tables[0].map(converge, tables[1]).to_frame(iter, FACTS)


def _arcs(reposts: DataFrame, authors: DataFrame) -> DataFrame:
    """(week, other, user, accepted, rejected): the two matrices of `influence.iterate`, where `other` is the source."""
    arcs = reposts.groupBy("week", "other", "user").agg(F.count("*").alias("reposted"))
    known = F.when(F.col("post") != influence.UNKNOWN_POST, F.col("post"))
    seen = reposts.groupBy("week", "other").agg(F.count_distinct(known).alias("seen"))
    own = authors.withColumnRenamed("user", "other")
    arcs = arcs.join(seen, ["week", "other"]).join(own, ["week", "other"], "left")
    of_source, of_reposter = Window.partitionBy("week", "other"), Window.partitionBy("week", "user")
    posts = F.greatest("seen", F.coalesce("posts", F.lit(0)), F.max("reposted").over(of_source))
    arcs = arcs.withColumn("share", F.col("reposted") / posts)
    share = F.col("share")
    accepted = _ratio(_whole(share), F.sum(_whole(share)).over(of_reposter))
    rejected = _ratio(_whole(1 - share), F.sum(_whole(1 - share)).over(of_source))
    return arcs.select("week", "other", "user", accepted.alias("accepted"), rejected.alias("rejected"))


def _by_join(reposts: DataFrame, authors: DataFrame) -> DataFrame:
    arcs = checkpoint(_arcs(reposts, authors))
    accounts = union(arcs.select("week", F.col(side).alias("account")) for side in ("user", "other")).distinct()
    sizes = checkpoint(accounts.groupBy("week").agg(F.count("*").alias("accounts")))

    def product(scores: DataFrame, weight: str, origin: str, target: str) -> DataFrame:
        """One of the matrices times the scores, scaled to average 1."""
        terms = arcs.join(scores.withColumnRenamed("account", origin), ["week", origin])
        sums = terms.groupBy("week", F.col(target).alias("account")).agg(
            F.sum(_whole(F.col(weight) * F.col("score"))).alias("sum")
        )
        sums = checkpoint(sums)
        totals = F.broadcast(sums.groupBy("week").agg(F.sum("sum").alias("total")).join(sizes, "week"))
        score = _ratio(F.col("sum"), F.col("total")) * F.col("accounts")
        return sums.join(totals, "week").select("week", "account", score.alias("score"))

    scores = passivity = accounts.withColumn("score", F.lit(1.0))
    for _ in range(influence.MAX_ROUNDS):
        passivity = product(scores, "rejected", "other", "user")
        scores, before = product(passivity, "accepted", "user", "other"), scores.withColumnRenamed("score", "before")
        change = F.avg(F.abs(F.col("score") - F.col("before")))
        if (scores.join(before, ["week", "account"]).agg(change).collect()[0][0] or 0) < _TOLERANCE:
            break
    value, user = F.rint(F.col("score") * UNIT).alias("value"), F.col("account").alias("user")
    return union(
        fact_rows(rows.select(user, "week", value), {fact: "value"})
        for fact, rows in zip(_SCORES, (scores, passivity), strict=True)
    )


def _whole(values: Column) -> Column:
    return F.rint(values * _SCALE).cast("long")


def _ratio(top: Column, bottom: Column) -> Column:
    return top / F.greatest(bottom, F.lit(1))
