"""Generate the synthetic posts in time order, one independent chunk at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spark_hashtags.synthetic.words import hashtag_name, sentences, user_name
from spark_hashtags.synthetic.world import FIRST_USER_ID, START, Floats, Ints, World

CHUNK_POSTS = 20_000
_SNOWFLAKE_EPOCH_MS = 1_288_834_974_657
_HABIT_WEEKS = 8
_KINDS, _KIND_SHARES = ("plain", "repost", "reply", "mention"), (0.62, 0.2, 0.1, 0.08)


class SyntheticPost(NamedTuple):
    """One generated post. `user` and `target` are users' numbers, counted from 0."""

    post_id: int
    second: int  # since 1970
    user: int
    followers: int
    followees: int
    kind: str
    target: int  # the followee who is reposted, answered or mentioned
    text: str  # for a repost, the original's
    hashtags: list[str]


def user_id(user: int) -> str:
    return str(FIRST_USER_ID + user)


def post_id(millisecond: Any, number: Any) -> Any:
    """A Snowflake id, of whole numbers or of arrays of them."""
    return (millisecond - _SNOWFLAKE_EPOCH_MS) << 22 | number % (1 << 22)


def chunk_count(world: World) -> int:
    return -(-world.posts // CHUNK_POSTS)


def chunk(world: World, index: int) -> Iterator[SyntheticPost]:
    """Generate the chunk with this index, which depends only on the world and the index."""
    rng = np.random.default_rng([world.seed, index])
    number = np.arange(index * CHUNK_POSTS, min((index + 1) * CHUNK_POSTS, world.posts))
    count = len(number)
    hour = _hours(world, (number + rng.random(count)) / world.posts)
    rates = world.intensity[hour.astype(np.int64)]
    burst = (rates < rng.random((count, 1)) * rates[:, -1:]).sum(1)
    in_burst = burst < world.bursts

    user = np.where(in_burst, _burst_authors(world, rng, burst), np.searchsorted(world.activity, rng.random(count)))
    followees = world.followee_count(user)
    target = world.followee(user, (followees * rng.random(count) ** 2).astype(np.int64))
    kind = np.where(target == user, 0, rng.choice(len(_KINDS), count, p=_KIND_SHARES))
    original_author = np.where(kind == _KINDS.index("repost"), target, user)  # reposts carry hashtags along the graph
    topic = np.where(in_burst, world.hashtags + burst, _everyday_hashtags(world, rng, original_author, hour))
    first = np.where(in_burst | (rng.random(count) < 0.55), topic, -1)
    second = np.where(
        (first >= 0) & (rng.random(count) < 0.25), _everyday_hashtags(world, rng, original_author, hour), -1
    )
    positivity = 0.5 * world.uniform("temper", original_author) + 0.5 * world.uniform("tone", topic)

    millisecond = int(START.timestamp() * 1000) + (hour * 3_600_000).astype(np.int64)
    ids = post_id(millisecond, number)
    names = {tag: hashtag_name(world, tag) for tag in np.union1d(first, second).tolist() if tag >= 0}
    columns = (ids, millisecond // 1000, user, world.follower_count(user), followees, kind, target, first, second)
    for text, *row in zip(
        sentences(world, rng, positivity, topic).to_pylist(), *(c.tolist() for c in columns), strict=True
    ):
        *head, kind_number, other, one, two = row
        tags = [names[tag] for tag in dict.fromkeys((one, two)) if tag >= 0]
        words = " #".join([text, *tags])
        match _KINDS[kind_number]:
            case "reply":
                words = f"@{user_name(other)} {words}"
            case "mention":
                words = f"{words} @{user_name(other)}"
        yield SyntheticPost._make((*head, _KINDS[kind_number], other, words, tags))


def _hours(world: World, quantile: Floats) -> Floats:
    """Convert quantiles of all posts to hours since the start, by inverting the cumulative intensity."""
    cumulative = np.concatenate([[0], np.cumsum(world.intensity[:, -1])])
    hours = np.interp(quantile * cumulative[-1], cumulative, np.arange(len(cumulative)))
    return np.minimum(hours, len(cumulative) - 1 - 1e-6)


def _burst_authors(world: World, rng: np.random.Generator, burst: Ints) -> Ints:
    """A burst draws mostly on one community, and its keenest authors return again and again."""
    pool_size = max(10, world.posts // (4 * world.bursts))
    keenness = (pool_size * rng.random(len(burst)) ** 3).astype(np.int64)
    anywhere = (world.uniform("guest", burst, keenness) * world.communities).astype(np.int64)
    community = np.where(world.uniform("local", burst, keenness) < 0.7, burst % world.communities, anywhere)
    return world.member(community, world.users, world.uniform("author", burst, keenness), skew=1)


def _everyday_hashtags(world: World, rng: np.random.Generator, user: Ints, hour: Floats) -> Ints:
    """Draw a hashtag for each post: mostly one of the user's few habits, which are replaced now and then."""
    habit = rng.geometric(0.4, len(user))
    era = (hour / (168 * _HABIT_WEEKS) + world.uniform("phase", user, habit)).astype(np.int64)
    habitual = rng.random(len(user)) < 0.65
    draw = np.where(habitual, world.uniform("habit", user, habit, era), rng.random(len(user)))
    strays = ~habitual & (rng.random(len(user)) < 0.3)
    community = np.where(strays, rng.integers(world.communities, size=len(user)), user % world.communities)
    return world.member(community, world.hashtags, draw, skew=2.5)
