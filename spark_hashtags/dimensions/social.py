"""What others' posts and the graph say of each user, as narrow rows of whole numbers: (user, week, fact, value)."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import UNIT, key
from spark_hashtags.common.weeks import DAY, week_at, week_number
from spark_hashtags.dataset.census import Census
from spark_hashtags.dataset.graph import follow_graph, handles, links
from spark_hashtags.dimensions.exposure import NEVER, first_exposure
from spark_hashtags.dimensions.grid import Fact
from spark_hashtags.dimensions.influence import UNKNOWN_POST, week_scores
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.post_days import PASSED_ON

MIN_REPOST_SHARE = 0.01  # below it, influence would describe a handful of accidents
BLOCK_ROWS = 2_000_000
_FACTS = "user bigint, week int, fact tinyint, value bigint"


class Social(NamedTuple):
    facts: DataFrame
    listed_edges: int
    inferred_edges: int
    has_reposts: bool
    leads_away: bool  # handles name the accounts followed, and none of them is known to be an author

    @property
    def edges(self) -> int:
        return self.listed_edges + self.inferred_edges


def social_facts(
    posts: DataFrame, follows: DataFrame, users: DataFrame, user_parts: DataFrame, census: Census, first_week: int
) -> Social:
    """`posts` and `user_parts` hold everything before the cutoff; facts are made from `first_week` on."""
    interactions = links(posts, handles(posts, users) if census.total("unresolved") else None).select(
        *(key(name).alias(name) for name in ("user_id", "other_id")),
        F.col("kind").isin(*PASSED_ON).alias("passed_on"),
        F.when(F.col("post_id").isNull(), F.lit(UNKNOWN_POST).cast("long")).otherwise(key("post_id")).alias("post"),
        "created_at",
    )
    interactions = checkpoint(interactions)
    graph = follow_graph(interactions, follows.select(*(key(n).alias(n) for n in ("follower_id", "followee_id"))))
    graph = checkpoint(graph)
    listed, inferred = graph.agg(F.count_if("listed"), F.count_if(~F.col("listed"))).collect()[0]

    facts = _edge_facts(graph).unionByName(_adoption_facts(posts, graph, listed + inferred, census, first_week))
    has_reposts = census.total("reposts", first_week) >= MIN_REPOST_SHARE * census.total("posts", first_week)
    if has_reposts:
        facts = facts.unionByName(_influence_facts(interactions, user_parts, first_week))
    to_authors = graph.join(user_parts.select(key("user_id").alias("followee_id")), "followee_id", "semi")
    leads_away = bool(census.total("unresolved") and listed + inferred) and to_authors.isEmpty()
    return Social(facts, listed, inferred, has_reposts, leads_away)


def _edge_facts(graph: DataFrame) -> DataFrame:
    def seen_from(user: str, fact: Fact, other: str) -> Column:
        return F.struct(
            F.col(user).alias("user"), F.lit(int(fact)).cast("tinyint").alias("fact"), F.col(other).alias("value")
        )

    ends = seen_from("follower_id", Fact.FOLLOWS, "followee_id"), seen_from("followee_id", Fact.FOLLOWED, "follower_id")
    return graph.select(week_at(F.col("since")).alias("week"), F.inline(F.array(*ends)))


def _as_facts(rows: pd.DataFrame, columns: dict[Fact, str]) -> pd.DataFrame:
    """A fact for each value that is not 0."""
    kinds = (
        pd.DataFrame({"user": rows["user"], "week": rows["week"], "fact": np.int8(fact), "value": rows[name]})
        for fact, name in columns.items()
    )
    return pd.concat(kind[kind["value"] != 0] for kind in kinds)


def _fixed(values: np.ndarray) -> np.ndarray:
    return np.rint(values * UNIT).astype(np.int64)


def _adoption_facts(posts: DataFrame, graph: DataFrame, edges: int, census: Census, first_week: int) -> DataFrame:
    """Variety and novelty. Block (i, j) holds the edges of follower bucket i and the uses of hashtag bucket j.

    Joining edges to their followees' hashtags instead would shuffle the product of the two.
    """
    cores = parallelism(posts.sparkSession)
    followers = max(1, math.ceil(edges / BLOCK_ROWS))
    hashtags = max(math.ceil(cores / followers), math.ceil(census.total("uses") / BLOCK_ROWS))

    def block(own: str, buckets: int, copies: int) -> tuple[Column, Column]:
        return F.pmod(own, F.lit(buckets)).cast("int"), F.explode(F.sequence(F.lit(0), F.lit(copies - 1)))

    tagged = posts.select(key("user_id").alias("user"), F.explode("hashtags").alias("hashtag"), "created_at")
    week = F.greatest(week_at(F.col("created_at")), F.lit(first_week - 1))  # earlier weeks need no telling apart
    uses = tagged.groupBy("user", key("hashtag").alias("hashtag"), week.alias("week")).agg(
        F.min(F.unix_seconds("created_at")).alias("time")
    )
    j, i = block("hashtag", hashtags, followers)
    uses = uses.select("*", i.alias("i"), j.alias("j"))
    i, j = block("follower_id", followers, hashtags)
    followed = graph.select(
        F.col("follower_id").alias("user"),
        F.col("followee_id").alias("other"),
        F.unix_seconds("since").alias("since"),
        *(i.alias("i"), j.alias("j")),
    )

    def weigh(place: tuple[int, int], uses: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
        uses = uses.sort_values("week", ignore_index=True)
        first = ~uses.duplicated(["user", "hashtag"]).to_numpy()
        own = ((uses["user"] % followers == place[0]) & (uses["week"] >= first_week)).to_numpy()
        exposure = np.full(len(uses), NEVER)
        exposure[first & own] = first_exposure(uses[first], edges, own[first])
        exposed = exposure != NEVER
        days = (uses["time"].to_numpy() - np.where(exposed, exposure, uses["time"])) / DAY
        terms = uses[["user", "week"]].assign(hashtags=1, exposed=exposed * 1, novelty=_fixed(exposed / (1 + days)))
        sums = terms[own].groupby(["user", "week"], as_index=False, sort=False).sum()
        return _as_facts(sums, {Fact.HASHTAGS: "hashtags", Fact.EXPOSED: "exposed", Fact.NOVELTY: "novelty"})

    blocks = [rows.repartition(4 * followers * hashtags, "i", "j").groupBy("i", "j") for rows in (uses, followed)]
    return blocks[0].cogroup(blocks[1]).applyInPandas(weigh, _FACTS)


def _influence_facts(interactions: DataFrame, user_parts: DataFrame, first_week: int) -> DataFrame:
    """The weeks are spread over the executors, and each converges inside one task."""
    reposts = interactions.where("passed_on").select(
        week_at(F.col("created_at")).alias("week"),
        F.col("user_id").alias("user"),
        F.col("other_id").alias("other"),
        "post",
    )
    authors = user_parts.select(week_number(F.col("week")).alias("week"), key("user_id").alias("user"), "posts")

    def converge(week: tuple[int], reposts: pd.DataFrame, authors: pd.DataFrame) -> pd.DataFrame:
        if reposts.empty:
            return pd.DataFrame()
        scores = week_scores(reposts, authors).assign(week=week[0])
        scores[["influence", "passivity"]] = _fixed(scores[["influence", "passivity"]].to_numpy())
        return _as_facts(scores, {Fact.INFLUENCE: "influence", Fact.PASSIVITY: "passivity"})

    weeks = [rows.where(F.col("week") >= first_week).groupBy("week") for rows in (reposts, authors)]
    return weeks[0].cogroup(weeks[1]).applyInPandas(converge, _FACTS)
