"""The line by which `collect` records a period that it could not fill."""

from datetime import datetime

import orjson

from spark_hashtags.ingest.normalise.times import instant_or_none
from spark_hashtags.ingest.parse.formats.layout import JsonFormat, JsonObject, at
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import BadRecordError, Notice

_KEY = "collection_gap"


def gap_line(start: datetime, end: datetime) -> bytes:
    return orjson.dumps({_KEY: {"started_at": start, "ended_at": end}})


def is_gap_line(line: bytes) -> bool:
    return line.startswith(b'{"%b"' % _KEY.encode())


def _read(record: JsonObject, reading: Reading) -> Notice | None:
    if _KEY not in record:
        return None
    start, end = (instant_or_none(at(record, f"{_KEY}.{name}")) for name in ("started_at", "ended_at"))
    if start is None or end is None or end < start:
        raise BadRecordError("a gap needs the times started_at and ended_at, in that order")
    reading.report.gaps.append([start, end])
    return Notice()


FORMAT = JsonFormat("collection-gap", _read)
