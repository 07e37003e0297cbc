"""From rows of `posts` to the uses of hashtags that a detector needs. They hold no text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.common.near_copies import NO_TEXT, fingerprints
from spark_hashtags.data.window import hashed
from spark_hashtags.errors import UserError

MICROS = 10**6
UNKNOWN = 0  # as the time at which an account was opened
REQUIRED = ("post_id", "user_id", "created_at", "hashtags")
OPTIONAL = ("text", "is_repost", "quotable", "is_bot", "account_created_at")
USES_DDL = (
    "hashtag string, user_id string, post_id string, micros long, "
    "fingerprint long, short_link long, repost boolean, quotable boolean, bot boolean, opened long, leads boolean"
)


def uses_of(posts: pa.Table) -> pa.Table:
    """A row for each hashtag of each post. `leads` is true in one row of a post."""
    if missing := [name for name in REQUIRED if name not in posts.column_names]:
        raise UserError(f"The posts lack {', '.join(missing)}. Alerts need the columns {', '.join(REQUIRED)}.")
    posts = posts.select([name for name in (*REQUIRED, *OPTIONAL) if name in posts.column_names])
    posts = posts.filter(pc.greater(pc.list_value_length(posts["hashtags"].cast(pa.list_(pa.string()))), 0))

    def column(name: str, kind: pa.DataType) -> pa.Array:
        if name not in posts.column_names:
            return pa.nulls(len(posts), kind)
        return posts[name].cast(kind, safe=False).combine_chunks()

    def micros(name: str) -> np.ndarray:
        return column(name, pa.timestamp("us", "UTC")).cast(pa.int64()).fill_null(UNKNOWN).to_numpy()

    hashtags = column("hashtags", pa.list_(pa.string()))
    post = pc.list_parent_indices(hashtags).to_numpy()
    is_repost = column("is_repost", pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False)
    links = pc.struct_field(pc.extract_regex(column("text", pa.string()), r"://t\.co/(?P<code>\w+)"), "code")
    return pa.table(
        {
            "hashtag": hashtags.flatten(),
            "user_id": column("user_id", pa.string()).take(post),
            "post_id": column("post_id", pa.string()).take(post),
            "micros": micros("created_at")[post],
            "fingerprint": np.where(is_repost, NO_TEXT, fingerprints(column("text", pa.string())))[post],
            "short_link": np.where(links.is_null(), NO_TEXT, hashed(links.fill_null("")))[post],
            "repost": is_repost[post],
            "quotable": column("quotable", pa.bool_()).fill_null(True).take(post),
            "bot": column("is_bot", pa.bool_()).fill_null(False).take(post),
            "opened": micros("account_created_at")[post] // MICROS,
            "leads": np.diff(post, prepend=-1) != 0,
        }
    )


def no_uses() -> pa.Table:
    return uses_of(pa.table({name: pa.nulls(0) for name in REQUIRED}))


def seconds_of(uses: pa.Table) -> np.ndarray:
    return uses["micros"].to_numpy() // MICROS


def flag(uses: pa.Table, name: str) -> np.ndarray:
    return uses[name].to_numpy(zero_copy_only=False)


def example_posts(uses: pa.Table, count: int = 3) -> list[str]:
    """The first posts of different users that may be quoted, with reposts last."""
    _, firsts = np.unique(uses["user"].to_numpy(), return_index=True)
    firsts = firsts[flag(uses, "quotable")[firsts]]
    chosen = firsts[np.lexsort((firsts, flag(uses, "repost")[firsts]))[:count]]
    return uses["post_id"].take(chosen).to_pylist()
