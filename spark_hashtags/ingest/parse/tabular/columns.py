"""Which column of a table is which field of a post: by its usual name, or else by `guesses`."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from spark_hashtags.ingest.normalise import ids, permalinks, times
from spark_hashtags.ingest.parse.tabular import guesses
from spark_hashtags.ingest.parse.tabular.guesses import Profile, Sample
from spark_hashtags.ingest.parse.tabular.names import USUAL_NAMES, key
from spark_hashtags.ingest.parse.tabular.tools import tool_of
from spark_hashtags.ingest.reading import ReadOptions
from spark_hashtags.ingest.records import NoTweetsError, shown

AUTHOR_FIELDS = frozenset(("user_id", "user_name", "user"))
YES, NO = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")
PERMISSIONS = ("indexable", "quotable")  # flags that matter only where they say no
FLAGS = ("is_repost", "is_reply", "is_quote", "protected", "opted_out", "is_bot", "is_advert", *PERMISSIONS)
KINDS = {
    **dict.fromkeys(("retweet", "retweeted", "repost", "reposted", "reblog", "rt"), "repost"),
    **dict.fromkeys(("reply", "repliedto", "repliesto"), "reply"),
    **dict.fromkeys(("quote", "quoted", "quotetweet"), "quote"),
}
# For each need: the fields that can meet it.
_NEEDS = {
    "created_at": {"created_at", "post_id"},
    "user_name": AUTHOR_FIELDS | {"name", "permalink"},
    "text": {"text", "hashtags"},
}
_NAMED, _OFFERED = 20, 3
_SECOND_OF_ITS_NAME = re.compile(r"(?:\.+\d+|_[xy])$")  # as pandas and R mark the columns of a join


class Layout(NamedTuple):
    places: dict[str, int]  # of each field's column
    guessed: list[str]  # the fields whose columns were found by their values


def check_names(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    """The candidate columns of each field. Raises `NoTweetsError` if the names alone make no post."""
    candidates = _candidates(names, options)
    _require({field: found[0] for field, found in candidates.items()}, candidates.keys(), names, [], options)
    return candidates


def _candidates(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[key(_SECOND_OF_ITS_NAME.sub("", name))].append(place)
    exact = {key(name): place for place, name in reversed(list(enumerate(names)))}
    chosen = {}
    for field, name in options.columns.items():
        if key(name) in exact:
            chosen[field] = [exact[key(name)]]
        elif name.isdecimal() and 1 <= int(name) <= len(names):
            chosen[field] = [int(name) - 1]
    taken, own_names = {place for (place,) in chosen.values()}, tool_of(names, options).columns
    for field, usual in USUAL_NAMES.items():
        spellings = [key(own_names[field])] if field in own_names else usual
        found = [place for name in spellings for place in places.get(name, ()) if place not in taken]
        if found and field not in options.columns and not (field == "user" and options.columns.keys() & AUTHOR_FIELDS):
            chosen[field] = found
    return chosen


def settle_columns(names: Sequence[str], sample: Sample, options: ReadOptions) -> Layout:
    """The column of each field, now that a sample shows what they hold. Raises `NoTweetsError` if they make no post."""
    columns = [Profile(place, name, sample) for place, name in enumerate(names)]
    candidates = {field: _namesakes_ordered(found, columns) for field, found in _candidates(names, options).items()}
    places = {}
    for field, found in candidates.items():
        fits = _FITS.get(field) if field not in options.columns else None
        if (place := next((one for one in found if not fits or fits(columns[one])), None)) is not None:
            places[field] = place
    if "created_at" in candidates:
        places |= _time_columns([columns[place] for place in candidates["created_at"]])
    if len(texts := candidates.get("text", [])) > 1 and key(names[texts[0]]) != key(names[texts[1]]):
        places["other_text"] = texts[1]

    def values(field: str) -> list[str]:
        return columns[places[field]].values if field in places else []

    is_on_bluesky = any(map(ids.from_at_uri, values("permalink")))
    if places.keys() & AUTHOR_FIELDS and not is_on_bluesky:
        places.pop("permalink", None)
    guessed = _guess(places, columns, options) if tool_of(names, options).name in ("table", "weibo") else []
    if places.keys() & (AUTHOR_FIELDS | {"permalink"}):
        places.pop("name", None)
    if not is_on_bluesky and not any(map(ids.is_did, values("user_id"))):
        places.pop("seen_at", None)

    usable = set(places)
    if "created_at" not in places and sample and not _mostly(_holds_time, values("post_id")):
        usable.discard("post_id")
    _require(places, usable, names, columns, options)
    return Layout(places, guessed)


def _guess(places: dict[str, int], columns: Sequence[Profile], options: ReadOptions) -> list[str]:
    """Add to `places` what the values show, and return those fields."""
    named = dict(places)

    def spare() -> list[Profile]:
        return [column for column in columns if column.place not in places.values()]

    def find(field: str, least: float = 0) -> None:
        if field not in options.columns and (place := guesses.choose(field, spare(), least)) is not None:
            places[field] = place

    has_author = bool(places.keys() & _NEEDS["user_name"])
    for field in ("created_at", "text", "links"):
        if field not in places:
            find(field, least=3 if field == "text" and "hashtags" in places else 0)
    if not places.keys() & {"user_id", "permalink"} and not options.author and not (has_author and "user" in places):
        find("user_id")
    if not places.keys() & {"user_name", "user", "permalink"} and not options.author:
        find("user_name", least=2 if has_author or "user_id" in places else 0)

    given = columns[places["post_id"]] if "post_id" in places else None
    is_of_comments = "text" in places and columns[places["text"]].says(("comment",))
    if given is None or given.distinct < 0.9 * len(given.values) or is_of_comments or given.says(("post",)):
        find("post_id", least=0 if given is None else 2)
        if given and places["post_id"] != given.place:  # comments, under the id of the post that they answer
            places.setdefault("reply_post_id", given.place)
    for column in spare():
        reference = guesses.reference_field(column.name)
        if reference and reference not in places and column.values and column.holds_ids:
            places[reference] = column.place
    if "text" in places and "text" not in named and _lists_accounts(places, columns):
        del places["text"]
    return [field for field, place in places.items() if named.get(field) != place]


def _lists_accounts(places: Mapping[str, int], columns: Sequence[Profile]) -> bool:
    """A list of profiles also has a handle, a time and a description, but no account twice."""
    authors = [columns[places[field]] for field in AUTHOR_FIELDS & places.keys()]
    is_description = columns[places["text"]].says(("description",))
    return is_description and all(author.distinct == len(author.values) for author in authors)


def _namesakes_ordered(found: list[int], columns: Sequence[Profile]) -> list[int]:
    """Of two columns of one name, the post's own varies more than its author's, and its times and ids are later."""
    names = [key(_SECOND_OF_ITS_NAME.sub("", columns[place].name)) for place in found]
    if len(set(names)) == len(names):
        return found

    def rank(name: str, place: int) -> tuple[int, int, int]:
        column = columns[place]
        latest = max((times.instant_or_none(value) or len(value) for value in column.values), default=0)
        return names.index(name), -column.distinct, -latest

    return [place for name, place in sorted(zip(names, found, strict=True), key=lambda pair: rank(*pair))]


def describe(names: Sequence[str], places: Mapping[str, int], tool_columns: Collection[int]) -> str:
    """Which column became which field, and which were left out."""
    used = ", ".join(f"{field} = {shown(names[place])}" for field, place in sorted(places.items(), key=lambda p: p[1]))
    if tool_columns:
        used += f", and by the format's own rules {_listed([names[place] for place in tool_columns])}"
    taken = {*places.values(), *tool_columns}
    others = [name for place, name in enumerate(names) if name and place not in taken]
    return f"{used}. Left out: {_listed(others)}" if others else used


def _require(
    places: Mapping[str, int],
    usable: Collection[str],
    names: Sequence[str],
    columns: Sequence[Profile],
    options: ReadOptions,
) -> None:
    """Name all that is missing at once, with the likeliest columns. --column is advised only if a column is left."""
    absent = {field: name for field, name in options.columns.items() if field not in places}
    missing = [need for need, met_by in _NEEDS.items() if met_by.isdisjoint({*usable, *absent})]
    if options.author and "user_name" in missing:
        missing.remove("user_name")
    if options.default_time and "created_at" in missing:
        missing.remove("created_at")
    causes = [f"it has no column {shown(name)}" for field, name in absent.items() if field not in usable]
    left = {place for place, name in enumerate(names) if name} - set(places.values())
    by_column = [need for need in missing if need != "user_name" or len(left) >= len(missing)]
    flags: list[str] = []
    if len(by_column) > len(left):
        lacks = " or ".join("time" if need == "created_at" else need for need in by_column)
        causes.append(f"it has no column for a post's {lacks}")
    elif missing:
        spare = [column for column in columns if column.place in left]
        offers = {need: [one.name for _, one in guesses.ranked(need, spare)[:_OFFERED]] for need in by_column}
        for need, offered in offers.items():
            flags += ["--column", f"{need}={offered[0] if offered else 'NAME'}"]
        if "user_name" in missing and "user_name" not in by_column:
            flags += ["--author", "HANDLE"]
        or_author = " (or --author HANDLE, for one account's posts)" if "user_name" in by_column else ""
        causes.append(f"it needs {shlex.join(flags)}{or_author} to be read as posts")
        causes += [
            f"the likeliest for {need} are {_listed(offered)}" for need, offered in offers.items() if offered[1:]
        ]
    if causes:
        likeliest_first = sorted(names, key=lambda name: len(names) > _NAMED and not guesses.may_matter(name))
        raise NoTweetsError(f"{'; '.join(causes)}; its columns are {_listed(likeliest_first)}", flags)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names[:_NAMED])) + (f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else "")


def _mostly(test: Any, values: list[str]) -> bool:
    return 2 * sum(bool(test(value)) for value in values) > len(values)


def _holds_time(post_id: str) -> bool:
    return len(post_id) < 30 and bool(ids.time_in_id(ids.id_or_none(post_id)))


def _are_flags(column: Profile) -> bool:
    """A column called `retweet` may also hold a count, or the original post."""
    return all(value.lower() in YES + NO for value in column.values)


def _are_hashtags(column: Profile) -> bool:
    """`tags` are as often a video's keywords or a researcher's codes."""
    return key(column.name) != "tags" or column.share(lambda value: "#" in value or "/tags/" in value) > 0


# Names that mean other things too. The column counts only if its values fit.
_FITS: dict[str, Callable[[Profile], bool]] = {
    **dict.fromkeys(FLAGS, _are_flags),
    "hashtags": _are_hashtags,
    "permalink": lambda column: _mostly(lambda value: permalinks.read(value) or ids.from_at_uri(value), column.values),
    "user_created": lambda column: _mostly(lambda value: re.search(r"\d:\d\d:\d\d", value), column.values),
    "reposter_name": lambda column: not column.values or (column.holds_ids and not _are_flags(column)),
}


def _time_columns(candidates: list[Profile]) -> dict[str, int]:
    """The first column with both date and time, or else a date column and a time column."""
    dates, clocks = [], []
    for column in candidates:
        if not column.values:
            continue
        value = column.values[0]
        if re.fullmatch(r"\d\d?:\d\d[\d:.]*\s*[A-Za-z.+\d:-]*", value):
            clocks.append(column.place)
        elif times.has_clock(value) or re.fullmatch(r"\d{9,}(\.\d+)?|\d{5}[.,]\d+", value):
            return {"created_at": column.place}
        else:
            dates.append(column.place)
    if dates and clocks:
        return {"created_at": dates[0], "clock": clocks[0]}
    return {"created_at": dates[0] if dates else candidates[0].place}
