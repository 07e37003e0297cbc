"""Three research collections that have no header: SNAP, Cheng-Caverlee-Lee and Sentiment140."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spark_hashtags.ingest.files.lines import Text
from spark_hashtags.ingest.limits import MAX_ROW_LINES, MAX_TEXT_CHARS, RECORD_TOO_LARGE
from spark_hashtags.ingest.parse.tabular import delimited, dialect, tables
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import CUT_OFF, UNDECODABLE, Raw, RawPost, Reject

_SNAP_FIELDS = {"T": "created_at", "U": "user_name", "W": "text"}
_CHENG_START = re.compile(r"\d+\t\d+\t")
_CHENG_END = re.compile(r"\t\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\s*$")
_SENTIMENT140_COLUMNS = ["polarity", "id", "created_at", "query", "user_name", "text"]


@dataclass(frozen=True)
class TextFormat:
    name: str
    opening: re.Pattern[bytes]
    read: Callable[[Text, Reading], Iterator[Raw | Reject]]


def _blocks(text: Text, starts: Callable[[str], object]) -> Iterator[tuple[int, str] | Reject]:
    """Records that run from one line that `starts` to the next."""
    first, size = 0, 0
    held: list[str] = []

    def record() -> tuple[int, str] | Reject:
        if size > MAX_TEXT_CHARS * 2 or len(held) > MAX_ROW_LINES:
            return Reject(first, "the record is too long to be a post")
        joined = "".join(held).strip("\r\n")
        return Reject(first, UNDECODABLE) if dialect.undecodable(joined) else (first, joined)

    for number, line in enumerate(dialect.Lines(text), 1):
        if held and (line is None or starts(line)):
            yield record()
            held, size = [], 0
        if line is None:
            yield Reject(number, RECORD_TOO_LARGE)
        elif held or (line.strip() and not line.startswith("total number")):
            first = first if held else number
            size += len(line)
            if not held or (size <= MAX_TEXT_CHARS * 2 and len(held) <= MAX_ROW_LINES):
                held.append(line)
    if held:
        whole = not text.stream.damage or held[-1].endswith("\n")
        yield record() if whole else Reject(first, CUT_OFF)


def _read_snap(text: Text, reading: Reading) -> Iterator[RawPost | Reject]:
    for block in _blocks(text, lambda line: line.startswith("T\t")):
        if isinstance(block, Reject):
            yield block
            continue
        parts = [line.partition("\t") for line in block[1].split("\n", 2)]
        yield RawPost(block[0], {_SNAP_FIELDS[k]: v for k, _, v in parts if k in _SNAP_FIELDS})


def _read_cheng(text: Text, reading: Reading) -> Iterator[RawPost | Reject]:
    """Nothing is quoted, and the text may hold tabs and line ends."""
    for block in _blocks(text, _CHENG_START.match):
        if isinstance(block, Reject):
            yield block
        elif _CHENG_START.match(block[1]) and _CHENG_END.search(block[1]):
            user_id, post_id, rest = block[1].split("\t", 2)
            body, _, when = rest.rstrip().rpartition("\t")
            fields = {"user_id": user_id, "post_id": post_id, "text": body, "created_at": when}
            yield RawPost(block[0], fields)
        else:
            yield Reject(block[0], "expected user, id, text and time, separated by tabs")


def _read_sentiment140(text: Text, reading: Reading) -> Iterator[Raw | Reject]:
    found = re.search(rb"[,;\t|]", text.head)
    shape = dialect.Shape(found[0].decode() if found else ",", _SENTIMENT140_COLUMNS, 0)
    return tables.read_rows(
        shape.names, delimited.Rows(text, shape, in_blocks=reading.by_columns).section(), reading, named=False
    )


TEXT_FORMATS = (
    TextFormat("snap", re.compile(rb"\s*(?:total number.*\s+)?T\t.*\s+U\t"), _read_snap),
    TextFormat(
        "cheng-caverlee-lee",
        re.compile(rb"\s*\d+\t\d+\t[^\t]{0,2000}\t\d{4}-\d\d-\d\d \d\d:\d\d:\d\d *(?:[\r\n]|$)"),
        _read_cheng,
    ),
    TextFormat(
        "sentiment140",
        re.compile(rb'(?:sep=.)?\s*"?[024]"?([,;\t|]) ?"?[\d.E+]+"?\1 ?"?\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}'),
        _read_sentiment140,
    ),
)
