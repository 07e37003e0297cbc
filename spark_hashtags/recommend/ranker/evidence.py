"""Explain the ranker's scores by the groups of features that raised them most, each with the facts behind it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.recommend.reasons import Words, counted, either, phrase

Columns = dict[str, np.ndarray]
Case = tuple[np.ndarray, Words]
_SECOND_REASON_THRESHOLD = 0.1  # in log odds


class ReasonGroup(NamedTuple):
    """Some features whose contributions are added up, and the sentences that can explain them."""

    prefixes: tuple[str, ...]  # of its features; the first group that matches has the feature
    cases: Callable[[Columns], list[Case]]  # the first that holds is said; with none, the group is passed over


def _activity(x: Columns) -> list[Case]:
    count = x["recency/user_hashtags_28d"]
    return [(count > 0, phrase("the user posted ", counted(count, "hashtag"), " in the last 28 days"))]


def _own(x: Columns) -> list[Case]:
    days = np.nan_to_num(x["recency/last_use"])
    when = either(days < 1, "within the last day", phrase("last ", counted(np.floor(days), "day"), " ago"))
    return [(x["recency/uses"] > 0, phrase("used ", counted(x["recency/uses"], "time"), ", ", when))]


def _trend(x: Columns) -> list[Case]:
    periods = (("7d", " this week"), ("28d", " in the last 28 days"), ("ever", " so far"))
    counts = [(x[f"popularity/users_{span}"], words) for span, words in periods]
    return [(count > 0, phrase(counted(count, "user"), " posted it" + words)) for count, words in counts]


def _season(x: Columns) -> list[Case]:
    last_year = x["season/users_year_1"]
    others = phrase(counted(last_year, "user"), " posted it in the same weeks last year")
    return [
        ((x["season/own_year_1"] > 0) & (last_year > 1), phrase(others, ", and so did this user")),
        (x["season/own_years"] > 0, "the user has posted it at this time of year before"),
        (last_year > 0, others),
        (x["season/nearby"] > 0, "it was posted at this time in earlier years"),
    ]


def _co_use(x: Columns) -> list[Case]:
    return [(x["neighbours/co_use"] > 0, "it appears in posts together with the user's recent hashtags")]


def _neighbours(x: Columns) -> list[Case]:
    among = counted(x["neighbours/found"], "similar user")
    counts = [(x["neighbours/users_7d"], " this week"), (x["neighbours/users_28d"], " in the last 28 days")]
    return [(count > 0, phrase(count.astype(int), " of ", among, " posted it" + words)) for count, words in counts]


def _followees(x: Columns) -> list[Case]:
    periods = (
        ("7d", " took it up this week"),
        ("28d", " took it up in the last 28 days"),
        ("ever", " posted it before"),
    )
    counts = [(x[f"graph/adopted_{span}"], words) for span, words in periods]
    return [(count > 0, phrase(counted(count, "followee"), words)) for count, words in counts]


def _name(x: Columns) -> list[Case]:
    return [
        ((x["words/similar_name"] > 0) & (x["recency/uses"] == 0), "its name resembles hashtags that the user posts")
    ]


def _words(x: Columns) -> list[Case]:
    spelt = x["words/own_spelt_out_28d"]
    return [
        (spelt > 0, phrase("the user spelt it out in ", counted(spelt, "recent post"))),
        (x["words/match"] > 0.02, "the user's recent posts share its typical words"),
        (x["words/alike_lately"] > 0, "users who write alike have posted it lately"),
    ]


def _profile(x: Columns) -> list[Case]:
    return [(x["dimensions/alike_lately"] > 0, "users with a similar weekly profile have posted it lately")]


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


def reasons(columns: Columns, contributions: np.ndarray, *, among_users: bool) -> pa.Array:
    """Word the one or two largest `contributions` (rows, groups) of each row.

    A user's own activity lifts all hashtags alike, so it is a reason only where users are compared.
    """
    size, said = len(contributions), []
    for group in REASON_GROUPS:
        words = pa.nulls(size, pa.string())
        for holds, text in reversed(group.cases(columns)):
            words = pc.if_else(pa.array(holds), text, words)
        said.append(words)
    worth = np.where(np.column_stack([np.asarray(words.is_valid()) for words in said]), contributions, -np.inf)
    if not among_users:
        worth[:, 0] = -np.inf
    first, second = np.argsort(-worth, axis=1, kind="stable")[:, :2].T
    rows, every = np.arange(size), pa.concat_arrays(said)
    leading = either(np.isfinite(worth[rows, first]), every.take(first * size + rows), "no single fact stands out")
    return either(
        worth[rows, second] > _SECOND_REASON_THRESHOLD, phrase(leading, "; ", every.take(second * size + rows)), leading
    )
