"""Find the accounts that acted on one item at nearly the same time, in plain NumPy.

An *action* is a post's use of an item: the post that it reposts, its text, a link, a hashtag new to its author, or
a sketch of its words that near copies share.
Two accounts' actions on one item are *close* within the window, and *near* within NEAR_WINDOWS windows. How often a
pair is near without being close tells a shared interest from a shared clock.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_hashtags.common.arrays import ranges, ratio
from spark_hashtags.common.sparse import batches_by_cost

KINDS = ("repost", "text", "link", "hashtag", "caption")
NO_ITEM = 0
EVENTS_KEPT = 50  # of a finding
NEAR_WINDOWS = 20
MOST_PARTNERS = 100  # the later actions that one is paired with, so that a viral item costs its size and not its square
_PAIRS_AT_ONCE = 1_000_000
_PRIOR_PAIRS = 10  # the weight of the archive's usual chance, against an item's own
_LEAST_CHANCE = 1.5 / NEAR_WINDOWS


def _repeated(keys: np.ndarray) -> np.ndarray:
    """Mark the keys that occur more than once. Sorting finds them far sooner than a hash table of all keys."""
    ordered = np.sort(keys)
    return pd.Series(keys, copy=False).isin(ordered[1:][ordered[1:] == ordered[:-1]]).to_numpy()


class Coactions(NamedTuple):
    """Close actions of two accounts, of which `user` has the lower key. Shape (pairs of actions,)."""

    kind: np.ndarray
    user: np.ndarray
    other: np.ndarray
    second: np.ndarray  # of the earlier
    chance: np.ndarray  # that two near actions on this item are close, in thousandths
    post: np.ndarray
    other_post: np.ndarray

    @property
    def pair(self) -> np.ndarray:
        return pair_keys(self.kind, self.user, self.other)


class NearMisses(NamedTuple):
    """Near actions that are not close. They are most of the data, so they hold only what the timing test needs."""

    pair: np.ndarray
    moment: np.ndarray
    chance: np.ndarray


class AccountCounts(NamedTuple):
    """Numbers that add up for each account and kind."""

    kind: np.ndarray
    user: np.ndarray
    number: np.ndarray


Columns = TypeVar("Columns", Coactions, NearMisses, AccountCounts)


def take(found: Columns, rows: np.ndarray | slice) -> Columns:
    return type(found)._make(column[rows] for column in found)


def joined(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])._make(map(np.concatenate, zip(*parts, strict=True)))


def added_up(parts: Sequence[AccountCounts]) -> AccountCounts:
    """With each account and kind once."""
    groups = pa.table(joined(parts)._asdict()).group_by(["kind", "user"], use_threads=False)
    sums = groups.aggregate([("number", "sum")])
    return AccountCounts(
        sums["kind"].to_numpy(), sums["user"].to_numpy(), sums["number_sum"].cast(pa.int32()).to_numpy()
    )


def _moments(seconds: np.ndarray, window: int) -> np.ndarray:
    """Number the spans of one window. The numbers are only compared, so they may wrap around."""
    return (seconds // window).astype(np.int32)


class Actions:
    """All actions on some items, from rows (kind, item, second, user, post), in order of item and time."""

    def __init__(self, rows: pa.Table, window: int) -> None:
        item = rows["item"].to_numpy()
        rows = rows.filter(_repeated(item) & (item != NO_ITEM))  # most items have one action
        rows = rows.sort_by([(name, "ascending") for name in ("item", "second", "user", "post")])
        self.window = window
        self.kind, item, self.second, self.user, self.post = (
            rows[name].to_numpy() for name in ("kind", "item", "second", "user", "post")
        )
        self._item = np.cumsum(np.diff(item, prepend=item[:1]) != 0, dtype=np.int32)
        clock = (self._item.astype(np.int64) << 40) + self.second - self.second.min(initial=0)
        place = np.arange(len(item))
        # How many later actions lie within 1, 2, 3 and NEAR_WINDOWS windows. Shape (4, actions).
        self._later = np.array(
            [
                np.searchsorted(clock, clock + windows * window, "right") - place - 1
                for windows in (1, 2, 3, NEAR_WINDOWS)
            ],
            np.int32,
        )

    @property
    def partners(self) -> np.ndarray:
        """How many later actions each is paired with."""
        return self._later[3].clip(max=MOST_PARTNERS).astype(np.int64)

    @property
    def crowded(self) -> int:
        """The actions that have more close ones than they are paired with."""
        return int((self._later[0] > MOST_PARTNERS).sum())

    def lags(self) -> np.ndarray:
        """Count the pairs in the second window, in the third, and in all but the first. Shape (3, kinds).

        Large items are left out: they have estimates of their own, and would drown those of the small.
        """
        close, two, three, near = self._later * (np.bincount(self._item, self._later[3]) <= 1_000)[self._item]
        return np.array([np.bincount(self.kind, one, len(KINDS)) for one in (two - close, three - two, near - close)])

    def chances(self, lags: np.ndarray) -> np.ndarray:
        """Estimate the chance that a near partner of each action is close. `lags` is the sum over the archive.

        The first window would count the very pairs that are on trial, so its rate is extrapolated from the next two.
        """
        rise = 1.2 * ((lags[0] + 10) / (lags[1] + 10)).clip(1.25, 3)
        usual = ratio(rise * lags[0], rise * lags[0] + lags[2], 0).clip(_LEAST_CHANCE, 0.5)[self.kind]
        close, two, _, near = (np.bincount(self._item, one)[self._item] for one in self._later)
        expected = rise[self.kind] * (two - close)
        chance = (expected + _PRIOR_PAIRS * usual) / (expected + near - close + _PRIOR_PAIRS)
        # In a crowd only the nearest are paired, so more of them are close, as far as near ones go unseen.
        unseen = (self._later[3] - np.maximum(self._later[0], self.partners)) / np.maximum(self._later[3], 1)
        in_crowd = np.minimum(self._later[0] / MOST_PARTNERS, 2 * unseen).clip(max=1)
        return np.maximum(chance, in_crowd).clip(_LEAST_CHANCE)

    def coactions(self, lags: np.ndarray) -> Iterator[tuple[Coactions, NearMisses]]:
        chance, moment = np.ceil(1_000 * self.chances(lags)).astype(np.int16), _moments(self.second, self.window)
        partners = self.partners
        for rows in batches_by_cost(partners, _PAIRS_AT_ONCE):
            early, late = np.repeat(rows, partners[rows]), ranges(rows + 1, partners[rows])
            first, second = self.user[early], self.user[late]
            is_close, differ = late - early <= self._later[0][early], first != second
            pair = pair_keys(self.kind[early], np.minimum(first, second), np.maximum(first, second))
            missed = early[differ & ~is_close]
            misses = NearMisses(pair[differ & ~is_close], moment[missed], chance[missed])
            early, late, in_order = (column[differ & is_close] for column in (early, late, first < second))
            one, other = np.where(in_order, early, late), np.where(in_order, late, early)
            columns = self.kind[early], self.user[one], self.user[other], self.second[early], chance[early]
            yield Coactions(*columns, self.post[one], self.post[other]), misses


class AccountPairs(NamedTuple):
    """What is known of two accounts in one kind. Of those that were never close, only the counts. Shape (pairs,)."""

    kind: np.ndarray
    user: np.ndarray
    other: np.ndarray
    occasions: np.ndarray  # the spans of one window in which they were near
    events: np.ndarray  # those in which they were close
    by_chance: np.ndarray  # the events that timing like other people's would give
    post: np.ndarray  # of the last event
    other_post: np.ndarray


def pair_keys(kind: np.ndarray, user: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (user * 1_000_003 + other) * len(KINDS) + kind  # wraps around, and so is a hash


def _in_order(found: Coactions) -> Coactions:
    """By pair, and then by time."""
    pair = found.pair
    order = np.argsort(pair)
    # Most pairs met once, so only the others need the slow sort by several keys.
    same = np.diff(pair[order]) == 0
    again = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows = order[again]
    order[again] = rows[np.lexsort((found.other_post[rows], found.post[rows], found.second[rows], pair[rows]))]
    return take(found, order)


def latest_events(found: Coactions, pairs: np.ndarray, window: int) -> Coactions:
    """One coaction for each of the last EVENTS_KEPT events of the pairs with these keys."""
    found = _in_order(take(found, np.isin(found.pair, pairs)))
    is_last = np.ones(len(found.second), bool)
    is_last[:-1] = (np.diff(found.pair) != 0) | (np.diff(found.second // window) != 0)
    pair = (found := take(found, is_last)).pair
    return take(found, pair.searchsorted(pair, "right") - np.arange(len(pair)) <= EVENTS_KEPT)


def account_pairs(found: Coactions, misses: NearMisses, window: int) -> AccountPairs:
    """Add up all coactions of some pairs. Those of one moment, as of a post with three links, are one occasion."""
    found = _in_order(found)
    met = found.pair
    near = joined([NearMisses(met, _moments(found.second, window), found.chance), misses])
    kept = np.flatnonzero(_repeated(near.pair) | (np.arange(len(near.pair)) < len(met)))
    order = kept[np.lexsort((near.moment[kept], near.pair[kept]))]
    pair, moment, chance = take(near, order)
    new_pair = np.diff(pair, prepend=~pair[:1]) != 0
    new_occasion = new_pair | (np.diff(moment, prepend=0) != 0)
    occasion, of_pair = np.cumsum(new_occasion) - 1, (np.cumsum(new_pair) - 1)[new_occasion]
    events = np.bincount(of_pair, np.bincount(occasion, order < len(met)) > 0).astype(np.int64)
    last = take(found, np.flatnonzero(np.diff(met, append=~met[-1:])))  # in the pairs' order

    def of_last(values: np.ndarray) -> np.ndarray:
        column = np.zeros(len(events), values.dtype)
        column[events > 0] = values
        return column

    by_chance = np.bincount(of_pair, np.bincount(occasion, chance).clip(max=1_000)) / 1_000
    kind, user, other, post, other_post = map(of_last, (last.kind, last.user, last.other, last.post, last.other_post))
    return AccountPairs(kind, user, other, np.bincount(of_pair), events, by_chance, post, other_post)
