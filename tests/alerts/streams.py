"""Synthetic streams of posts, as Arrow tables."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

START = datetime(2024, 3, 1, tzinfo=UTC)
HOUR, DAY = 3_600, 86_400
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("post_id", "user_id", "text"), pa.string()),
        **dict.fromkeys(("created_at", "account_created_at"), pa.timestamp("us", "UTC")),
        **dict.fromkeys(("is_repost", "quotable", "is_bot"), pa.bool_()),
        "hashtags": pa.list_(pa.string()),
    }
)


def at(seconds):
    return START + timedelta(seconds=float(seconds))


def post(second, user, tag, **fields):
    return {"post_id": f"{tag}-{user}-{second}", "user_id": user, "created_at": at(second), "hashtags": [tag], **fields}


def table(posts):
    return pa.Table.from_pylist(list(posts), SCHEMA).sort_by("created_at")


def steady(days, tags=("art", "news", "cats"), a_day=60, seed=0):
    """Regular hashtags, each well above the floor."""
    rng = np.random.default_rng(seed)
    return [
        post(second, f"u{rng.integers(400)}", tag)
        for tag in tags
        for second in rng.uniform(0, days * DAY, round(days * a_day))
    ]


def burst(tag, second, users, hours=6, seed=0):
    rng = np.random.default_rng(seed)
    return [post(second + wait, f"b{n}", tag) for n, wait in enumerate(rng.uniform(0, hours * HOUR, users))]


def rush(tag, second, users=12, each=1, crew="s", fields=lambda n: {}):
    """Accounts that begin ten seconds apart, and post again every five minutes."""
    return [post(second + 10 * n + 300 * k, f"{crew}{n}", tag, **fields(n)) for n in range(users) for k in range(each)]


def eventful(days=22, seed=0):
    """Enough bursts to grow trees on, of which the large ones surge; and three staged rushes, one known by its crew."""
    rng = np.random.default_rng(seed)
    posts = steady(days, a_day=25)
    for number in range(7 * days):
        users = int(rng.choice([6, 12, 30]))
        posts += burst(f"t{number % 90}", rng.uniform(0, days * DAY), users, rng.uniform(1, 9), number)
    posts += rush("hoax", 9.2 * DAY, 25, each=5) + rush("encore", 15.5 * DAY, 15)
    return table(posts + rush("bots", 12 * DAY - 70, crew="r", fields=lambda n: {"is_bot": True}))


def between(posts, start, end):
    times = posts["created_at"].to_numpy()
    first, stop = times.searchsorted([np.datetime64(one.replace(tzinfo=None)) for one in (start, end)])
    return posts.slice(first, stop - first)
