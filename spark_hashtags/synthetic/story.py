"""What the demo plants in its world for a newcomer to find: yearly days, live bursts and two organised groups."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count

import numpy as np

from spark_hashtags.synthetic.posts import SyntheticPost, post_id
from spark_hashtags.synthetic.world import START, World

STORY_SHARE = 0.08  # of the demo's posts, at most
GROUP_SIZE = 12
CAMPAIGN, STAGED = "BuildTheBypass", "BoycottTheBakery"
_CREW, _POSTS_EACH = 36, 5
_DAYS = {
    "SoupDay": (1, 14),
    "LanternNight": (2, 3),
    "KiteDay": (2, 24),
    "SeedSwapDay": (3, 3),
    "MidsummerSwim": (6, 21),
    "AppleDay": (10, 9),
}
_LIVE = {"BridgeClosureLive": 5, "SnowWatchLive": 28, "CupFinalLive": 52}  # by the hours since each began
_SLOGANS = (
    "The bypass means jobs",
    "Tired of traffic? So am I",
    "Real neighbours want the bypass",
    "Say yes to the road",
)
_GREETINGS = ("Have a happy one", "Here it is again", "My favourite day of the year", "Time to celebrate")
_UPDATES = ("Crowds are gathering", "Still no word", "What a scene", "Stay safe out there", "Here is the latest")
_PEOPLE = ("friends", "neighbours", "everyone", "folks", "dear readers")
_Planned = tuple[float, int, str, str]  # second, user, text and hashtag


def story(world: World, most: int) -> list[SyntheticPost]:
    """At most so many posts, in order of time."""
    rng = np.random.default_rng([world.seed, 2**32])
    planned = [
        *_campaign(world, rng, most // 4),
        *_yearly_days(world, rng, most // 3),
        *_live_bursts(world, rng, most // 3),
        *_staged_surge(world, rng, most // 12),
    ]
    inside = sorted(one for one in planned if START.timestamp() <= one[0] < world.end.timestamp())
    posts = []
    for number, (second, user, text, hashtag) in zip(count(world.posts), inside, strict=False):
        profile = (int(counts(np.array([user]))[0]) for counts in (world.follower_count, world.followee_count))
        identity = post_id(int(second * 1000), number), int(second), user, *profile
        posts.append(SyntheticPost._make((*identity, "plain", user, f"{text} #{hashtag}", [hashtag])))
    return posts


def coordinated_users(world: World) -> list[int]:
    return list(range(max(0, world.users - GROUP_SIZE), world.users))


def _campaign(world: World, rng: np.random.Generator, most: int) -> Iterator[_Planned]:
    """In the last weeks, the group pastes the same texts within a minute."""
    for number in range(min(20, most // GROUP_SIZE)):
        start = world.end.timestamp() - rng.uniform(0.1, min(28, 7 * world.weeks)) * 86_400
        text = f"{_SLOGANS[number % len(_SLOGANS)]}. Reason {number + 1} of 20."
        yield from ((start + rng.uniform(0, 45), user, text, CAMPAIGN) for user in coordinated_users(world))


def _staged_surge(world: World, rng: np.random.Generator, most: int) -> Iterator[_Planned]:
    """Nine hours before the end, a crew begins a hashtag within 20 minutes, and each of them repeats it."""
    start = world.end.timestamp() - 9 * 3_600
    for user in range(max(0, world.users - GROUP_SIZE - min(_CREW, most // _POSTS_EACH)), world.users - GROUP_SIZE):
        delays = rng.uniform(0, 1_200) + np.append(0, rng.uniform(0, 5_400, _POSTS_EACH - 1))
        yield from (
            (start + delay, user, "Everyone says that their bread is stale. Pass it on!", STAGED) for delay in delays
        )


def _yearly_days(world: World, rng: np.random.Generator, most: int) -> Iterator[_Planned]:
    years = range(START.year, world.end.year + 1)
    for hashtag, (month, day) in _DAYS.items():
        size = min(world.users // 4, most // (len(_DAYS) * len(years)))
        regulars = rng.choice(world.users, 2 * size, replace=False)
        for year in years:
            morning = datetime(year, month, day, 7, tzinfo=UTC).timestamp()
            for user in rng.choice(regulars, size, replace=False).tolist():
                yield (
                    morning + rng.uniform(0, 14 * 3_600),
                    user,
                    f"{rng.choice(_GREETINGS)}, {rng.choice(_PEOPLE)}!",
                    hashtag,
                )


def _live_bursts(world: World, rng: np.random.Generator, most: int) -> Iterator[_Planned]:
    """They are still going on when the archive ends. The keenest users post again and again."""
    for hashtag, hours in _LIVE.items():
        size = most // len(_LIVE)
        keen = rng.integers(world.users, size=size // 2 + 1)
        for delay in rng.gamma(1.5, 14 * 3_600, size).tolist():
            user = int(keen[int(len(keen) * rng.random() ** 3)])
            yield (
                world.end.timestamp() - hours * 3_600 + delay,
                user,
                f"{rng.choice(_UPDATES)}, {rng.choice(_PEOPLE)}.",
                hashtag,
            )
