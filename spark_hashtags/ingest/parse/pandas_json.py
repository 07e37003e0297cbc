"""JSON that holds a whole table in one object, as pandas writes it by default and with the orients index and split."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from spark_hashtags.ingest.limits import MAX_FRAME_BYTES
from spark_hashtags.ingest.parse.json_values import parse
from spark_hashtags.ingest.records import BadRecordError, NoTweetsError

_BY_COLUMN = re.compile(rb'\s*\{\s*"[^"]{0,200}"\s*:\s*\{\s*"\d+"\s*:')
_BY_ROW = re.compile(rb'\s*\{\s*"\d+"\s*:\s*\{')
_SPLIT = re.compile(rb'\s*\{\s*"columns"\s*:\s*\[')


def opens(head: bytes) -> bool:
    return any(start.match(head) for start in (_BY_COLUMN, _BY_ROW, _SPLIT)) and b"}\n{" not in head


def records(blocks: Iterable[bytes]) -> Iterator[Any]:
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_FRAME_BYTES:
            raise NoTweetsError(
                f"it is one JSON object of over {MAX_FRAME_BYTES >> 20} MiB; "
                "save it with to_json(orient='records', lines=True)"
            )
    try:
        frame = parse(bytes(content))
    except BadRecordError as error:
        raise NoTweetsError(f"it is a table in one JSON object, which cannot be read in part: {error}") from None
    if _SPLIT.match(content) and isinstance(frame.get("data"), list):
        names = list(map(str, frame["columns"]))
        return (dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in frame["data"])
    if _BY_ROW.match(content) and not _BY_COLUMN.match(content):
        return iter(frame.values())
    columns = {name: cells for name, cells in frame.items() if isinstance(cells, dict)}
    return ({name: cells.get(row) for name, cells in columns.items()} for row in next(iter(columns.values()), ()))
