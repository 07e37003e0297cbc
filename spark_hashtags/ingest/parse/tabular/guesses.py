"""Finding the columns whose names no list has, by the words in their names and by what they hold.

A column is taken only if it is clearly the likeliest. Otherwise the refusal offers the likeliest ones.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any

from spark_hashtags.ingest.normalise import ids, times

Sample = Sequence[Sequence[Any]]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PERSON = _set(
    "user username author owner poster commenter channel account creator sender from by screen screenname handle "
    "page member autor auteur usuario nutzer benutzer utilisateur"
)
_HANDLE = _set("username screen screenname handle unique login acct by")
_ID = _set("id ids pk did uri cid")
_POST = _set("post tweet status comment message msg video media item note toot aweme platform")
_TEXT = _set("text caption comment message content body desc texto texte inhalt mensaje nachricht")
_WEAK_TEXT = _set("description title post tweet status")
_NOT_TEXT = _set("bio biography signature location name agent source url alt label manifest translated clean cleaned")
_TIME = _set("time date datetime timestamp at ts datum fecha zeit")
_WHEN_POSTED = _set("created create creation posted published publish taken sent")
_OTHER_TIME = _set(
    "collected collection scraped scrape crawled crawl fetched retrieved downloaded inserted imported updated update "
    "edited edit modified joined join birth last latest expires expiring judgment"
)
_RELATIONS = {
    "reply": _set("reply replied replying parent"),
    "repost": _set("retweet retweeted repost reposted reblog reblogged rt"),
    "quote": _set("quote quoted"),
}
_OTHER_POST = frozenset().union(*_RELATIONS.values(), _set("to mention mentions mentioned tagged root first music"))
_COUNT = _set("count num number total likes replies followers")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_HANDLE_VALUE = re.compile(r"@?[\w.@-]{1,64}")
_ID_VALUE = re.compile(r"[\w:/.+=-]{1,200}")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{4}")
_NOT_PROSE = re.compile(r"""[\[{]\s*[\[\]{}"']|https?://\S+$|<\?""")
_CLEAR_LEAD = 0.5


@lru_cache(maxsize=4096)
def words_of(name: str) -> frozenset[str]:
    """`owner`, `user` and `name`, of `ownerUser_name`."""
    return frozenset(word.lower() for word in _WORD.findall(name[:200]))


def may_matter(name: str) -> bool:
    return not words_of(name).isdisjoint(_PERSON | _ID | _TEXT | _TIME)


class Profile:
    """A column, with the values that a sample has in it."""

    def __init__(self, place: int, name: str, sample: Sample) -> None:
        self.place, self.name, self.words, self._sample = place, name, words_of(name), sample

    @cached_property
    def values(self) -> list[str]:
        cells = (str(row[self.place]).strip() for row in self._sample if row[self.place] is not None)
        return [cell for cell in cells if cell not in ids.MISSING]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.values))

    @property
    def filled(self) -> float:
        return len(self.values) / max(len(self._sample), 1)

    def share(self, test: Callable[[str], object]) -> float:
        return sum(bool(test(value)) for value in self.values) / max(len(self.values), 1)

    def says(self, words: Collection[str]) -> bool:
        return not self.words.isdisjoint(words)

    @property
    def holds_ids(self) -> bool:
        return self.share(lambda value: _ID_VALUE.fullmatch(value) and value.lower() not in ("true", "false")) >= 0.9


def _time_score(column: Profile) -> float:
    if column.says(_OTHER_TIME | _PERSON | _OTHER_POST) or column.filled < 0.5:
        return 0
    is_named = column.says(_TIME | _WHEN_POSTED)
    # Many other numbers lie in the range of epoch times.
    if column.share(lambda value: (is_named or not ids.looks_numeric(value)) and times.is_time(value)) < 0.9:
        return 0
    has_clock = column.share(lambda value: times.has_clock(value) or ids.looks_numeric(value)) > 0.5
    return 2 + column.says(_WHEN_POSTED) + has_clock - ("." in column.name) / 2


def _is_prose(value: str) -> bool:
    has_words = value.count(" ") >= 2 or _UNSPACED.search(value) or value.startswith("#")
    return bool(has_words) and not _NOT_PROSE.match(value) and not (len(value) < 45 and times.is_time(value))


def _text_score(column: Profile) -> float:
    if column.says(_NOT_TEXT | _PERSON | _OTHER_POST | _COUNT | _ID) or not column.values:
        return 0
    is_named = column.says(_TEXT)
    if column.share(_is_prose) < (0.2 if is_named else 0.5) or (
        not is_named and column.distinct < len(column.values) / 2
    ):
        return 0
    has_hashtags = column.share(lambda value: "#" in value) > 0
    return (
        1
        + 2 * is_named
        + column.says(_WEAK_TEXT)
        + has_hashtags
        + column.says(("original", "full"))
        + column.filled / 2
    )


def _is_of_author(column: Profile) -> bool:
    return column.says(_PERSON) and not column.says(_OTHER_POST | _COUNT | _TIME) and column.filled >= 0.9


def _handle_score(column: Profile) -> float:
    if column.says(_OTHER_POST | _COUNT) or column.filled < 0.9 or (column.says(_ID) and not column.says(_HANDLE)):
        return 0
    if column.share(lambda value: _HANDLE_VALUE.fullmatch(value) and not ids.looks_numeric(value)) < 0.9:
        is_name = column.words <= _PERSON | {"name", "display", "title", "snippet"} and column.share(_is_prose) < 0.5
        return 1 if _is_of_author(column) and is_name and column.share(ids.looks_numeric) < 0.5 else 0
    has_sign = column.share(lambda value: value.startswith("@")) >= 0.9
    if _is_of_author(column) and (column.says(_HANDLE | {"name", "title"}) or column.words <= _PERSON):
        return 2 + column.says(_HANDLE) + has_sign
    # Unnamed, it could as well be a category such as a party, whose words have no digits.
    has_digits = column.distinct >= 10 and 0.05 < column.share(lambda value: re.search(r"[a-z][\d_]", value)) < 0.9
    return 2 if has_sign else 1 if has_digits and not column.says(_NOT_TEXT - {"name"}) else 0


def _user_id_score(column: Profile) -> float:
    is_plain = column.words <= _PERSON | _ID | _set("str value snippet top level comment peer")
    if not (_is_of_author(column) and column.says(_ID) and is_plain and column.holds_ids):
        return 0
    return 1 + column.says(("id",)) + column.says(("user", "author", "from", "commenter"))


def _post_id_score(column: Profile) -> float:
    """A row's number, or a database's key, is no id: another copy of the post would have another."""
    is_named = column.says(_ID) and column.says(_POST) and column.words <= _POST | _ID | {"str"}
    if not (is_named and column.filled >= 0.9 and column.holds_ids and column.distinct >= 0.9 * len(column.values)):
        return 0
    return 1 + column.says(("comment",))


def _links_score(column: Profile) -> float:
    is_named = column.says(("expanded", "unwound", "external")) and not column.says(_PERSON | _OTHER_POST | _POST)
    return 1 if is_named and column.share(lambda value: "://" in value) >= 0.9 else 0


_SCORES: dict[str, Callable[[Profile], float]] = {
    "created_at": _time_score,
    "text": _text_score,
    "user_name": _handle_score,
    "user_id": _user_id_score,
    "post_id": _post_id_score,
    "links": _links_score,
}


def ranked(field: str, columns: Sequence[Profile]) -> list[tuple[float, Profile]]:
    """The columns that could hold the field, the likeliest first, and without those that repeat an earlier one."""
    scored = sorted(((_SCORES[field](one), one) for one in columns), key=lambda pair: -pair[0])
    found: list[tuple[float, Profile]] = []
    for score, column in scored:
        if score > 0 and all(column.values != other.values for _, other in found):
            found.append((score, column))
    return found


def choose(field: str, columns: Sequence[Profile], least: float = 0) -> int | None:
    """The place of the column that clearly holds the field."""
    (best, column), (second, _), *_ = [*ranked(field, columns), (0, None), (0, None)]
    is_clear = not second or best - second >= _CLEAR_LEAD
    return column.place if column and is_clear and best >= least else None


def reference_field(name: str) -> str | None:
    """The field, such as `reply_post_id`, of a column whose name refers to another post or its author."""
    words = words_of(name)
    kinds = [kind for kind, marks in _RELATIONS.items() if words & marks]
    rest = words.difference(*_RELATIONS.values(), _set("in to of str original source"))
    if len(kinds) != 1 or not rest or not rest <= _POST | _ID | _PERSON | {"name"}:
        return None
    if not rest & _PERSON:
        return f"{kinds[0]}_post_id" if rest & _ID else None
    return f"{kinds[0]}_user_id" if rest & _ID else f"{kinds[0]}_user_name"
