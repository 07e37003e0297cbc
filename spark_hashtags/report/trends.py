"""The top of each recent week."""

from pyspark.sql import functions as F

from spark_hashtags.report.stored import Record, Stored, grouped, records
from spark_hashtags.trends.influence import LEVEL
from spark_hashtags.trends.tables import INFLUENCE_TESTS, TRENDING
from spark_hashtags.trends.trending import SPIKE

_WEEKS = 156
_RANKS = 15


def section(stored: Stored) -> Record:
    rows = stored.newest(TRENDING).where(F.col("rank") <= _RANKS).orderBy(F.desc("week"), "rank")
    rows = rows.drop("as_of", "run_id", "rank").limit(_WEEKS * _RANKS)
    weeks = list(grouped(records(rows), "week").items())[:_WEEKS]
    tests = stored.newest(INFLUENCE_TESTS).where(F.col("q_value").isNotNull()).drop("as_of", "run_id")
    tested = records(tests.orderBy("p_value", F.col("shuffled_exposure") - F.col("exposure"), "hashtag"))
    found = tests.where(F.col("q_value") <= LEVEL).count()
    return {
        "spike": SPIKE,
        "level": LEVEL,
        "weeks": [{"week": week, "rows": top} for week, top in weeks],
        "influence": {"tested": len(tested), "found": found, "strongest": tested[:_RANKS]},
    }
