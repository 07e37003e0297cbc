"""Read the gaps in collection."""

from datetime import datetime

from pyspark.sql import DataFrame

from spark_hashtags.data.coverage import Gap


def gaps_before(gaps: DataFrame, as_of: datetime) -> list[Gap]:
    """The rows of `gaps` as they would have been known at the cutoff. One without an end lasts until then."""
    rows = gaps.select("started_at", "ended_at").toArrow()
    pairs = zip(rows["started_at"].to_pylist(), rows["ended_at"].to_pylist(), strict=True)
    return [(start, min(end or as_of, as_of)) for start, end in pairs if start and start < as_of]
