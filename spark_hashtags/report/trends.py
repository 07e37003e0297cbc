"""The top of each recent week."""

from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record, grouped
from spark_hashtags.trends.influence import ENOUGH_POWER, LEVEL
from spark_hashtags.trends.trending import SPIKE

_WEEKS = 156
_RANKS = 15
INFLUENCE_TESTS = """
    SELECT * EXCLUDE (as_of, run_id) FROM latest_influence_tests WHERE q_value IS NOT NULL
    ORDER BY p_value, shuffled_exposure - exposure, hashtag"""


def section(stored: Stored) -> Record:
    rows = stored.rows(f"""
        SELECT * EXCLUDE (as_of, run_id, rank) FROM latest_trending WHERE rank <= {_RANKS}
        QUALIFY dense_rank() OVER (ORDER BY week DESC) <= {_WEEKS} ORDER BY week DESC, rank""")
    counts = f"""
        SELECT count(*) AS tested, count(*) FILTER (q_value <= {LEVEL}) AS found,
            count(*) FILTER (p_value > {LEVEL} AND power >= {ENOUGH_POWER}) AS cleared
        FROM ({INFLUENCE_TESTS})"""
    return {
        "spike": SPIKE,
        "level": LEVEL,
        "enough_power": ENOUGH_POWER,
        "ranks": _RANKS,
        "all_weeks": stored.value("SELECT count(DISTINCT week) FROM latest_trending"),
        "weeks": [{"week": week, "rows": top} for week, top in grouped(rows, "week").items()],
        "influence": stored.rows(counts)[0] | {"strongest": stored.rows(f"{INFLUENCE_TESTS} LIMIT {_RANKS}")},
    }
