"""The periods in which no posts were collected."""

from spark_hashtags.warehouse.schema import Column, Table

GAPS = Table(
    "gaps",
    "Periods in which posts were not collected. Alerts and forecasts skip them, and do not read them as silence",
    (
        Column("started_at", "timestamp", "The first instant that is missing"),
        Column("ended_at", "timestamp", "The instant from which posts were collected again"),
    ),
)
