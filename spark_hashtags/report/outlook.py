"""The coming week's largest hashtags, and those likeliest to rise."""

from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record

_ROWS = 10
_WEEK = "SELECT * EXCLUDE (as_of, run_id, weeks_ahead) FROM latest_outlook WHERE weeks_ahead = 1"
LARGEST = f"{_WEEK} ORDER BY median_users DESC, expected_users DESC, hashtag"
RISERS = f"{_WEEK} ORDER BY rise_probability DESC, hashtag"


def section(stored: Stored) -> Record:
    return {
        "largest": stored.rows(f"{LARGEST} LIMIT {_ROWS}"),
        "risers": stored.rows(f"{RISERS} LIMIT {_ROWS}"),
        "hashtags": stored.value(f"SELECT count(*) FROM ({_WEEK})"),
    }
