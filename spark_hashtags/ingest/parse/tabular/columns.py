"""Which column of a table is which field of a post."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from spark_hashtags.ingest.normalise import ids, permalinks, times
from spark_hashtags.ingest.parse.tabular.names import USUAL_NAMES, key
from spark_hashtags.ingest.parse.tabular.tools import tool_of
from spark_hashtags.ingest.reading import ReadOptions
from spark_hashtags.ingest.records import NoTweetsError, shown

Sample = Sequence[Sequence[Any]]
AUTHOR_FIELDS = frozenset(("user_id", "user_name", "user"))
YES, NO = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")
PERMISSIONS = ("indexable", "quotable")  # flags that matter only where they say no
FLAGS = ("is_repost", "is_reply", "is_quote", "protected", "opted_out", "is_bot", "is_advert", *PERMISSIONS)
KINDS = {
    **dict.fromkeys(("retweet", "retweeted", "repost", "reblog", "rt"), "repost"),
    **dict.fromkeys(("reply", "repliedto", "repliesto"), "reply"),
    **dict.fromkeys(("quote", "quoted", "quotetweet"), "quote"),
}
# For each need: the fields that can meet it.
_NEEDS = {
    "created_at": {"created_at", "post_id"},
    "user_name": AUTHOR_FIELDS | {"name", "permalink"},
    "text": {"text", "hashtags"},
}
_NAMED = 20


def find_columns(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    """The candidate columns of each field, by their names alone. Raises `NoTweetsError` if they make no post."""
    places = {key(name): place for place, name in reversed(list(enumerate(names)))}
    chosen, absent = {}, {}
    for field, name in options.columns.items():
        if key(name) in places:
            chosen[field] = [places[key(name)]]
        elif name.isdecimal() and 1 <= int(name) <= len(names):
            chosen[field] = [int(name) - 1]
        else:
            absent[field] = name
    taken, own_names = {place for (place,) in chosen.values()}, tool_of(names, options).columns
    for field, usual in USUAL_NAMES.items():
        spellings = [key(own_names[field])] if field in own_names else usual
        found = [places[name] for name in spellings if name in places and places[name] not in taken]
        if found and field not in chosen and not (field == "user" and options.columns.keys() & AUTHOR_FIELDS):
            chosen[field] = found
    _require(chosen.keys(), {found[0] for found in chosen.values()}, names, options, absent)
    return chosen


def settle_columns(names: Sequence[str], sample: Sample, options: ReadOptions) -> dict[str, int]:
    """The column of each field, now that a sample shows what the candidates hold."""
    candidates = find_columns(names, options)
    places = {}
    for field, found in candidates.items():
        fits = _FITS.get(field) if field not in options.columns else None
        if (place := next((one for one in found if not fits or fits(_values(sample, one))), None)) is not None:
            places[field] = place
    if "created_at" in candidates:
        places |= _time_columns(candidates["created_at"], sample)
    if len(texts := candidates.get("text", [])) > 1:
        places["other_text"] = texts[1]

    is_on_bluesky = any(ids.from_at_uri(value) for value in _values(sample, places.get("permalink")))
    if places.keys() & AUTHOR_FIELDS and not is_on_bluesky:
        places.pop("permalink", None)
    if places.keys() & (AUTHOR_FIELDS | {"permalink"}):
        places.pop("name", None)
    if not is_on_bluesky and not any(map(ids.is_did, _values(sample, places.get("user_id")))):
        places.pop("seen_at", None)

    usable = set(places)
    if "created_at" not in places:
        post_ids = _values(sample, places.get("post_id"))
        if sample and not _mostly(_holds_time, post_ids):
            usable.discard("post_id")
    _require(usable, set(places.values()), names, options, {})
    return places


def describe(names: Sequence[str], places: Mapping[str, int], tool_columns: Collection[int]) -> str:
    """Which column became which field, and which were left out."""
    used = ", ".join(f"{field} = {shown(names[place])}" for field, place in sorted(places.items(), key=lambda p: p[1]))
    if tool_columns:
        used += f", and by the format's own rules {_listed([names[place] for place in tool_columns])}"
    taken = {*places.values(), *tool_columns}
    others = [name for place, name in enumerate(names) if name and place not in taken]
    return f"{used}. Left out: {_listed(others)}" if others else used


def _require(
    fields: Collection[str],
    used: Collection[int],
    names: Sequence[str],
    options: ReadOptions,
    absent: Mapping[str, str],
) -> None:
    """Name all that is missing at once. --column is advised only if a column is left for it."""
    missing = [need for need, met_by in _NEEDS.items() if met_by.isdisjoint({*fields, *absent})]
    if options.author and "user_name" in missing:
        missing.remove("user_name")
    if options.default_time and "created_at" in missing:
        missing.remove("created_at")
    causes = [f"it has no column {shown(name)}" for name in absent.values()]
    spare = sum(bool(name) for place, name in enumerate(names) if place not in used)
    by_column = [need for need in missing if need != "user_name" or spare >= len(missing)]
    if len(by_column) > spare:
        lacks = " or ".join("time" if need == "created_at" else need for need in by_column)
        causes.append(f"it has no column for a post's {lacks}")
    elif missing:
        flags = [f"--column {need}=NAME" for need in by_column]
        if "user_name" in missing:
            flags.append(
                "(or --author HANDLE, for one account's posts)" if "user_name" in by_column else "--author HANDLE"
            )
        causes.append(f"it needs {' '.join(flags)} to be read as posts")
    if causes:
        raise NoTweetsError(f"{'; '.join(causes)}; its columns are {_listed(names)}")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names[:_NAMED])) + (f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else "")


def _values(sample: Sample, place: int | None) -> list[Any]:
    cells = (row[place] for row in sample) if place is not None else ()
    return [cell for cell in cells if cell is not None and str(cell).strip() not in ids.MISSING]


def _mostly(test: Any, values: list[Any]) -> bool:
    return 2 * sum(bool(test(value)) for value in values) > len(values)


def _holds_time(post_id: object) -> bool:
    return isinstance(post_id, str | int) and len(str(post_id)) < 30 and bool(ids.time_in_id(ids.id_or_none(post_id)))


def _are_flags(values: list[Any]) -> bool:
    """A column called `retweet` may also hold a count, or the original post."""
    return all(str(value).strip().lower() in YES + NO for value in values)


# Names that mean other things too. The column counts only if its values fit.
_FITS = {
    **dict.fromkeys(FLAGS, _are_flags),
    "permalink": lambda values: _mostly(lambda value: permalinks.read(value) or ids.from_at_uri(value), values),
    "user_created": lambda values: _mostly(lambda value: re.search(r"\d:\d\d:\d\d", str(value)), values),
}


def _time_columns(candidates: list[int], sample: Sample) -> dict[str, int]:
    """The first column with both date and time, or else a date column and a time column."""
    dates, clocks = [], []
    for place in candidates:
        if not (values := _values(sample, place)):
            continue
        value = str(values[0]).strip()
        if re.fullmatch(r"\d\d?:\d\d[\d:.]*\s*[A-Za-z.+\d:-]*", value):
            clocks.append(place)
        elif times.has_clock(value) or re.fullmatch(r"\d{9,}(\.\d+)?|\d{5}[.,]\d+", value):
            return {"created_at": place}
        else:
            dates.append(place)
    if dates and clocks:
        return {"created_at": dates[0], "clock": clocks[0]}
    return {"created_at": (dates or candidates)[0]}
