from datetime import UTC, datetime

import pytest

from spark_hashtags.warehouse import post_days
from spark_hashtags.warehouse.post_days import Day, PostDays, count_days
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.tables.ingest import POSTS
from tests.dimensions.archives import random_posts

DAY, FAR_FUTURE = 86_400, 47_000


@pytest.mark.parametrize(
    ("counts", "strays"),
    [
        ({**dict.fromkeys(range(100), 5), 500: 1}, 1),
        ({**dict.fromkeys(range(100), 5), 500: 2, 900: 1}, 3),
        ({**dict.fromkeys(range(100), 5), 150: 1}, 0),  # a short pause
        ({**dict.fromkeys(range(100), 5), 500: 100}, 0),  # a second collection
        (dict.fromkeys(range(0, 3_000, 120), 1), 0),  # always sparse
        ({0: 1, 1: 1, 500: 1}, 0),  # too few to tell
        ({0: 1, FAR_FUTURE: 3}, 3),
        ({FAR_FUTURE: 3}, 0),
    ],
)
def test_which_last_posts_are_strays(counts, strays):
    assert ArchiveSpan.of({day: Day(n, day * DAY, day * DAY) for day, n in counts.items()}).strays == strays


def test_an_added_week_is_counted_without_reading_the_others(warehouse, monkeypatch):
    read = []
    monkeypatch.setattr(post_days, "count_days", lambda posts: (read.append(posts.count()), count_days(posts))[1])
    for posts in (random_posts(1, 300, 28), random_posts(2, 50, 7, first=28)):
        warehouse.append(POSTS, warehouse.rows(POSTS, posts))
        assert PostDays(warehouse).all() == count_days(warehouse.read(POSTS))
    warehouse.delta(POSTS).compact()
    assert PostDays(warehouse).all() == count_days(warehouse.read(POSTS))
    assert read == [300, 50]

    cutoff = datetime(2021, 3, 10, 6, tzinfo=UTC)
    assert PostDays(warehouse).before(cutoff) == count_days(warehouse.read(POSTS).where(f"created_at < '{cutoff}'"))
