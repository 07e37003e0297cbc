"""Generated waves of adoption in two groups, whose members follow mostly each other."""

import numpy as np

HOUR = 3_600


def network(rng, size=120, followees=5):
    """Each user's group, and distinct (follower, followee) edges of which nine in ten stay in the group."""
    group = np.arange(size) % 2
    follower = np.repeat(np.arange(size), followees)
    side = np.where(rng.random(len(follower)) < 0.9, group[follower], 1 - group[follower])
    edges = np.unique(np.column_stack([follower, 2 * rng.integers(size // 2, size=len(follower)) + side]), axis=0)
    return group, *edges[edges[:, 0] != edges[:, 1]].T


def homophily(rng, group):
    """Adoption times in seconds. One group is days ahead of the other, and nobody minds whom they follow."""
    return (HOUR * (100 * group + rng.gamma(2, 20, len(group)))).astype(np.int64)


def contagion(rng, group, follower, followee, chance=0.3):
    """The same, but an adoption may also pass to a follower, some hours later."""
    times = homophily(rng, group)
    passes = rng.random(len(follower)) < chance
    delay = 1 + rng.exponential(6 * HOUR, passes.sum()).astype(np.int64)
    for _ in group:
        np.minimum.at(times, follower[passes], times[followee[passes]] + delay)
    return times
