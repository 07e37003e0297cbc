"""The two lists beside the posts: who follows whom, and each user's handle and attributes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.parse.tabular.names import USUAL_NAMES, key, keys
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import (
    BadRecordError,
    Follow,
    ListedUser,
    NoTweetsError,
    Reject,
    Row,
    shown,
)

_FOLLOWER = keys("follower source from src")
_FOLLOWEE = keys("followee followed following follows friend target to dst")
_USER = keys("user")
_SUFFIXES = [*keys("id user_id id_str did"), "", *keys("name user_name screen_name handle user")]
_USER_ID = USUAL_NAMES["user_id"] + keys("id_str twitter_id id")
_USER_NAME = USUAL_NAMES["user_name"] + keys("twitter twitter_name twitter_username")
_EITHER = keys("user author account")
_HEADING = re.compile(r"follow|friend|^(?:user|node|account|source|target)?_?(?:id|name)?_?\w?$")


def follow_columns(names: Sequence[str]) -> tuple[int, int]:
    places = {key(name): place for place, name in enumerate(names)}
    for sides in ((_FOLLOWER, _FOLLOWEE), (_USER, _FOLLOWEE), (_FOLLOWER, _USER)):
        options = [[stem + end for end in _SUFFIXES for stem in stems] for stems in sides]
        follower, followee = (_first(places, side) for side in options)
        if follower is not None and followee is not None:
            return follower, followee
    raise NoTweetsError(
        "it needs the columns follower_id and followee_id, or two columns and no header; "
        f"its first row is {', '.join(map(shown, names[:10]))}"
    )


def is_bare_edge(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether a file's first row is already an edge, and not a header that we do not know."""
    if len(first) < 2 or all(map(ids.looks_numeric, first[:2])):
        return len(first) >= 2
    if second and all(map(ids.looks_numeric, second[:2])):
        return False
    return len(first) == 2 and not all(_HEADING.search(cell.lower()) for cell in first)


def read_follows(names: Sequence[str], rows: Iterable[Row | Reject]) -> Iterator[Follow | Reject]:
    columns = follow_columns(names)

    def follow(cells: Sequence[Any], rounded: bool) -> Follow:
        follower, followee = (_user(cells[place], rounded) for place in columns)
        if follower is None or followee is None:
            raise BadRecordError("the follower or the followee is missing")
        return Follow(follower, followee)

    return _convert(rows, columns, follow)


def user_columns(names: Sequence[str]) -> tuple[int | None, int | None, int | None]:
    """Where the id, the handle, and a column that may hold either are."""
    places = {key(name): place for place, name in enumerate(names)}
    found = _first(places, _USER_ID), _first(places, _USER_NAME), _first(places, _EITHER)
    if found == (None, None, None):
        raise NoTweetsError(
            f"it needs a column user_id or user_name; its first row is {', '.join(map(shown, names[:10]))}"
        )
    return found


def read_users(names: Sequence[str], rows: Iterable[Row | Reject], report: Report) -> Iterator[ListedUser | Reject]:
    columns = user_columns(names)
    labels = {name.strip(): place for place, name in enumerate(names) if place not in columns}
    labels.pop("", None)

    def user(cells: Sequence[Any], rounded: bool) -> ListedUser:
        raw_id, raw_name, either = (None if place is None else cells[place] for place in columns)
        if isinstance(raw_id, str) and raw_id.strip().startswith("@"):  # a handle in the column of ids
            raw_id, raw_name = None, raw_name or raw_id
        if ids.looks_numeric(either) or ids.is_did(either):
            raw_id = raw_id or either
        else:
            raw_name = raw_name or either
        name = ids.handle(raw_name)
        raw_id = ids.without_filled_zeros(raw_id) if rounded else raw_id
        user_id = ids.account_id(raw_id, name, report, "users")
        if user_id is None and name is None:
            raise BadRecordError("the user has neither id nor name")
        values = {label: cells[place] for label, place in labels.items()}
        texts = ((label, str(value).strip()) for label, value in values.items() if value is not None)
        return ListedUser(user_id, name and name.casefold(), sorted(p for p in texts if p[1]))

    return _convert(rows, [place for place in columns if place is not None], user)


def _convert(rows: Iterable[Row | Reject], id_columns: Sequence[int], build: Callable[..., Any]) -> Iterator[Any]:
    rows = iter(rows)
    first = list(islice(rows, 1000))
    sample = [row[1] for row in first if not isinstance(row, Reject)]
    rounded = ids.zero_filled(cells[place] for cells in sample for place in id_columns)
    for row in chain(first, rows):
        if isinstance(row, Reject):
            yield row._replace(recognised=True)
            continue
        try:
            yield build(row[1], rounded)
        except BadRecordError as error:
            yield Reject(row[0], str(error), recognised=True)


def _user(cell: object, rounded: bool) -> str | None:
    if ids.looks_numeric(cell) or ids.is_did(cell) or re.fullmatch(r"x\d{5,}", str(cell)):
        return ids.exact_id(ids.without_filled_zeros(cell) if rounded else cell)
    return ids.handle(cell)


def _first(places: dict[str, int], options: Sequence[str]) -> int | None:
    return next((places[name] for name in options if name in places), None)
