"""Explain the ranker's scores by the groups of features that raised them most, each with the facts behind it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_hashtags.recommend.reasons import counted, either, phrase

Columns = dict[str, np.ndarray]
_SECOND_REASON_THRESHOLD = 0.1  # in log odds
_LONG_SHOT = 0.01


class Facts:
    """The features of the rows that one sentence is for."""

    def __init__(self, columns: Columns, rows: np.ndarray, shared_words: Callable[[np.ndarray], pa.Array]) -> None:
        self._columns, self._rows, self._shared_words = columns, rows, shared_words

    def __getitem__(self, feature: str) -> np.ndarray:
        return self._columns[feature][self._rows]

    def shared_words(self) -> pa.Array:
        return self._shared_words(self._rows)


Case = tuple[np.ndarray, Callable[[Facts], str | pa.Array]]  # where it holds, and its sentence


class ReasonGroup(NamedTuple):
    """Some features whose contributions are added up, and the sentences that can explain them."""

    prefixes: tuple[str, ...]  # of its features; the first group that matches has the feature
    cases: Callable[[Columns], list[Case]]  # the first that holds is said; with none, the group is passed over


def _count(x: Columns, feature: str, noun: str, after: str, before: str = "") -> Case:
    return x[feature] > 0, lambda facts: phrase(before, counted(facts[feature], noun), after)


def _activity(x: Columns) -> list[Case]:
    return [_count(x, "recency/user_hashtags_28d", "hashtag", " in the last 28 days", "the user posted ")]


def _own(x: Columns) -> list[Case]:
    def say(facts: Facts) -> pa.Array:
        days = facts["recency/last_use"]
        when = either(days < 1, "within the last day", phrase("last ", counted(np.floor(days), "day"), " ago"))
        return phrase("used ", counted(facts["recency/uses"], "time"), ", ", when)

    return [(x["recency/uses"] > 0, say)]


def _trend(x: Columns) -> list[Case]:
    periods = (("7d", " this week"), ("28d", " in the last 28 days"), ("ever", " so far"))
    return [_count(x, f"popularity/users_{span}", "user", " posted it" + words) for span, words in periods]


def _season(x: Columns) -> list[Case]:
    last_year = " posted it in the same weeks last year"
    _, with_this_user = _count(x, "season/users_year_1", "user", last_year + ", and so did this user")
    return [
        (x["season/due_over_dates"] > 2, lambda _: "its date moves from year to year, and it is due in these weeks"),
        ((x["season/own_year_1"] > 0) & (x["season/users_year_1"] > 1), with_this_user),
        (x["season/own_years"] > 0, lambda _: "the user has posted it at this time of year before"),
        _count(x, "season/users_year_1", "user", last_year),
        (x["season/nearby"] > 0, lambda _: "it was posted at this time in earlier years"),
    ]


def _co_use(x: Columns) -> list[Case]:
    return [(x["neighbours/co_use"] > 0, lambda _: "it appears in posts together with the user's recent hashtags")]


def _neighbours(x: Columns) -> list[Case]:
    def among(feature: str, when: str) -> Case:
        def say(facts: Facts) -> pa.Array:
            found = counted(facts["neighbours/found"], "similar user")
            return phrase(facts[feature].astype(int), " of ", found, " posted it" + when)

        return x[feature] > 0, say

    return [among("neighbours/users_7d", " this week"), among("neighbours/users_28d", " in the last 28 days")]


def _followees(x: Columns) -> list[Case]:
    periods = (
        ("7d", " took it up this week"),
        ("28d", " took it up in the last 28 days"),
        ("ever", " posted it before"),
    )
    return [_count(x, f"graph/adopted_{span}", "contact", words) for span, words in periods]


def _name(x: Columns) -> list[Case]:
    is_new = x["recency/uses"] == 0
    return [((x["words/similar_name"] > 0) & is_new, lambda _: "its name resembles hashtags that the user posts")]


def _words(x: Columns) -> list[Case]:
    def typical(facts: Facts) -> pa.Array:
        named = phrase("the user lately wrote words that go with it: ", facts.shared_words())
        return named.fill_null("the user lately wrote a phrase that goes with it")

    return [
        _count(x, "words/own_spelt_out_28d", "recent post", "", "the user spelt it out in "),
        (x["words/match"] > 0.02, typical),
        (x["words/alike_lately"] > 0, lambda _: "users who write alike have posted it lately"),
    ]


def _profile(x: Columns) -> list[Case]:
    return [(x["dimensions/alike_lately"] > 0, lambda _: "users with a similar weekly profile have posted it lately")]


REASON_GROUPS = (
    ReasonGroup(
        (
            "recency/user_",
            "popularity/user_",
            "season/user_",
            "dimensions/user_",
            "graph/followees",
            "neighbours/found",
        ),
        _activity,
    ),
    ReasonGroup(("recency/",), _own),
    ReasonGroup(("popularity/",), _trend),
    ReasonGroup(("season/",), _season),
    ReasonGroup(("neighbours/co_use",), _co_use),
    ReasonGroup(("neighbours/",), _neighbours),
    ReasonGroup(("graph/",), _followees),
    ReasonGroup(("words/similar_name",), _name),
    ReasonGroup(("words/",), _words),
    ReasonGroup(("dimensions/",), _profile),
)


def reason_group_of(feature: str) -> int:
    """Return the index in REASON_GROUPS of a feature's group."""
    return next(number for number, group in enumerate(REASON_GROUPS) if feature.startswith(group.prefixes))


def reasons(
    columns: Columns,
    contributions: np.ndarray,
    probabilities: np.ndarray,
    shared_words: Callable[[np.ndarray], pa.Array],
    *,
    among_users: bool,
) -> pa.Array:
    """Word the one or two largest `contributions` (rows, groups) of each row.

    A user's own activity lifts all hashtags alike, so it is a reason only where users are compared. `shared_words`
    lists, for some rows, the hashtag's typical words that the user has written.
    """
    size, cases = len(contributions), [group.cases(columns) for group in REASON_GROUPS]
    can_be_said = np.column_stack([np.any([holds for holds, _ in own], axis=0) for own in cases])
    can_be_said[:, 0] &= among_users
    worth, every = np.where(can_be_said, contributions, -np.inf), np.arange(size)
    first = worth.argmax(1)
    has_first = can_be_said[every, first]
    worth[every, first] = -np.inf
    second, unlikely = worth.argmax(1), probabilities < _LONG_SHOT
    has_second = (worth[every, second] > _SECOND_REASON_THRESHOLD) & ~unlikely

    def sentences(group: np.ndarray, wanted: np.ndarray) -> pa.Array:
        """Only the sentences that are used get built, since strings cost far more than numbers."""
        parts, place = [pa.array(["no single fact stands out"])], np.zeros(size, int)
        for number, own in enumerate(cases):
            rows = np.flatnonzero(wanted & (group == number))
            for holds, say in own:
                if len(chosen := rows[holds[rows]]):
                    words = say(Facts(columns, chosen, shared_words))
                    place[chosen] = sum(map(len, parts)) + np.arange(len(chosen))
                    parts.append(pa.repeat(words, len(chosen)) if isinstance(words, str) else words)
                    rows = rows[~holds[rows]]
        return pa.concat_arrays(parts).take(place)

    opening = either(unlikely, "a long shot, with only a weak sign: ", "")
    return phrase(
        opening, sentences(first, has_first), either(has_second, phrase("; ", sentences(second, has_second)), "")
    )
