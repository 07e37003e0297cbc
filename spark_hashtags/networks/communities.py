"""Clusters of users, by the hashtags that they post and the accounts that they interact with.

Both are a user's "traits". The users with the most are clustered on the driver, and each of the others joins the
cluster whose mean traits are nearest.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.sparse import capped, largest_positive, unit_rows
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.networks.clustering import leiden
from spark_hashtags.runtime.scratch import checkpoint

FEWEST_USERS, CLUSTERED_USERS = 10, 10_000
_TRAITS_A_USER, _NEIGHBOURS, _ROWS_AT_ONCE = 300, 15, 500
_RESOLUTION = 0.5
_COMMUNITIES_A_TRAIT, _UNIT = 3, 10**6


class Communities(NamedTuple):
    members: DataFrame  # user_id, community, clustered
    edges: DataFrame  # user_id, other_id, similarity


class UserClusters(NamedTuple):
    community: np.ndarray  # (users,): from 1, and 0 for a user who is like no other
    graph: sp.csr_array  # (users, users): each edge once
    centres: sp.csr_array  # (traits, communities + 1): what a trait adds to a user's likeness to each


def user_traits(hashtag_users: DataFrame, interactions: DataFrame, authors: DataFrame) -> DataFrame:
    """(user_id, trait, uses). Each user also has their own account, which links them to those who address them."""

    def traits(rows: DataFrame, kind: str, name: str) -> DataFrame:
        return rows.select("user_id", F.xxhash64(F.lit(kind), name).alias("trait"), "uses")

    addressed = interactions.groupBy("user_id", "other_id").agg(F.count("*").alias("uses"))
    own = authors.withColumn("uses", F.lit(1).cast("long"))
    return (
        traits(hashtag_users, "#", "hashtag")
        .union(traits(addressed, "@", "other_id"))
        .union(traits(own, "@", "user_id"))
    )


def find_communities(traits: DataFrame, seed: int) -> Communities:
    """Raises TooLittleDataError if too few users have anything in common."""
    spark, traits = traits.sparkSession, checkpoint(traits)
    holders = traits.groupBy("trait").agg(F.count("*").alias("holders")).where("holders > 1")
    traits = checkpoint(traits.join(holders, "trait"))
    leaders = traits.groupBy("user_id").count().orderBy(F.desc("count"), key("user_id")).limit(CLUSTERED_USERS)
    ids = leaders.select("user_id").toArrow().sort_by("user_id")["user_id"].combine_chunks()
    if len(ids) < FEWEST_USERS:
        raise TooLittleDataError(
            f"Communities need {FEWEST_USERS} users who share a hashtag or an account, and there are {len(ids)}."
        )
    numbered = F.broadcast(spark.createDataFrame(pa.table({"user_id": ids, "row": np.arange(len(ids))})))
    rank = F.row_number().over(Window.partitionBy("row").orderBy(F.desc("uses"), F.desc("holders"), "trait"))
    held = traits.join(numbered, "user_id").withColumn("rank", rank).where(F.col("rank") <= _TRAITS_A_USER)
    rows = held.select("row", "trait", "uses").toArrow()
    names, column = np.unique(rows["trait"].to_numpy(), return_inverse=True)
    uses = sp.csr_array((rows["uses"].to_numpy(), (rows["row"].to_numpy(), column)), (len(ids), len(names)))
    community, graph, centres = cluster_users(uses, seed)
    if not graph.nnz:
        raise TooLittleDataError("Communities need users who are alike, and the most active have nothing in common.")

    def frame(**columns: object) -> DataFrame:
        return spark.createDataFrame(pa.table(columns))

    core = frame(user_id=ids, community=community).where("community > 0")
    centre, edge = centres.tocoo(), graph.tocoo()
    weights = frame(
        trait=names[centre.row],
        community=centre.col.astype(np.int32),
        weight=np.rint(_UNIT * centre.data).astype(np.int64),
    )
    members = core.withColumn("clustered", F.lit(True))
    if len(ids) == CLUSTERED_USERS:
        members = members.unionByName(_nearest(traits.join(numbered, "user_id", "anti"), weights))
    return Communities(
        checkpoint(members), frame(user_id=ids.take(edge.row), other_id=ids.take(edge.col), similarity=edge.data)
    )


def _nearest(traits: DataFrame, weights: DataFrame) -> DataFrame:
    # Whole numbers, so that the order of a sum cannot break a tie.
    likeness = F.sum(F.rint(F.log1p("uses") * F.col("weight")).cast("long")).alias("likeness")
    scored = traits.join(weights, "trait").groupBy("user_id", "community").agg(likeness)
    best = F.row_number().over(Window.partitionBy("user_id").orderBy(F.desc("likeness"), "community"))
    return (
        scored.withColumn("rank", best)
        .where("rank = 1")
        .select("user_id", "community", F.lit(False).alias("clustered"))
    )


def cluster_users(uses: sp.csr_array, seed: int) -> UserClusters:
    """Link each user to the nearest by the cosine of TF-IDF vectors, and cluster. `uses` has shape (users, traits)."""
    size, holders = uses.shape[0], np.bincount(uses.indices, minlength=uses.shape[1])
    idf = sp.diags_array(np.log((size + 1) / np.maximum(holders, 1)) * (holders > 1))
    vectors = unit_rows(sp.csr_array(uses.log1p() @ idf))
    others, parts = sp.csr_array(vectors.T), []
    for start in range(0, size, _ROWS_AT_ONCE):
        similarity = (vectors[start : start + _ROWS_AT_ONCE] @ others).toarray()
        np.fill_diagonal(similarity[:, start:], 0)
        parts.append(
            largest_positive(similarity, min(_NEIGHBOURS, max(2, size // 4)), digits=6).as_matrix(similarity.shape)
        )
    nearest = sp.vstack(parts, format="csr")
    graph = sp.csr_array(sp.triu(nearest.maximum(nearest.T)))
    community = leiden(graph, np.ones(size), _RESOLUTION, seed)
    members = sp.csr_array((1.0 * (community > 0), (community, np.arange(size))))
    centres = sp.csr_array((unit_rows(sp.csr_array(members @ vectors)) @ idf).T)
    return UserClusters(community, graph, capped(centres, _COMMUNITIES_A_TRAIT))
