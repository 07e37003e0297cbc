"""The latest figures of each study and model."""

from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record, grouped

_MOST_FIGURES = 4_000  # of one study; those over all hashtags come first


def section(stored: Stored) -> dict[str, list[Record]]:
    query = """
        SELECT *, row_number() OVER (
            PARTITION BY study ORDER BY hashtag NULLS FIRST, metric, scope NULLS FIRST, model, setting::VARCHAR
        ) AS place
        FROM latest_metrics"""
    rows = stored.rows(
        f"SELECT * EXCLUDE (place, run_id) FROM ({query}) WHERE place <= {_MOST_FIGURES} ORDER BY study, place"
    )
    return grouped(rows, "study")
