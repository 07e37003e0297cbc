from collections import Counter

import numpy as np
import orjson
import pytest

from spark_hashtags.synthetic.archive import json_lines, write_archive
from spark_hashtags.synthetic.posts import chunk, chunk_count
from spark_hashtags.synthetic.words import coin, hashtag_name, user_name
from spark_hashtags.synthetic.world import START, World

WORLD = World(users=1000, hashtags=200, posts=30_000, weeks=6)


@pytest.fixture(scope="module")
def posts():
    return [post for index in range(chunk_count(WORLD)) for post in chunk(WORLD, index)]


def test_posts_are_distinct_ordered_and_within_the_span(posts):
    seconds = [post.second for post in posts]
    assert len({post.post_id for post in posts}) == WORLD.posts
    assert seconds == sorted(seconds)
    assert START.timestamp() <= seconds[0] < seconds[-1] < WORLD.end.timestamp()


def test_activity_has_a_heavy_tail_and_a_daily_rhythm(posts):
    by_user = sorted(Counter(post.user for post in posts).values(), reverse=True)
    assert sum(by_user[: WORLD.users // 10]) > 0.35 * WORLD.posts
    by_hour = Counter(post.second // 3600 % 24 for post in posts)
    assert by_hour[17] > 5 * by_hour[5]


def test_a_burst_is_short_beside_an_everyday_hashtag(posts):
    spread = {}
    for tag, _ in Counter(tag for post in posts for tag in post.hashtags).most_common(30):
        low, high = np.percentile([post.second for post in posts if tag in post.hashtags], [10, 90])
        spread[tag] = (high - low) / 86_400
    assert max(days for tag, days in spread.items() if tag.endswith("Live")) < 7
    assert min(days for tag, days in spread.items() if not tag.endswith("Live")) > 21


def test_interactions_follow_a_graph_with_communities_and_mutual_ties(posts):
    edges = set(map(tuple, WORLD.follows(0, WORLD.users).tolist()))
    assert {(post.user, post.target) for post in posts if post.kind != "plain"} <= edges
    assert np.mean([a % WORLD.communities == b % WORLD.communities for a, b in edges]) > 0.8
    assert 0.1 < np.mean([(b, a) in edges for a, b in edges]) < 0.6


def test_the_seed_alone_fixes_the_bytes(tmp_path):
    def files(folder, seed):
        write_archive(World(users=30, hashtags=10, posts=200, weeks=1, seed=seed), tmp_path / folder)
        return {path.name: path.read_bytes() for path in (tmp_path / folder).rglob("*.*")}

    assert files("a", 1) == files("b", 1) != files("c", 2)


def test_entities_point_into_the_text():
    for line in json_lines(World(users=1, hashtags=1, posts=300, weeks=1), 0):
        tweet = orjson.loads(line)
        for tag in tweet["entities"]["hashtags"]:
            assert tweet["text"][slice(*tag["indices"])] == "#" + tag["text"]


def test_coined_words_never_repeat():
    assert len({coin(number) for number in range(300_000)}) == 300_000
    for world in (World(), World(users=10**6, hashtags=30_000, weeks=260)):
        count = world.hashtags + world.bursts
        assert len({hashtag_name(world, number).lower() for number in range(count)}) == count
    assert len({user_name(user) for user in range(50_000)}) == 50_000
