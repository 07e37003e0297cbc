"""Ids and handles, exact however a spreadsheet or a script has written them."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from spark_hashtags.ingest.limits import MAX_NAME_CHARS
from spark_hashtags.ingest.normalise import permalinks
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import BadRecordError, Fields, shown

# What R, pandas, databases and spreadsheets write for a missing value.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "-"}
    | {"#N/A", "#NAME?", "#VALUE!", "#REF!", "#NUM!", "#DIV/0!"}
)

BLUESKY = "bluesky:"  # the prefix of its ids
DERIVED = "hash:"  # and of those that we derive
SNOWFLAKE_EPOCH_MS = 1_288_834_974_657
_YEAR_2035 = 2_051_222_400 * 10**6
_SPREADSHEET_DIGITS = 15
_KEY_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_DID = re.compile(r"did:(?:plc|web):\S+", re.IGNORECASE)
_AT_URI = re.compile(r"at://([^/]+)/app\.bsky\.feed\.(?:re)?post/([^/]+)")
_PROTECTED = re.compile(r"""(?:x|'|=")(\d+)"?""", re.ASCII)  # by rtweet, or against Excel
_GROUPED = re.compile(r"\d{1,3}(?:([,. \xa0\u202f])\d{3})(?:\1\d{3})*", re.ASCII)
_FLOAT = re.compile(r"\d+(?:[.,]0+|[.,]\d+[eE]\+?\d\d?|[eE]\+\d\d?)", re.ASCII)


class RoundedIdError(BadRecordError):
    """The id has lost digits, so other posts or authors may share it."""


def exact_id(value: object) -> str | None:
    """The id as text, or None if there is none. Raises `RoundedIdError` if digits are lost."""
    if isinstance(value, float):
        if value != value:
            return None
        if not value.is_integer() or abs(value) >= 10**_SPREADSHEET_DIGITS:
            raise _rounded(value)
        return str(int(value))
    text = _scalar(value, "id")
    if text is None:
        return None
    if text.isdigit():
        return text if text.isascii() else unicodedata.normalize("NFKC", text)
    if match := _PROTECTED.fullmatch(text):
        return match[1]
    if match := _GROUPED.fullmatch(text):
        return text.replace(match[1], "")
    if _FLOAT.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if "e" not in text.lower() and int(number) % 100 and number != Decimal(float(number)):
            return str(int(number))  # no float has these digits, so a decimal column wrote them
        # 1.23457E+11 spells six of its twelve digits.
        spelt = len(number.as_tuple().digits)
        if not number.adjusted() < min(spelt, _SPREADSHEET_DIGITS) or number != int(number):
            raise _rounded(value)
        return str(int(number))
    if match := _AT_URI.fullmatch(text):
        return f"{BLUESKY}{match[1]}/{match[2]}"
    return BLUESKY + text.lower() if is_did(text) else text


def account_id(value: object, name: str | None, report: Report, people: str) -> str | None:
    """`exact_id`, except that a rounded one is given up if the account has a name. `people` is for the report."""
    try:
        return exact_id(value)
    except RoundedIdError:
        if name is None:
            raise
        report.note(f"{people} with rounded ids are known by their names")
        return None


def is_did(value: object) -> bool:
    """Whether it is a Bluesky account's permanent id."""
    return isinstance(value, str) and bool(_DID.fullmatch(value.strip()))


def from_at_uri(uri: object) -> Fields:
    """The author and the id of a Bluesky post, from its address."""
    match = _AT_URI.fullmatch(uri) if isinstance(uri, str) else None
    return {"user_id": BLUESKY + match[1], "post_id": f"{BLUESKY}{match[1]}/{match[2]}"} if match else {}


def id_or_none(value: object) -> str | None:
    """The id, unless it is missing or rounded."""
    try:
        return exact_id(value)
    except RoundedIdError:
        return None


def looks_numeric(value: object) -> bool:
    """Whether a column that may hold either has an id here, and not a handle."""
    if not isinstance(value, str):
        return value is not None
    text = value.strip()
    return text.isdigit() or (
        bool(_FLOAT.fullmatch(text) or _GROUPED.fullmatch(text) or _PROTECTED.fullmatch(text))
        and not text.startswith("x")
    )


def zero_filled(values: Iterable[object]) -> bool:
    """Whether a column's long ids were rounded and written out in full, as 392328611069309000.

    One such id may be true, so the column decides. Spreadsheets keep 15 digits, JavaScript 17.
    """
    distinct = {value for value in values if isinstance(value, str | int | float | Decimal)}
    plain = {value for value in distinct if type(value) is str and value.isdecimal()}
    others = {re.sub(r"[.,]00?$|\D", "", str(value)) for value in distinct - plain if looks_numeric(value)}
    long = [text for text in plain | others if len(text) > 17]
    rounded = sum(text.endswith("00") or not text[17:].strip("0") for text in long)
    if len(long) < 3:
        return bool(long) and all(not text[_SPREADSHEET_DIGITS:].strip("0") for text in long)
    return rounded >= 0.9 * len(long)


def without_filled_zeros(value: object) -> object:
    """In a zero-filled column, mark the ids that are too long to have survived as rounded."""
    text = id_or_none(value)
    return float(text) if text and text.isdecimal() and len(text) > _SPREADSHEET_DIGITS else value


def handle(value: object) -> str | None:
    """A handle as written, from `name`, `@name`, or the address of a profile or a post."""
    text = _scalar(value, "name")
    if text is None:
        return None
    if text.startswith(("http://", "https://")):
        post = permalinks.read(text)
        text = post.get("user_name", "") if post else text.partition("?")[0].rstrip("/").rpartition("/")[2]
    # Bluesky writes handle.invalid for every handle that it could not verify.
    return None if text == "handle.invalid" else text.removeprefix("@") or None


def derived_post_id(user_id: str, created_at: int, text: str) -> str:
    """The id of a post that has none of its own. Editors change the form of accents and spaces, so it ignores that."""
    content = f"{user_id}\n{created_at}\n{unicodedata.normalize('NFKC', text)}".encode()
    return DERIVED + hashlib.blake2b(content, digest_size=12).hexdigest()


def time_in_id(post_id: str | None) -> int | None:
    """When Twitter made this id, in microseconds. Ids have held the time since November 2010."""
    if post_id and 17 <= len(post_id) <= 19 and post_id.isdecimal():
        return ((int(post_id) >> 22) + SNOWFLAKE_EPOCH_MS) * 1000
    return None


def is_of_a_tweet(post_id: str | None) -> bool:
    """The ids of TikTok and Instagram are as long, but as tweets they would date from after 2035."""
    return 0 < (time_in_id(post_id) or 0) < _YEAR_2035


def time_in_key(post_id: str | None) -> int | None:
    """When a Bluesky post's key was made, in microseconds."""
    key = (post_id or "").rpartition("/")[2]
    if not (post_id or "").startswith(BLUESKY) or len(key) != 13 or not set(key) <= set(_KEY_DIGITS):
        return None
    return sum(_KEY_DIGITS.index(digit) << 5 * place for place, digit in enumerate(reversed(key))) >> 10


def _scalar(value: object, what: str) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, (str, int, float, Decimal)):
        raise BadRecordError(f"expected a user's or post's {what}, found {shown(value)}")
    text = str(value).strip().rstrip("\0")
    if len(text) > MAX_NAME_CHARS:
        raise BadRecordError(f"the {what} is longer than the limit of {MAX_NAME_CHARS} characters")
    return None if text in MISSING else text


def _rounded(value: object) -> RoundedIdError:
    return RoundedIdError(f"the id {shown(value)} has been rounded; export the file again with ids as text")
