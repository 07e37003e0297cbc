"""Small synthetic archives as files."""

import random
from datetime import timedelta

import orjson

from spark_hashtags.synthetic.archive import tweet
from spark_hashtags.synthetic.posts import chunk
from spark_hashtags.synthetic.world import START, World

# Settings under which every stage of `pipeline` runs, and none is slow.
QUICK = """
[train_hcwmf]
top = 2
history = 48
max_sweeps = 5
[recommend]
model = ["top-popularity"]
[evaluate]
study = ["ranking"]
"""


def monday(week):
    return f"{START + timedelta(weeks=week):%Y-%m-%d}"


def weekly_files(weeks, posts_a_week=80, users=25):
    """A file of JSON lines for each week."""
    files = [[] for _ in range(weeks)]
    for post in chunk(World(users=users, hashtags=12, posts=posts_a_week * weeks, weeks=weeks), 0):
        files[int(post.second - START.timestamp()) // (7 * 86_400)].append(orjson.dumps(tweet(post)))
    return [b"\n".join(lines) + b"\n" for lines in files]


def _table(users, tags, words="good talk"):
    """Ten weeks of posts that have no ids, handles' ids, counts or interactions."""
    draw = random.Random(0)
    times = (f"{START + timedelta(hours=4 * n):%Y-%m-%d %H:%M}" for n in range(420))
    rows = (
        f"user{draw.randrange(users)},{time},{words}{f' #t{draw.randrange(tags)}' if tags else ''}\n" for time in times
    )
    return "user,date,text\n" + "".join(rows)


EDGE_CASES = {
    "one user": _table(1, 8),
    "no hashtags": _table(12, 0),
    "no groups": _table(12, 8),
    "null columns": _table(12, 8, words="") + "".join(f"mute{n},{monday(n)},\n" for n in range(9)),
}
