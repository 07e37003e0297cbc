"""What the web address of a post says of its author and its id."""

import re

from spark_hashtags.ingest.records import Fields

_X = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/(?:#!/)?(?:i/web|i|(\w+))/status(?:es)?/(\d+)", re.IGNORECASE)
_BLUESKY = re.compile(r"https?://bsky\.app/profile/([^/]+)/post/(\w+)")
_FEDIVERSE = re.compile(r"https?://([^/]+)/(?:@|users/)([^/@]+)(?:@([^/]+))?/(?:statuses/|posts/)?\d+")


def read(address: object) -> Fields:
    """Those of `user_id`, `user_name` and `post_id` that it gives. Empty if it is not a post's address."""
    if not isinstance(address, str):
        return {}
    if match := _X.match(address):
        return {"post_id": match[2]} | ({"user_name": match[1]} if match[1] else {})
    if match := _BLUESKY.match(address):
        return {"user_id" if match[1].startswith("did:") else "user_name": match[1]}
    if match := _FEDIVERSE.match(address):
        return {"user_name": match[2], "user_id": f"mastodon:{match[2]}@{match[3] or match[1]}".casefold()}
    return {}
