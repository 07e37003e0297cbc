"""What sets the largest groups apart, and what is trending in each."""

from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record, grouped

MOST_GROUPS, _HASHTAGS, _TRENDS = 12, 10, 5
# A run of format 4 named only the users of hashtags, in `spread`.
MEMBERS = """(
    SELECT user_id, user_group FROM latest_user_groups
    UNION ALL
    SELECT DISTINCT user_id, user_group FROM latest_spread
    WHERE user_group IS NOT NULL AND NOT EXISTS (FROM latest_user_groups)
)"""
SIZES = """
    SELECT user_group AS name, max(observed_users) AS users FROM latest_spread_weeks
    GROUP BY name ORDER BY users DESC, name NULLS FIRST"""


def sizes(stored: Stored) -> list[Record]:
    """The largest groups as (name, users). The users without one are the group None."""
    return stored.rows(f"{SIZES} LIMIT {MOST_GROUPS}")


def distinctive(stored: Stored, table: str, group: str, among: list) -> dict[object, list[Record]]:
    """The leading rows of `group_hashtags` or `community_hashtags`, by group."""
    query = f"""
        SELECT * EXCLUDE (as_of, run_id, rank) FROM latest_{table}
        WHERE {group}::VARCHAR IN $among AND rank <= {_HASHTAGS} ORDER BY rank"""
    return grouped(stored.rows(query, among=[str(one) for one in among]), group)


def section(stored: Stored, largest: list[Record]) -> list[Record]:
    names = [group["name"] for group in largest if group["name"] is not None]
    if not names:
        return []
    query = f"""
        SELECT * EXCLUDE (as_of, run_id) FROM latest_group_trending WHERE user_group IN $names AND rank <= {_TRENDS}
        WINDOW own AS (PARTITION BY user_group)
        QUALIFY week = coalesce(max(week) FILTER (NOT partial) OVER own, max(week) OVER own) ORDER BY rank"""
    trends = grouped(stored.rows(query, names=names), "user_group")
    hashtags = distinctive(stored, "group_hashtags", "user_group", names)
    return [
        group | {"hashtags": hashtags.get(group["name"], []), "trends": trends.get(group["name"], [])}
        for group in largest
        if group["name"] is not None
    ]
