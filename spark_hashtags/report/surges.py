"""The last 24 hours, and the surges."""

from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record, as_arrays

_BUSIEST, _ALERTS, _LATEST, _STAGED, _ACCOUNTS, _CURVE_POINTS = 8, 6, 10, 8, 12, 60
_SURGES = "SELECT * EXCLUDE (as_of, run_id) FROM latest_surges"
_DAY = "$as_of - INTERVAL 1 DAY"


def last_day(stored: Stored) -> Record:
    """Each hashtag's gravest alert, and the busiest hashtags beside the day before."""
    alerts = stored.rows(f"""
        SELECT hashtag, raised_at, kind, probability, users, reason, count(*) OVER () AS alerted FROM (
            FROM latest_alerts WHERE raised_at >= {_DAY} QUALIFY row_number() OVER (
                PARTITION BY hashtag ORDER BY kind = 'staged' DESC, kind = 'surge' DESC, raised_at DESC
            ) = 1
        ) ORDER BY kind = 'staged' DESC, raised_at DESC, hashtag LIMIT {_ALERTS}""")
    busiest = stored.rows(f"""
        SELECT hashtag,
            count(DISTINCT user_id) FILTER (created_at >= $as_of - INTERVAL 1 HOUR) AS hour_users,
            count(DISTINCT user_id) FILTER (created_at >= {_DAY}) AS day_users,
            count(DISTINCT user_id) FILTER (created_at < {_DAY}) AS earlier_users
        FROM (
            SELECT unnest(hashtags) AS hashtag, user_id, created_at FROM posts
            WHERE created_at >= $as_of - INTERVAL 2 DAY
        ) GROUP BY hashtag HAVING day_users >= 2 ORDER BY day_users DESC, hashtag LIMIT {_BUSIEST}""")
    forecasts = stored.rows("""
        SELECT hashtag, coalesce(median_posters, round(posters)) AS posters, low, high FROM latest_forecast_reach
        WHERE as_of = $as_of AND horizon_end = as_of + INTERVAL 1 DAY ORDER BY bin_seconds DESC""")
    ahead = {row["hashtag"]: row for row in forecasts}
    return {
        "posts": stored.value(f"SELECT count(*) FROM posts WHERE created_at >= {_DAY}"),
        "alerts": alerts,
        "busiest": [ahead.get(row["hashtag"], {}) | row for row in busiest],
    }


def section(stored: Stored) -> Record:
    counts = stored.rows("SELECT count(*) AS count, count(*) FILTER (staged) AS staged_count FROM latest_surges")[0]
    weeks = stored.rows("""
        SELECT date_trunc('week', raised_at) AS week, count(*) AS surges, count(*) FILTER (staged) AS staged
        FROM latest_surges GROUP BY 1 ORDER BY 1""")
    latest = stored.rows(f"""
        SELECT hashtag, started_at, raised_at, ended_at, users, posts, usual_users, staged FROM latest_surges
        ORDER BY raised_at DESC, hashtag LIMIT {_LATEST}""")
    staged = stored.rows(f"{_SURGES} WHERE staged ORDER BY posts DESC, raised_at, hashtag LIMIT {_STAGED}")
    quotes = stored.quotes([post for surge in staged for post in surge["example_posts"]])
    for surge in staged:
        surge["examples"] = [quotes[post] for post in surge.pop("example_posts") if post in quotes]
        surge |= _users_of(stored, surge)
    return counts | {"weeks": as_arrays(weeks), "latest": latest, "staged": staged}


def _users_of(stored: Stored, surge: Record) -> Record:
    """Its busiest accounts, and how many had begun by some times."""
    users = "FROM latest_surge_users WHERE hashtag = $tag AND floor(epoch(raised_at)) = $raised"
    key = {"tag": surge["hashtag"], "raised": surge["raised_at"]}
    curve = f"""
        SELECT max(first_at) AS begun_at, max(place) AS users FROM (
            SELECT first_at, row_number() OVER (ORDER BY first_at) AS place,
                ntile({_CURVE_POINTS}) OVER (ORDER BY first_at) AS part {users}
        ) GROUP BY part"""
    return {
        "accounts": stored.column(f"SELECT user_id {users} ORDER BY posts DESC, user_id LIMIT {_ACCOUNTS}", **key),
        "curve": as_arrays(stored.rows(f"SELECT begun_at, max(users) FROM ({curve}) GROUP BY 1 ORDER BY 1", **key)),
    }
