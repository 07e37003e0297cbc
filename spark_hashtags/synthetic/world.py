"""Define who the synthetic users are, whom they follow, and when they post.

A user's traits are hashes of the seed and the user's number, so any part of the archive can be made on its own.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

START = datetime(2021, 1, 4, tzinfo=UTC)  # a Monday
FIRST_USER_ID = 10_000_000
_BURSTS_A_WEEK = 3
_BURST_SHARE = 0.25
_MUTUAL_TIES = 3


@dataclass(frozen=True)
class World:
    """The size and seed of a synthetic archive, from which everything in it follows."""

    users: int = 2_000
    hashtags: int = 400
    posts: int = 60_000
    weeks: int = 16
    seed: int = 0

    @property
    def end(self) -> datetime:
        return START + timedelta(weeks=self.weeks)

    @property
    def communities(self) -> int:
        """User u and hashtag h belong to the communities u mod this and h mod this."""
        return max(1, min(round(self.users**0.25), self.hashtags // 8))

    @property
    def bursts(self) -> int:
        """Burst b has a hashtag of its own, numbered `hashtags + b`."""
        return _BURSTS_A_WEEK * self.weeks

    def uniform(self, trait: str, *keys: ArrayLike) -> Floats:
        """Return a fixed draw from (0, 1) for each combination of keys, by the SplitMix64 mixer."""
        state = np.array([self.seed], np.uint64) ^ np.frombuffer(trait.encode().ljust(8)[:8], np.uint64)
        for key in (0, *keys):
            state = state + np.asarray(key).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
            state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            state ^= state >> np.uint64(31)
        return ((state >> np.uint64(12)) + 0.5) / 2.0**52

    def member(self, community: Ints, total: int, draw: Floats, skew: float) -> Ints:
        """Pick one of a community's users or hashtags. Low numbers are popular, the more so as `skew` grows."""
        size = (total - community + self.communities - 1) // self.communities
        return community + self.communities * (size * draw**skew).astype(np.int64)

    @cached_property
    def activity(self) -> Floats:
        """The cumulative share of posts by user: log-normal, so that a few write much of the archive."""
        weights = np.cumsum(np.exp(1.2 * ndtri(self.uniform("activity", np.arange(self.users)))))
        return weights / weights[-1]

    def followee_count(self, user: Ints) -> Ints:
        return np.minimum(_MUTUAL_TIES + 3 * self.uniform("degree", user) ** -0.6, 300).astype(np.int64)

    def follower_count(self, user: Ints) -> Ints:
        """Return the count that a profile reports, which includes followers from outside the archive."""
        fame = (self.users / (user + self.communities)) ** 0.9
        return (60 * fame * np.exp(0.5 * ndtri(self.uniform("fame", user)))).astype(np.int64)

    def followee(self, user: Ints, slot: Ints) -> Ints:
        """Return a user's followee number `slot`: first friends who follow back, then the popular, mostly local."""
        home = user % self.communities
        friend = home + self.communities * ((user // self.communities) ^ (slot + 1))
        abroad = (self.uniform("abroad", user, slot) * self.communities).astype(np.int64)
        community = np.where(self.uniform("stays", user, slot) < 0.85, home, abroad)
        star = self.member(community, self.users, self.uniform("star", user, slot), skew=2.5)
        return np.where((slot < _MUTUAL_TIES) & (friend < self.users), friend, star)

    def follows(self, first: int, stop: int) -> Ints:
        """Return the distinct (follower, followee) pairs for a range of users. Shape (pairs, 2)."""
        users = np.arange(first, min(stop, self.users))
        counts = self.followee_count(users)
        follower = np.repeat(users, counts)
        followee = self.followee(follower, np.arange(len(follower)) - np.repeat(np.cumsum(counts) - counts, counts))
        pairs = np.unique((follower * self.users + followee)[follower != followee])
        return np.column_stack(np.divmod(pairs, self.users))

    @cached_property
    def intensity(self) -> Floats:
        """Each burst's posting rate and then the everyday rate, cumulative across columns.

        Shape (hours, bursts + 1).
        """
        hour, burst = np.arange(self.weeks * 168)[:, None], np.arange(self.bursts)
        start = (burst + self.uniform("start", burst) - 0.5).clip(0) * 168 / _BURSTS_A_WEEK
        age = (hour - start).clip(0) / (10 + 40 * self.uniform("length", burst))
        shape = age**0.3 * np.exp(-age)
        bursts = shape / shape.sum(0) * np.minimum(self.uniform("size", burst) ** -0.6, 10)
        everyday = np.where(hour // 24 % 7 < 5, 1.0, 0.7)
        rates = np.hstack([_BURST_SHARE * bursts / bursts.sum(), (1 - _BURST_SHARE) * everyday / everyday.sum()])
        return np.cumsum(rates * np.exp(1.1 * np.cos((hour - 17) * np.pi / 12)), axis=1)
