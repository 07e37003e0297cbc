"""What every hashtag's page has. In the file, the most used have one, and so has each that another page names."""

from collections.abc import Collection

import numpy as np

from spark_hashtags.report.stored import USES, Stored
from spark_hashtags.report.values import Record, as_arrays, grouped

MOST_USED, USUAL_MOST = 2_000, 5_000
_WEEKS_IN_ALL, _WEEKS_EACH = 400_000, 1_500
_DRIVERS, _DRIVERS_IN_FULL = 3, 5
_USES = f"(FROM {USES} WHERE hashtag IN $tags)"
POSTERS = f"""(
    SELECT hashtag, user_id, count(*) AS posts, count_if(is_repost) AS reposts,
        min((created_at, user_id, post_id, is_repost)) AS first
    FROM {_USES} GROUP BY ALL
)"""
_IS_DRIVER = f"rank <= if(hashtag IN $full, {_DRIVERS_IN_FULL}, {_DRIVERS})"
_LISTS = {
    "drivers": f"""
        SELECT hashtag, role, user_id, posts FROM (
            SELECT hashtag, 'poster' AS role, user_id, posts,
                row_number() OVER (PARTITION BY hashtag ORDER BY posts DESC, user_id) AS rank
            FROM {POSTERS}
            UNION ALL
            SELECT hashtag, role, user_id, posts, rank FROM latest_hashtag_drivers
            WHERE hashtag IN $tags AND role = 'reposted'
        ) WHERE {_IS_DRIVER} ORDER BY role, rank""",
    "topic": "SELECT hashtag, topic FROM latest_topics WHERE hashtag IN $tags",
    "outlook": "SELECT hashtag, median_users, low, high FROM latest_outlook WHERE hashtag IN $tags AND weeks_ahead = 1",
}
_TOTALS = f"""
    SELECT hashtag, min(first)[2] AS starter, min(first)[1] AS started_at, min(first)[4] AS is_repost,
        sum(posts) AS posts, count(*) AS users, sum(reposts) AS reposts,
        round(sum(posts) ** 2 / sum(posts ** 2), 1) AS effective_users
    FROM {POSTERS} GROUP BY hashtag ORDER BY hashtag"""


def section(stored: Stored, hashtags: Collection[str], full: Collection[str]) -> Record:
    """The hashtags of `full` have a full page too. Rows are arrays, since field names would be half of the file."""
    most_weeks = min(_WEEKS_EACH, _WEEKS_IN_ALL // max(1, len(hashtags)))
    query = f"""
        SELECT hashtag, list([week, users] ORDER BY week) AS weeks FROM (
            SELECT hashtag, week_of(created_at) AS week, count(DISTINCT user_id) AS users FROM {_USES} GROUP BY ALL
        ) GROUP BY hashtag"""
    weeks = {row["hashtag"]: row["weeks"] for row in stored.arrow(query, tags=hashtags).to_pylist()}
    parts = {name: grouped(stored.rows(query, tags=hashtags, full=full), "hashtag") for name, query in _LISTS.items()}
    pages = [
        {
            "hashtag": hashtag,
            "weeks": np.ravel(weeks[hashtag][-most_weeks:]).tolist(),
            "first": [values[:3]],
            "totals": [values[3:]],
            **{name: as_arrays(part[hashtag]) for name, part in parts.items() if hashtag in part},
        }
        for hashtag, *values in as_arrays(stored.rows(_TOTALS, tags=hashtags))
    ]
    return {"pages": pages, "most_weeks": most_weeks}


def users_named(pages: list[Record]) -> set[str]:
    return {page["first"][0][0] for page in pages} | {row[1] for page in pages for row in page["drivers"]}
