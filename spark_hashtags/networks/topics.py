"""Clusters of hashtags that are used together."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.weeks import week_at, week_date
from spark_hashtags.networks.clustering import leiden
from spark_hashtags.runtime.engines import shuffled_first

FEWEST_USERS = 2  # of an edge, so that one account's habit makes no topic
MAX_EDGES = 200_000
_MOST_IN_A_POST = 10  # a longer list says little of what goes together, and its pairs grow as the square
_RESOLUTION = 3.0
_NAMED = 3


class Topics(NamedTuple):
    hashtags: pd.DataFrame  # hashtag, topic, topic_name, users
    edges: pd.DataFrame  # hashtag, other_hashtag, users


def find_topics(posts: DataFrame, hashtag_users: DataFrame, seed: int) -> Topics:
    """`hashtag_users` has a row (hashtag, user_id) for each pair."""
    tagged = posts.where(F.size("hashtags").between(2, _MOST_IN_A_POST))
    pairs = tagged.select(key("user_id").alias("user"), "hashtags", F.explode("hashtags").alias("hashtag"))
    pairs = pairs.select("user", "hashtag", F.explode("hashtags").alias("other_hashtag"))
    pairs = pairs.where("hashtag < other_hashtag").distinct().groupBy("hashtag", "other_hashtag").count()
    strongest = pairs.where(F.col("count") >= FEWEST_USERS).orderBy(F.desc("count"), "hashtag", "other_hashtag")
    edges = strongest.limit(MAX_EDGES).withColumnRenamed("count", "users").toArrow().to_pandas()
    counts = hashtag_users.groupBy("hashtag").agg(F.count("*").alias("users")).where(F.col("users") >= FEWEST_USERS)
    if len(edges):
        named = posts.sparkSession.createDataFrame(pd.DataFrame({"hashtag": np.unique(edges.iloc[:, :2])}))
        counts = counts.join(F.broadcast(named), "hashtag", "semi")
    return cluster_hashtags(counts.limit(2 * len(edges)).toArrow().to_pandas(), edges, seed)


def cluster_hashtags(hashtags: pd.DataFrame, edges: pd.DataFrame, seed: int) -> Topics:
    """An edge weighs its users over the geometric mean of its ends', so that a ubiquitous hashtag binds nothing."""
    hashtags = hashtags.sort_values(["users", "hashtag"], ascending=[False, True], ignore_index=True)
    users, index = hashtags.users.to_numpy(), pd.Index(hashtags.hashtag)
    one, other = index.get_indexer(edges.hashtag), index.get_indexer(edges.other_hashtag)
    weights = edges.users.to_numpy() / np.sqrt(users[one] * users[other])
    # Modularity at a high resolution would split a graph of only a few hashtags into single ones.
    resolution = float(np.clip(len(users) / 100, 1, _RESOLUTION))
    hashtags["topic"] = leiden(sp.csr_array((weights, (one, other)), (len(users),) * 2), users, resolution, seed)
    names = {topic: " ".join(f"#{tag}" for tag in own[:_NAMED]) for topic, own in hashtags.groupby("topic").hashtag}
    return Topics(hashtags.assign(topic_name=hashtags.topic.map(names)), edges)


def topic_weeks(posts: DataFrame, topics: DataFrame) -> DataFrame:
    """The rows of `topic_weeks`. A post counts once for each topic that it has a hashtag of."""
    week = week_at(F.col("created_at")).alias("week")
    uses = posts.select(
        key("post_id").alias("post"), key("user_id").alias("user"), week, F.explode("hashtags").alias("hashtag")
    )
    uses = uses.join(F.broadcast(topics.select("hashtag", "topic")), "hashtag").drop("hashtag")
    by_user = shuffled_first(uses, "topic", "week", "user").distinct().groupBy("topic", "week", "user").count()
    weeks = by_user.groupBy("topic", "week").agg(F.sum("count").alias("posts"), F.count("*").alias("users"))
    names = topics.select("topic", "topic_name").distinct()
    return weeks.join(F.broadcast(names), "topic").withColumn("week", week_date(F.col("week")))
