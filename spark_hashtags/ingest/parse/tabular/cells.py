"""What single cells hold: lists of hashtags and links, users, and missing values."""

import re
from typing import Any

from spark_hashtags.common.text_rules import find_links
from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.records import Fields

_PRINTED_ID = re.compile(r"""["']id["']: ["']?(\d+)""")
_PRINTED_NAME = re.compile(r"""["'](?:username|screen_name)["']: ["'](\w+)""")
_HANDLE = re.compile(r"@?[A-Za-z0-9_.@-]*|https?://.*")
_TAG_KEYS = ("text", "tag", "name", "hashtag", "hashtagName", "hashtag_name", "title")
_PRINTED_TAG = re.compile(rf"""(?<!\w)["']?(?:{"|".join(_TAG_KEYS)})["']? ?[:=] *u?["']([^"']+)""")
_BETWEEN_TAGS = re.compile(r"""(?:^(?:c|list|set|character)\(|\bu(?=')|[\s,;|#'"\[\](){}])+""")
_EMPTY_LISTS = frozenset(("character(0)", "false", "False", "FALSE", "0"))
MISSING_TEXTS = ids.MISSING - {"-"}


def is_missing(cell: object) -> bool:
    return cell is None or str(cell).strip() in ids.MISSING


def is_display_name(cell: object) -> bool:
    return isinstance(cell, str) and not _HANDLE.fullmatch(cell.strip()) and not cell.startswith(("{", "did:"))


def user_fields(cell: object) -> Fields:
    """Of a column that holds ids, handles, or whole user objects as pandas prints them."""
    if isinstance(cell, str) and cell.startswith("{"):
        user_id, name = _PRINTED_ID.search(cell), _PRINTED_NAME.search(cell)
        return {"user_id": user_id and user_id[1], "user_name": name and name[1]}
    return {"user_id" if ids.looks_numeric(cell) or ids.is_did(cell) else "user_name": cell}


def text_of(cell: object) -> object:
    """Telegram writes a text with links or hashtags as a list of its parts."""
    if isinstance(cell, list):
        return "".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in cell)
    return "" if cell is None or str(cell).strip() in MISSING_TEXTS else cell


def listed_hashtags(cell: object) -> list[Any]:
    """The tags of a list, or of a cell such as `a b`, `#a, #b`, `{a,b}`, `['a', 'b']` or `[{"name": "a"}]`."""
    if isinstance(cell, list):
        tags = (next(filter(None, map(tag.get, _TAG_KEYS)), None) if isinstance(tag, dict) else tag for tag in cell)
        return list(filter(None, tags))
    if not isinstance(cell, str) or is_missing(cell) or cell.strip() in _EMPTY_LISTS:
        return []
    if re.search(r"""["'] ?:|\w=["']""", cell):
        return [_unescaped(tag) for tag in _PRINTED_TAG.findall(cell)]
    return [_unescaped(word) for word in _BETWEEN_TAGS.split(cell) if word and "\\x" not in word]


def _unescaped(tag: str) -> str:
    """JSON and Python 2 write other letters as escapes."""
    if "\\u" not in tag:
        return tag
    units = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), tag)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def listed_links(cell: object) -> list[str] | None:
    return find_links(re.sub(r"""[|'"]|[,;](?=\s*http)""", " ", str(cell))) or None
