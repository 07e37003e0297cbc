"""Can this load be trusted? What was read, what was not, and who was observed when."""

from spark_hashtags.common.weeks import DAY, WEEK, start_of, week_of
from spark_hashtags.report.stored import USES, Stored
from spark_hashtags.report.values import Record, plain
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.post_days import Day

_MOST_BINS = 1_000
_LISTED, _MOST_FILES = 10, 200
_COUNTS = ("records", "posts", "duplicates", "notices", "rejects", "cut_posts")
_DEMO_FILE = r"/synthetic-[^/]*\.(jsonl\.gz|parquet)$"
_IS_ODD = "(status != 'read' OR rejects > 0 OR len(notes) > 0)"
# A report gets passed on, and its folders' names should not.
ODD_FILES = f"""
    SELECT split_part(source, '/', -1) AS name, status, rejects, array_to_string(notes, '; ') AS notes
    FROM source_files WHERE role = 'posts' AND {_IS_ODD} ORDER BY status = 'read', rejects DESC, source"""


def section(stored: Stored) -> Record:
    days = stored.rows("""
        SELECT period(created_at, 86400) AS day, count(*) AS posts, count_if(len(hashtags) > 0) AS tagged,
            min(created_at) AS first, max(created_at) AS last
        FROM posts GROUP BY day ORDER BY day""")
    weeks = Census(stored.as_of, {day["day"]: Day(day["posts"]) for day in days}).calendar().weeks
    first, last = days[0]["first"], days[-1]["last"]
    sources = "SELECT DISTINCT source FROM posts"
    return {
        "posts": sum(day["posts"] for day in days),
        "tagged": sum(day["tagged"] for day in days),
        "hashtags": stored.value(f"SELECT count(DISTINCT hashtag) FROM {USES}"),
        "synthetic": stored.value(f"SELECT count(*) > 0 FROM ({sources}) WHERE source SIMILAR TO '.*{_DEMO_FILE}'"),
        "first": first,
        "last": last,
        "partial": [
            plain({"week": start_of(week.number), "days": week.days, "reason": week.reason})
            for week in weeks[-_MOST_BINS:]
            if week.partial
        ],
        "later": stored.value("SELECT count(*) FROM all_posts WHERE created_at >= $as_of"),
        "later_than_today": stored.value(
            "SELECT count(*) FROM all_posts WHERE created_at > (SELECT max(started_at) + INTERVAL 1 DAY FROM runs)"
        ),
        "languages": stored.rows(
            f"SELECT language, count(*) AS count FROM posts GROUP BY 1 ORDER BY 2 DESC, 1 NULLS FIRST LIMIT {_LISTED}"
        ),
        "listed": _matched(stored, "SELECT user_id FROM users WHERE attributes IS NOT NULL"),
        "followed": _matched(stored, "SELECT DISTINCT unnest([follower_id, followee_id]) AS user_id FROM follows"),
        **_volume(stored, first, last),
        **_files(stored),
    }


def _volume(stored: Stored, first: int, last: int) -> Record:
    """Posts, active users and users observed so far, by hour, day or week."""
    step = 3_600 if last - first <= 14 * DAY else DAY if last - first <= 12 * WEEK else WEEK
    origin = int(start_of(week_of(stored.as_of)).timestamp())
    query = f"""
        WITH cells AS MATERIALIZED (
            SELECT user_id, floor((epoch(created_at) - {origin}) / {step})::BIGINT AS bin, count(*) AS posts
            FROM posts GROUP BY ALL
        ), starts AS (
            SELECT bin, count(*) AS new FROM (SELECT min(bin) AS bin FROM cells GROUP BY user_id) GROUP BY bin
        )
        SELECT bin, posts, users, coalesce(new, 0) AS new
        FROM (SELECT bin, sum(posts) AS posts, count(*) AS users FROM cells GROUP BY bin)
        LEFT JOIN starts USING (bin)"""
    counts = {row["bin"]: (row["posts"], row["users"], row["new"]) for row in stored.rows(query)}
    bins, observed = [], 0
    for at in range(min(counts), max(counts) + 1):
        posts, users, new = counts.get(at, (0, 0, 0))
        observed += new
        bins.append([origin + at * step, posts, users, observed])
    return {"users": observed, "step": step, "bins": bins[-_MOST_BINS:], "all_bins": len(bins)}


def _matched(stored: Stored, accounts: str) -> Record:
    """How many of a list's accounts have posted before the cutoff."""
    if not (count := stored.value(f"SELECT count(*) FROM ({accounts})")):
        return {"accounts": 0, "matched": 0}
    matched = stored.value(f"SELECT count(*) FROM ({accounts}) SEMI JOIN posts USING (user_id)")
    return {"accounts": count, "matched": matched}


def _files(stored: Stored) -> Record:
    files = "(FROM source_files WHERE role = 'posts')"
    sums = ", ".join(f"coalesce(sum({name}), 0) AS {name}" for name in _COUNTS)

    def commonest(name: str, rows: str) -> list[Record]:
        query = f"SELECT {name}, count(*) AS count FROM {rows} WHERE {name} != '' GROUP BY 1 ORDER BY 2 DESC, 1"
        return stored.rows(f"{query} LIMIT {_LISTED}")

    return {
        "read": stored.rows(f"SELECT count(*) AS files, count(*) FILTER {_IS_ODD} AS odd, {sums} FROM {files}")[0],
        "odd_files": stored.rows(f"{ODD_FILES} LIMIT {_MOST_FILES}"),
        "layouts": commonest("layout", f"(SELECT unnest(layouts) AS layout FROM {files})"),
        "formats": commonest("format", files),
        "notes": commonest("note", f"(SELECT unnest(notes) AS note FROM {files})"),
        "reject_reasons": commonest("reason", "rejects"),
    }
