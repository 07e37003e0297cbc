"""What a reader yields for each record of a file, and the ways in which reading can fail."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

UNDECODABLE = "the bytes do not decode; name the file's encoding with --encoding"
CUT_OFF = "the record is cut off"

# What a notice does to posts, from the mildest on. Withheld ones are counted, but never quoted or found by a search.
EFFECTS = SHOW, WITHHOLD, HIDE, REMOVE = "show", "withhold", "hide", "remove"
DELETED, DEACTIVATED, HANDLE = "deleted", "deactivated", "handle"  # the matters that several modules name

# kind, user id, case-folded handle, post id
Interaction = tuple[str, str | None, str | None, str | None]

# A record's values as the file spells them, keyed by the names in `normalise.posts.FIELDS`.
Fields = dict[str, Any]


class Post(NamedTuple):
    post_id: str
    user_id: str
    user_name: str | None
    created_at: int  # microseconds since 1970, UTC
    text: str
    hashtags: list[str]
    interactions: list[Interaction]
    followers: int | None
    followees: int | None
    language: str | None
    links: list[str]
    edited_at: int | None = None
    extra: str | None = None  # the columns of --keep, as a JSON object
    quotable: bool = True
    indexable: bool = True
    is_bot: bool = False
    by_handle: bool = False
    alias_id: str | None = None
    account_created_at: int | None = None


class RawPost(NamedTuple):
    """A record that a format has recognised, before its values are checked."""

    position: int
    fields: Fields
    item: int | None = None  # its number within a page of posts


class RawBatch(NamedTuple):
    """Rows of a table as columns, keyed like the fields of a `RawPost`."""

    fields: dict[str, pa.Array]
    is_plain: np.ndarray  # the rows that need nothing but `constants` and these fields
    constants: Fields
    settle: Callable[[Fields], None]  # turns one row's cells for the author and the flags into their fields
    rows: Callable[[np.ndarray], Iterator[RawPost | Reject]]  # some of its rows, as the reader of rows gives them


class Notice(NamedTuple):
    """A well-formed record that is not a post. One that names no post or account changes nothing.

    A line of X's batch compliance names both, since it does not say which its id is.
    """

    post_id: str | None = None
    user_id: str | None = None
    matter: str = DELETED  # of a subject's notices on one matter, the newest decides
    effect: str = REMOVE
    noticed_at: int | None = None
    lapses: bool = False  # no notice may ever lift it, so the account's next post does
    subject_created_at: int | None = None
    user_name: str | None = None  # the account's handle, where that is the matter


class Reject(NamedTuple):
    position: int
    reason: str
    member: str | None = None
    recognised: bool = False  # it has the shape of a post, so its file is a tweet file
    flags: Sequence[str] = ()  # those with which it could be read


class Follow(NamedTuple):
    """Each side is an id or a handle; which one is settled against the users."""

    follower: str
    followee: str


class ListedUser(NamedTuple):
    listed_id: str | None
    listed_name: str | None
    attributes: list[tuple[str, str]]


class Block(NamedTuple):
    """Consecutive rows of a table."""

    positions: np.ndarray
    columns: list[pa.Array]


Row = tuple[int, Sequence[Any]]  # of a table: its position and its cells
Record = Post | Notice | Reject | Follow | ListedUser | pa.RecordBatch  # the last holds many posts
Raw = RawPost | RawBatch


class BadRecordError(Exception):
    """One record cannot be used; the message is the reason stored in `rejects`."""


class NoTweetsError(Exception):
    """A file or archive member holds no tweets and is skipped. `flags` are those with which it could be read."""

    def __init__(self, reason: str, flags: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.flags = list(flags)


class UnreadableError(Exception):
    """A file cannot be read safely until the user acts, so the run stops."""


def shown(value: object) -> str:
    """A user's value for a message: quoted, short, and with control characters escaped."""
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "a list"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
