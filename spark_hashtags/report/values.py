"""Rows as the plain values that the pages take."""

import math
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from spark_hashtags.report.database import naive

Record = dict[str, Any]
LONGEST_TEXT = 400


def grouped(rows: Iterable[Record], key: str) -> dict[Any, list[Record]]:
    """The rows by a field, which they lose."""
    groups: dict[Any, list[Record]] = {}
    for row in rows:
        groups.setdefault(row.pop(key), []).append(row)
    return groups


def as_arrays(rows: Iterable[Record]) -> list[list[Any]]:
    """For the long lists, in which field names would be half of the file."""
    return [list(row.values()) for row in rows]


def plain(value: Any) -> Any:
    """As the page wants it: times and dates as seconds since 1970, and numbers to six significant digits."""
    match value:
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case datetime():
            return math.floor(naive(value).replace(tzinfo=UTC).timestamp())
        case date():
            return plain(datetime.combine(value, time(), UTC))
        case float() if not math.isfinite(value):
            return None
        case float():
            return round(value) if abs(value) >= 1000 else float(f"{value:.6g}")
        case Decimal():  # DuckDB's sum of whole numbers
            return int(value)
    return value


def clipped(value: Any) -> Any:
    """With every text cut to a length that bounds the page. It comes last, since keys must be whole until then."""
    match value:
        case dict():
            return {clipped(key): clipped(item) for key, item in value.items()}
        case list():
            return [clipped(item) for item in value]
        case str() if len(value) > LONGEST_TEXT:
            return value[: LONGEST_TEXT - 1] + "…"
    return value
