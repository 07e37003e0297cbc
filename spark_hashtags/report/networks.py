"""The largest topics, communities and coordinated groups, each with a picture of part of its network."""

from datetime import datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.networks import tables
from spark_hashtags.networks.coordination import LEVEL
from spark_hashtags.report import groups
from spark_hashtags.report.layout import picture
from spark_hashtags.report.stored import Record, Stored, first_few, grouped, records
from spark_hashtags.warehouse.tables.ingest import USERS

_TOPICS, _TOPIC_HASHTAGS, _TOPIC_WEEKS = 30, 12, 520
_PICTURED_CLUSTERS, _PICTURED_USERS = 8, 280
_GROUPS, _ACCOUNTS, _PAIRS = 10, 25, 5


def section(stored: Stored, cutoff: datetime | None) -> Record | None:
    """`cutoff` is that of the newest run of `networks`, whose tables may be empty."""
    if not cutoff:
        return None
    return {
        "topics": _topics(stored, cutoff),
        "communities": _communities(stored, cutoff),
        "coordination": _coordination(stored, cutoff),
    }


def _edges(rows: DataFrame, nodes: list[Record]) -> list[tuple]:
    """The rows (one, other, weight) that have both ends among the nodes."""
    ids, (one, other, _) = [node["id"] for node in nodes], rows.columns
    return [tuple(row) for row in rows.where(F.col(one).isin(ids) & F.col(other).isin(ids)).collect()] if ids else []


def _with_names(stored: Stored, rows: DataFrame) -> DataFrame:
    names = stored.whole(USERS).select("user_id", "user_name")
    return rows.join(names, "user_id", "left").withColumn("name", F.coalesce("user_name", "user_id")).drop("user_name")


def _topics(stored: Stored, cutoff: datetime) -> Record:
    every = stored.at(tables.TOPICS, cutoff)
    rows = every.where(F.col("topic") <= _TOPICS)
    leading = first_few(rows.select("topic", "hashtag", "users"), _TOPIC_HASHTAGS, "topic", F.desc("users"), "hashtag")
    hashtags = grouped(records(leading), "topic")
    weeks = stored.at(tables.TOPIC_WEEKS, cutoff).where(F.col("topic") <= _TOPICS).select("topic", "week", "posts")
    posts = dict(map(tuple, weeks.groupBy("topic").agg(F.sum("posts")).collect()))
    series = grouped(records(first_few(weeks, _TOPIC_WEEKS, "topic", F.desc("week"))), "topic")
    largest: list[Record] = [
        {"topic": topic, "size": size, "posts": posts.get(topic, 0), "hashtags": hashtags[topic]}
        | {"weeks": [[row["week"], row["posts"]] for row in reversed(series.get(topic, []))]}
        for topic, size in rows.groupBy("topic").count().orderBy("topic").collect()
    ]
    nodes = [
        {"id": row["hashtag"], "name": f"#{row['hashtag']}", "cluster": topic["topic"], "size": row["users"]}
        for topic in largest[:_PICTURED_CLUSTERS]
        for row in topic["hashtags"]
    ]
    edges = _edges(stored.at(tables.HASHTAG_EDGES, cutoff).select("hashtag", "other_hashtag", "users"), nodes)
    return {"count": every.select("topic").distinct().count(), "largest": largest, "picture": picture(nodes, edges)}


def _communities(stored: Stored, cutoff: datetime) -> Record:
    members = stored.at(tables.COMMUNITIES, cutoff).select("user_id", "community")
    sizes = records(members.groupBy("community").agg(F.count("*").alias("users")).orderBy("community"))
    shown = [row["community"] for row in sizes[: groups.MOST_GROUPS]]
    hashtags = groups.distinctive(stored.at(tables.COMMUNITY_HASHTAGS, cutoff), "community", shown)
    edges = stored.at(tables.USER_EDGES, cutoff).select("user_id", "other_id", "similarity")
    degrees = edges.select(F.explode(F.array("user_id", "other_id")).alias("user_id")).groupBy("user_id").count()
    pictured = members.where(F.col("community").isin(shown[:_PICTURED_CLUSTERS])).join(degrees, "user_id")
    each = _PICTURED_USERS // max(1, len(shown[:_PICTURED_CLUSTERS]))
    central = first_few(_with_names(stored, pictured), each, "community", F.desc("count"), "user_id")
    nodes = records(central.select("user_id", "name", "community", "count").toDF("id", "name", "cluster", "size"))
    return {
        "count": len(sizes),
        "users": sum(row["users"] for row in sizes),
        "largest": [row | {"hashtags": hashtags.get(row["community"], [])} for row in sizes[: len(shown)]],
        "picture": picture(nodes, _edges(edges, nodes)),
    }


def _coordination(stored: Stored, cutoff: datetime) -> Record:
    pairs = stored.at(tables.COORDINATION, cutoff)
    findings = pairs.where(F.col("q_value") <= LEVEL)
    ends = findings.select("account_group", F.explode(F.array("user_id", "other_id")).alias("user_id"), "events")
    accounts = ends.groupBy("account_group", "user_id").agg(F.sum("events").alias("events"))
    totals = accounts.agg(F.count_distinct("account_group").alias("groups"), F.count("*").alias("accounts"))
    found = records(totals)[0] | {"pairs": pairs.count(), "largest": [], "picture": picture([], [])}
    if not found["groups"]:
        return found
    accounts, findings = (rows.where(F.col("account_group") <= _GROUPS) for rows in (accounts, findings))
    busiest = first_few(_with_names(stored, accounts), _ACCOUNTS, "account_group", F.desc("events"), "user_id")
    nodes = records(busiest.select("user_id", "name", "account_group", "events").toDF("id", "name", "cluster", "size"))
    order = (F.desc("events"), F.col("user_id"), F.col("other_id"), F.col("kind"))
    strongest = first_few(findings.drop("as_of", "run_id"), _PAIRS, "account_group", *order)
    examples = stored.posts.select("post_id", "created_at", "text").join(F.broadcast(strongest), "post_id")
    by_group = grouped(records(examples.orderBy(*order)), "account_group")
    sizes = accounts.groupBy("account_group").count().orderBy("account_group").collect()
    nodes_shown = [node for node in nodes if node["cluster"] <= _PICTURED_CLUSTERS]
    return found | {
        "largest": [
            {"group": number, "size": size, "pairs": by_group.get(number, [])}
            | {"accounts": [node["id"] for node in nodes if node["cluster"] == number]}
            for number, size in sizes
        ],
        "picture": picture(nodes_shown, _edges(findings.select("user_id", "other_id", "events"), nodes_shown)),
    }


def users_named(found: Record | None) -> set[str]:
    if not found:
        return set()
    largest = found["coordination"]["largest"]
    pairs = [pair[end] for group in largest for pair in group["pairs"] for end in ("user_id", "other_id")]
    return {*pairs, *(user for group in largest for user in group["accounts"])}
