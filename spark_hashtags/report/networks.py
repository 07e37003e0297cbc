"""The largest topics, communities and coordinated groups, each with a picture of part of its network."""

from spark_hashtags.networks.coordination import LEVEL
from spark_hashtags.networks.findings import CoordinationScope
from spark_hashtags.report import groups
from spark_hashtags.report.layout import picture
from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record, as_arrays, grouped

_TOPICS, _TOPIC_HASHTAGS, _TOPIC_WEEKS = 30, 12, 520
_PICTURED_CLUSTERS, _PICTURED_USERS, _MEMBERS = 8, 280, 25
_GROUPS, _ACCOUNTS, _PAIRS = 10, 25, 5
FINDINGS = f"(SELECT * EXCLUDE (as_of, run_id) FROM latest_coordination WHERE q_value <= {LEVEL})"
STRONGEST_FIRST = "events DESC, user_id, other_id, kind"
ACCOUNTS = f"""(
    SELECT account_group, user_id, sum(events) AS events
    FROM (SELECT account_group, unnest([user_id, other_id]) AS user_id, events FROM {FINDINGS}) GROUP BY ALL
)"""
# Each community's users, with the number of others whom they are like.
MEMBERS = """(
    SELECT community, user_id, coalesce(degree, 0) AS degree FROM latest_communities LEFT JOIN (
        SELECT user_id, count(*) AS degree
        FROM (SELECT unnest([user_id, other_id]) AS user_id FROM latest_user_edges) GROUP BY user_id
    ) USING (user_id)
)"""


def section(stored: Stored) -> Record:
    return {"topics": _topics(stored), "communities": _communities(stored), "coordination": _coordination(stored)}


def _picture(stored: Stored, nodes: list[Record], one: str, other: str, weight: str, rows: str) -> Record:
    """The nodes, with those of the edges that have both ends among them."""
    query = f"SELECT {one}, {other}, {weight} FROM {rows} WHERE {one} IN $ids AND {other} IN $ids"
    edges = as_arrays(stored.rows(query, ids=[node["id"] for node in nodes]))
    return picture(nodes, [(start, end, size) for start, end, size in edges])


def _named(stored: Stored, nodes: list[Record]) -> list[Record]:
    names = stored.names([node["id"] for node in nodes])
    return [node | {"name": names.get(node["id"], node["id"])} for node in nodes]


def topics(stored: Stored, first: int, last: int) -> list[Record]:
    """The topics with these numbers."""
    among = f"topic BETWEEN {first:d} AND {last:d}"
    leading = stored.rows(f"""
        SELECT topic, hashtag, users FROM latest_topics WHERE {among}
        QUALIFY row_number() OVER (PARTITION BY topic ORDER BY users DESC, hashtag) <= {_TOPIC_HASHTAGS}
        ORDER BY users DESC, hashtag""")
    hashtags = grouped(leading, "topic")
    weeks = stored.rows(f"SELECT topic, week, posts FROM latest_topic_weeks WHERE {among} ORDER BY week")
    series = grouped(weeks, "topic")
    sizes = stored.rows(f"SELECT topic, count(*) AS size FROM latest_topics WHERE {among} GROUP BY 1 ORDER BY 1")
    return [
        row
        | {
            "posts": sum(week["posts"] for week in series.get(row["topic"], [])),
            "hashtags": hashtags[row["topic"]],
            "weeks": as_arrays(series.get(row["topic"], [])[-_TOPIC_WEEKS:]),
        }
        for row in sizes
    ]


def _topics(stored: Stored) -> Record:
    largest = topics(stored, 1, _TOPICS)
    nodes = [
        {"id": row["hashtag"], "name": f"#{row['hashtag']}", "cluster": topic["topic"], "size": row["users"]}
        for topic in largest[:_PICTURED_CLUSTERS]
        for row in topic["hashtags"]
    ]
    return {
        "count": stored.value("SELECT count(DISTINCT topic) FROM latest_topics"),
        "largest": largest,
        "picture": _picture(stored, nodes, "hashtag", "other_hashtag", "users", "latest_hashtag_edges"),
    }


def _communities(stored: Stored) -> Record:
    sizes = stored.rows("SELECT community, count(*) AS users FROM latest_communities GROUP BY 1 ORDER BY 1")
    shown = [row["community"] for row in sizes[: groups.MOST_GROUPS]]
    hashtags = groups.distinctive(stored, "community_hashtags", "community", shown)
    each = _PICTURED_USERS // max(1, len(shown[:_PICTURED_CLUSTERS]))
    typical = stored.rows(f"""
        SELECT user_id AS id, community AS cluster, degree AS size,
            row_number() OVER (PARTITION BY community ORDER BY degree DESC, user_id) AS place
        FROM {MEMBERS} WHERE community <= {max(shown, default=0)}
        QUALIFY place <= {max(each, _MEMBERS)} ORDER BY community, place""")
    pictured = (
        {name: row[name] for name in ("id", "cluster", "size")}
        for row in typical
        if row["cluster"] in shown[:_PICTURED_CLUSTERS] and row["size"] and row["place"] <= each
    )
    nodes = _named(stored, list(pictured))
    members = grouped(typical, "cluster")
    return {
        "count": len(sizes),
        "users": sum(row["users"] for row in sizes),
        "largest": [
            row
            | {
                "hashtags": hashtags.get(row["community"], []),
                "members": [member["id"] for member in members[row["community"]][:_MEMBERS]],
            }
            for row in sizes[: len(shown)]
        ],
        "picture": _picture(stored, nodes, "user_id", "other_id", "similarity", "latest_user_edges"),
    }


def coordinated(stored: Stored, first: int, last: int) -> list[Record]:
    """The groups of accounts with these numbers, each with its busiest accounts and its closest pairs."""
    among = f"account_group BETWEEN {first:d} AND {last:d}"
    busiest = stored.rows(f"""
        SELECT account_group, user_id, events, count(*) OVER (PARTITION BY account_group) AS size
        FROM {ACCOUNTS} WHERE {among}
        QUALIFY row_number() OVER (PARTITION BY account_group ORDER BY events DESC, user_id) <= {_ACCOUNTS}
        ORDER BY account_group, events DESC, user_id""")
    pairs = stored.rows(f"""
        SELECT * FROM (
            SELECT *, count(*) OVER (PARTITION BY account_group) AS findings FROM {FINDINGS} WHERE {among}
            QUALIFY row_number() OVER (PARTITION BY account_group ORDER BY {STRONGEST_FIRST}) <= {_PAIRS}
        ) LEFT JOIN (SELECT post_id, created_at FROM posts) USING (post_id) ORDER BY {STRONGEST_FIRST}""")
    quotes = stored.quotes([pair["post_id"] for pair in pairs if pair["created_at"] is not None])
    by_group = grouped((pair | {"text": quotes.get(pair["post_id"])} for pair in pairs), "account_group")
    return [
        {
            "group": number,
            "size": accounts[0]["size"],
            "pairs": by_group[number],
            "accounts": [account["user_id"] for account in accounts],
            "events": [account["events"] for account in accounts],
        }
        for number, accounts in grouped(busiest, "account_group").items()
    ]


def _coordination(stored: Stored) -> Record:
    totals = stored.rows(f"SELECT count(DISTINCT account_group) AS groups, count(*) AS accounts FROM {ACCOUNTS}")[0]
    largest = coordinated(stored, 1, _GROUPS) if totals["groups"] else []
    nodes = [
        {"id": account, "cluster": group["group"], "size": events}
        for group in largest[:_PICTURED_CLUSTERS]
        for account, events in zip(group["accounts"], group["events"], strict=True)
    ]
    return totals | {
        "pairs": stored.value("SELECT count(*) FROM latest_coordination"),
        "without_findings": _without_findings(stored),
        "largest": largest,
        "picture": _picture(stored, _named(stored, nodes), "user_id", "other_id", "events", FINDINGS),
    }


def _without_findings(stored: Stored) -> str:
    tests = stored.rows("SELECT * FROM latest_coordination_tests")
    if not tests and stored.value("SELECT count(*) FROM latest_coordination"):  # from before that table
        return "No pair was found. Run networks again to learn how many accounts could be tested."
    return CoordinationScope.of(tests).without_findings("together")


def users_named(found: Record | None) -> set[str]:
    if not found:
        return set()
    largest = found["coordination"]["largest"]
    pairs = [pair[end] for group in largest for pair in group["pairs"] for end in ("user_id", "other_id")]
    return {*pairs, *(user for group in largest for user in group["accounts"])}
