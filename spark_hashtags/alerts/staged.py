"""Measure the signs that a rush of accounts is organised. None of them rests on what is normal in the archive."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_hashtags.alerts.uses import UNKNOWN, flag
from spark_hashtags.common.arrays import find, ranges
from spark_hashtags.common.near_copies import NO_TEXT
from spark_hashtags.data.coverage import DAY

RUSH = 1_800  # seconds
TIGHT = 0.6  # the share of a hashtag's users that must begin within the rush
FEWEST_USERS = 10
CREW_MEMORY = 90 * DAY
_MOST = 0.6  # the share of the rush that must show a sign
_MANY_POSTS, _FEWEST_FOR_POSTS = 4, 20  # a few friends who chat also post often
_COPIES = 3
_CREW_SAMPLE = 1_000
_SAME_CREW, _OF_EARLIER_CREW = 0.75, 0.25
# Since 2016 a Twitter account's id holds the millisecond in which it was opened.
_DATED_ID = re.compile(r"[7-9]\d{17}|[1-8]\d{18}", re.ASCII)
_TWITTER_EPOCH_MS, _ID_SHIFT = 1_288_834_974_657, 22


class Signs(NamedTuple):
    """The measures of one hashtag's users in a period, as the columns of `surges`."""

    users: int
    rush_users: int
    median_posts: float
    copying_users: int
    same_week_users: int
    bot_users: int
    returning_users: int = 0

    @property
    def is_tight(self) -> bool:
        return self.rush_users >= max(FEWEST_USERS, TIGHT * self.users)

    def shown(self) -> list[str]:
        """The measures that are high enough to count."""
        counts = ("copying_users", "same_week_users", "bot_users")
        passed = {name: getattr(self, name) >= _MOST * self.rush_users for name in counts}
        passed["median_posts"] = self.median_posts >= _MANY_POSTS and self.rush_users >= _FEWEST_FOR_POSTS
        passed["returning_users"] = self.returning_users >= _SAME_CREW * self.rush_users
        return [name for name, passes in passed.items() if passes]

    @property
    def is_staged(self) -> bool:
        return self.is_tight and bool(self.shown())


class Rush(NamedTuple):
    """The 30 minutes in which most of a period's users began."""

    start: int  # on the clock
    signs: Signs
    crew: np.ndarray  # the sorted keys of those users


def measure(uses: pa.Table, earliest: int | None = None, start: int | None = None) -> Rush:
    """Find the rush among one hashtag's uses, which are in order. It starts at `start`, or not before `earliest`."""
    user = uses["user"].to_numpy()
    keys, firsts, posts = np.unique(user, return_index=True, return_counts=True)
    began = uses["clock"].to_numpy()[firsts]
    if start is None:
        times = np.sort(began)
        followers = times.searchsorted(times + RUSH, "right") - np.arange(len(times))
        start = int(times[np.argmax(followers if earliest is None else followers * (times >= earliest))])
    in_rush = (began >= start) & (began <= start + RUSH)
    crew = keys[in_rush]
    first_uses = uses.select(["user_id", "opened", "bot"]).take(firsts[in_rush])
    signs = Signs(
        users=len(keys),
        rush_users=len(crew),
        median_posts=float(np.median(posts)),
        copying_users=_copying(find(crew, user), uses),
        same_week_users=_opened_together(first_uses),
        bot_users=int(flag(first_uses, "bot").sum()),
    )
    return Rush(start, signs, crew)


def _copying(member: np.ndarray, uses: pa.Table) -> int:
    """Twitter gives each pasted link a short form of its own, so copies that share one are reposts without a mark."""
    fingerprint, link = (uses[name].to_numpy() for name in ("fingerprint", "short_link"))
    written = (member >= 0) & (fingerprint != NO_TEXT)
    _, text = np.unique(fingerprint[written], return_inverse=True)

    def distinct(values: np.ndarray) -> np.ndarray:
        _, firsts = np.unique(values[written] * 1_000_003 + text, return_index=True)
        return np.bincount(text[firsts])[text]

    copies = np.minimum(distinct(member), distinct(np.where(link == NO_TEXT, member, link)))
    return len(np.unique(member[written][copies >= _COPIES]))


def _opened_together(accounts: pa.Table) -> int:
    stated = accounts["opened"].to_numpy()
    undated = accounts["user_id"].filter(stated == UNKNOWN).to_pylist()
    ids = np.array(list(map(int, filter(_DATED_ID.fullmatch, undated))), np.int64)
    decoded = np.unique(((ids >> _ID_SHIFT) + _TWITTER_EPOCH_MS) // 1_000)  # invented ids that count up share a second
    opened = np.sort(np.concatenate([stated[stated != UNKNOWN], decoded]))
    return int((opened.searchsorted(opened + 7 * DAY) - np.arange(len(opened))).max(initial=0))


class Crew(NamedTuple):
    """The users of a rush that was staged by its own signs. A large crew is known by its lowest keys, as in MinHash."""

    second: int
    users: int
    keys: np.ndarray

    @classmethod
    def of(cls, second: int, keys: np.ndarray) -> "Crew":
        return cls(second, len(keys), keys[:_CREW_SAMPLE].copy())


class Crews:
    """An index from users to the staged rushes that they were in."""

    def __init__(self, crews: Sequence[Crew] = ()) -> None:
        self.crews = list(crews)
        keys = np.concatenate([np.zeros(0, np.int64), *(crew.keys for crew in crews)])
        order = np.argsort(keys)
        self._keys = keys[order]
        self._crew = np.repeat(np.arange(len(crews)), [len(crew.keys) for crew in crews])[order]

    def returning(self, crew: Crew, before: int) -> int:
        """The most of this crew's users who were in one earlier crew, and were a fair part of it."""
        first = self._keys.searchsorted(crew.keys)
        met = self._crew[ranges(first, self._keys.searchsorted(crew.keys, "right") - first)]
        most = 0
        for number, shared in zip(*np.unique(met, return_counts=True), strict=True):
            earlier = self.crews[number]
            shared = shared * max(one.users / len(one.keys) for one in (crew, earlier))  # undoes the sampling
            if before - CREW_MEMORY <= earlier.second < before and shared >= _OF_EARLIER_CREW * earlier.users:
                most = max(most, min(round(shared), crew.users))
        return most
