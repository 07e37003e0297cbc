"""Cutting JSON text into records and parsing them, so that a bad one costs only itself."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from spark_hashtags.ingest.limits import (
    MAX_NESTING,
    MAX_RECORD_BYTES,
    MAX_UNRECOGNISED,
    NESTED_TOO_DEEP,
    RECORD_TOO_LARGE,
)
from spark_hashtags.ingest.records import CUT_OFF, UNDECODABLE, BadRecordError, Reject

# Comments, a code fence, and the assignment that opens a personal archive.
_PREAMBLE = rb"(?:\s*(?://|#|```)[^\r\n]*+)*+\s*(?:(?:var\s+)?[\w.$]+\s*=\s*)?"
_OPENING = re.compile(_PREAMBLE + rb"(?=\{\s*(?:[\"}]|$)|\[\s*(?:[\[\]{/]|null|$))")
# Lines that are no records: brackets, comments, fences, and the lengths in a delimited stream.
FRAMING = re.compile(rb"[\s\[\],;\d\x1a]*+|\s*(?://|#|```).*", re.DOTALL)

_BETWEEN = re.compile(r"(?:[\s\[\],;\x1a]++|(?://|#|```)[^\r\n]*+|\xef\xbb\xbf)*+", re.ASCII)
_FIRST_KEY = re.compile(r'\{\s*"[^"]{1,50}"')
_PAGE_START = re.compile(
    r'\{(?:\s*"(?:statuses|results|tweets|posts|feed)"|[\s\S]{0,5000}?"(?:orderedItems|messages)")\s*:\s*\['
)
_ESCAPE = re.compile(rb"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<lone>u[dD][89a-fA-F]\w\w)|\\)")
_LENIENT = json.JSONDecoder(strict=False)
_LOOKAHEAD = 1 << 17


def opening_length(head: bytes) -> int | None:
    """How many bytes precede the JSON that `head` opens with; None if it opens with none."""
    match = _OPENING.match(head)
    return match.end() if match else None


def has_record_lines(head: bytes) -> bool:
    """Whether one of the first lines is a whole object, as in JSON lines."""
    for line in head.split(b"\n", 50)[:-1]:
        if line.startswith(b"{"):
            try:
                parse(line.rstrip(b", \r"))
            except BadRecordError:
                continue
            return True
        if line.startswith((b" ", b"\t")) and line.strip():
            break
    return False


def parse(raw: bytes) -> Any:
    """One JSON value. Raises `BadRecordError` if `raw` is not one."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        if "depth limit" in error.msg:
            raise BadRecordError(NESTED_TOO_DEEP) from None
    # Real tweets hold half an emoji where Twitter cut them, and Python writes NaN.
    raw = _ESCAPE.sub(lambda match: rb"\ufffd" if match["lone"] else match[0], raw)
    try:
        return _LENIENT.decode(raw.decode())
    except UnicodeDecodeError as error:
        raise BadRecordError(CUT_OFF if error.end == len(raw) else UNDECODABLE) from None
    except (ValueError, RecursionError) as error:
        raise BadRecordError(_reason(error)) from None


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return NESTED_TOO_DEEP
    if not isinstance(error, json.JSONDecodeError):
        return "invalid JSON: a number is too long"
    # A cut within `false` or an escape is reported at that word's start.
    at_end = error.pos > 0 and error.msg != "Extra data" and not error.doc[error.pos + 12 : error.pos + 13]
    if "Unterminated" in error.msg or (at_end and "}" not in error.doc[error.pos :]):
        return CUT_OFF
    return f"invalid JSON: {error.msg.removesuffix(' at').lower()}"


class Document:
    """The objects of JSON in any layout: arrays of any size, indented, or back to back."""

    def __init__(self, blocks: Iterable[bytes], start: int = 0, line: int = 1):
        self._blocks = iter(blocks)
        # Latin-1 maps bytes to characters one to one; this class only finds where objects end.
        self._text = next(self._blocks, b"").decode("latin-1")
        self._at = 0
        self._line = line
        self._first_key: str | None = None  # of the last object before any damage
        self.unread = 0  # bytes passed over after damage
        self._advance(start)

    def __iter__(self) -> Iterator[tuple[int, bytes] | Reject]:
        """Each object's line and bytes."""
        failures = depth = 0
        while failures < MAX_UNRECOGNISED:
            self._fill(_LOOKAHEAD)
            gap = _BETWEEN.match(self._text, self._at)
            if gap and gap[0]:
                before, depth = depth, depth + gap[0].count("[") - gap[0].count("]")
                if before <= MAX_NESTING < before + gap[0].count("[") and "[[" in gap[0]:
                    yield Reject(self._line, NESTED_TOO_DEEP)
                self._advance(gap.end())
                continue
            if self._at == len(self._text):
                if depth > 0 and not failures:
                    yield Reject(self._line, CUT_OFF)
                return
            try:
                end = self._value_end()
            except BadRecordError as error:
                if page := _PAGE_START.match(self._text, self._at):
                    self._advance(page.end())  # a page that is cut or huge: take its posts singly
                    continue
                failures += 1
                yield Reject(self._line, str(error))
                self._skip_to_next_object(in_array=depth > 0)
            else:
                if not failures and (key := _FIRST_KEY.match(self._text, self._at)):
                    self._first_key = key[0]
                yield self._line, self._text[self._at : end].encode("latin-1")
                self._advance(end)
        self.unread += len(self._text) - self._at + sum(map(len, self._blocks))
        yield Reject(self._line, "too much damaged JSON; the rest of the file was not read")

    def _value_end(self) -> int:
        while True:
            try:
                end = _LENIENT.raw_decode(self._text, self._at)[1]
            except (ValueError, RecursionError) as error:
                reason, held = _reason(error), len(self._text) - self._at
                if reason == CUT_OFF and held > MAX_RECORD_BYTES:
                    raise BadRecordError(RECORD_TOO_LARGE) from None
                if reason != CUT_OFF or not self._fill(min(4 * held, MAX_RECORD_BYTES) + 1):
                    raise BadRecordError(reason) from None
            else:
                if end - self._at > MAX_RECORD_BYTES:
                    raise BadRecordError(RECORD_TOO_LARGE)
                return end

    def _skip_to_next_object(self, in_array: bool) -> None:
        """Find an object that starts as the bad one or the last good one did: at its indent, or with its first key."""
        before = self._text[max(self._at - 40, 0) : self._at]
        margin = re.search(r"(?:^|[\r\n])([ \t]*)$", before)
        starts = [rf"[\r\n]{margin[1] if margin else ''}(?=\{{)"]
        own = _FIRST_KEY.match(self._text, self._at)
        for key in filter(None, (self._first_key, own and own[0])):
            starts.append(rf"(?:\}}\s{{0,40}},?|,)\s{{0,40}}(?={re.escape(key)})")
        if in_array and not self._first_key:  # the damage may be in the only key that has been seen
            starts.append(r"\}\s{0,40},\s{0,40}(?=\{)")
        pattern = re.compile("|".join(starts))
        self._skip(self._at + 1)
        while not (found := pattern.search(self._text, self._at)):
            self._skip(max(self._at, len(self._text) - 200))
            if not self._fill(_LOOKAHEAD):
                self._skip(len(self._text))
                return
        self._skip(found.end())

    def _skip(self, to: int) -> None:
        self.unread += to - self._at
        self._advance(to)

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _fill(self, wanted: int) -> bool:
        """Hold `wanted` characters ahead if the text has them. True if any were added."""
        held, added = len(self._text) - self._at, []
        while held < wanted and (block := next(self._blocks, None)) is not None:
            added.append(block.decode("latin-1"))
            held += len(block)
        if added:
            kept = min(self._at, 40)  # the margin of the object ahead
            self._text, self._at = "".join([self._text[self._at - kept :], *added]), kept
        return bool(added)
