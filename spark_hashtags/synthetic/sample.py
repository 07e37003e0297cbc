"""A small synthetic archive as a frame, to try the library on."""

import pandas as pd

from spark_hashtags.synthetic.archive import tweet
from spark_hashtags.synthetic.posts import chunk, chunk_count, user_id
from spark_hashtags.synthetic.world import World


def synthetic_posts(
    posts: int = 1_500, users: int = 40, hashtags: int = 20, weeks: int = 12, seed: int = 0
) -> pd.DataFrame:
    """Invented posts from 4 January 2021 on, with habits, camps and bursts. The same arguments give the same posts.

    >>> import spark_hashtags as sh
    >>> list(sh.synthetic_posts())
    ['user_id', 'created_at', 'text']
    """
    world = World(users=users, hashtags=hashtags, posts=posts, weeks=weeks, seed=seed)
    found = [post for number in range(chunk_count(world)) for post in chunk(world, number)]
    return pd.DataFrame(
        {
            "user_id": [user_id(post.user) for post in found],
            "created_at": pd.to_datetime([post.second for post in found], unit="s", utc=True),
            "text": [tweet(post)["text"] for post in found],
        }
    )
