"""Choose the bounded groups of users that reach the driver: the reference users, and those who give examples.

Each step's result for one block can be merged with another's, and gives the same whatever the blocks.
"""

from typing import NamedTuple

import numpy as np

from spark_hashtags.common.arrays import find
from spark_hashtags.common.sparse import rank_in_run
from spark_hashtags.recommend.ranker.history import YEAR, Span
from spark_hashtags.recommend.users import SAMPLE_BITS, Users

GROUP_USERS, GROUP_POSTS = 5_000, 1_000_000
_SHARE_FOR_COMMUNITIES = 0.3  # of those bounds, on top of them
_REPRESENTATIVES, _FEWEST_USERS, _RECENT_DAYS = 5, 3, 112


class Queue(NamedTuple):
    """Users in order of priority, lowest first, with the posts that each would bring. Shape (users,)."""

    priority: np.ndarray
    keys: np.ndarray
    posts: np.ndarray

    def take(self, rows: np.ndarray) -> "Queue":
        return Queue._make(column[rows] for column in self)

    def joined(self, other: "Queue") -> "Queue":
        return Queue._make(map(np.concatenate, zip(self, other, strict=True)))

    def first(self) -> "Queue":
        return self.take(np.lexsort((self.keys, self.priority))[:GROUP_USERS])

    def admitted(self, share: float = 1) -> np.ndarray:
        """The sorted keys of as many as fit within this share of the bounds."""
        fitting = np.searchsorted(np.cumsum(self.posts), share * GROUP_POSTS)
        return np.sort(self.keys[: max(1, min(fitting, round(share * GROUP_USERS)))])

    def may_leave_out(self) -> bool:
        """Whether a bound is reached, so that some users may not be admitted."""
        admitted = len(self.admitted())
        return admitted < len(self.keys) or admitted == GROUP_USERS


def most_active(users: Users, posts: np.ndarray, days_back: int) -> Queue:
    """Those with the most uses of hashtags in the year before `days_back`."""
    uses = users.summed(1 * Span(0, YEAR).earlier(days_back).holds(users.ages)).sum(axis=1)
    return Queue(-uses, users.keys, posts).take(users.has_history).first()


def at_random(users: Users, posts: np.ndarray, share: float) -> Queue:
    draw = users.keys % SAMPLE_BITS
    return Queue(draw, users.keys, posts).take(users.has_history & (draw < share * SAMPLE_BITS)).first()


class PanelCoverage(NamedTuple):
    """How well the most active users cover each hashtag's recent users, and a few of the others."""

    inside: np.ndarray  # (hashtags,): its users who are among the most active
    outside: np.ndarray  # (hashtags,)
    others: Queue  # the priority is the hashtag

    @classmethod
    def of(cls, users: Users, posts: np.ndarray, leaders: np.ndarray, days_back: int) -> "PanelCoverage":
        recent = users.summed(1 * Span(0, _RECENT_DAYS).earlier(days_back).holds(users.ages))
        row, item = recent.nonzero()
        led = (find(leaders, users.keys) >= 0)[row]
        inside, outside = (np.bincount(item[part], minlength=recent.shape[1]) for part in (led, ~led))
        return cls(inside, outside, _few_of_each(Queue(item, users.keys[row], posts[row]).take(~led)))

    def plus(self, other: "PanelCoverage") -> "PanelCoverage":
        others = _few_of_each(self.others.joined(other.others))
        return PanelCoverage(self.inside + other.inside, self.outside + other.outside, others)

    def representatives(self) -> np.ndarray:
        """The keys of a few users of each hashtag that the most active leave out, the largest such hashtags first."""
        item = self.others.priority
        rows = np.flatnonzero((self.inside[item] < 2) & (self.outside[item] >= _FEWEST_USERS))
        queue = self.others.take(rows[np.lexsort((self.others.keys[rows], -self.outside[item[rows]]))])
        return queue.take(np.sort(np.unique(queue.keys, return_index=True)[1])).admitted(_SHARE_FOR_COMMUNITIES)


def _few_of_each(queue: Queue) -> Queue:
    """Keep each hashtag's lowest keys. Keys are hashes, so the hashtags of one community mostly keep the same users."""
    queue = queue.take(np.lexsort((queue.keys, queue.priority)))
    return queue.take(rank_in_run(queue.priority) < _REPRESENTATIVES)
