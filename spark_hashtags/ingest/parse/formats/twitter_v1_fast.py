"""The fast path for v1.1 tweets, which are most of every large archive.

A typed decoder builds only the tenth of a tweet that a post needs. Whatever is unusual about a
record sends it to the reference, `twitter_v1`, with which this module must agree.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from spark_hashtags.common.languages import ENGLISH, language_of
from spark_hashtags.common.text_rules import (
    clean_text,
    find_hashtags,
    normalise_hashtag,
    reposted_handle,
    without_stump,
)
from spark_hashtags.ingest.limits import MAX_NAME_CHARS, MAX_TEXT_CHARS
from spark_hashtags.ingest.normalise.edges import Mention, interactions
from spark_hashtags.ingest.normalise.ids import MISSING
from spark_hashtags.ingest.normalise.posts import distinct_hashtags, distinct_links, repost_text
from spark_hashtags.ingest.normalise.times import opening_time, twitter_time
from spark_hashtags.ingest.records import Interaction, Post

_Name = Annotated[str, Meta(max_length=MAX_NAME_CHARS)]
_Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARS)]
_Count = Annotated[int, Meta(ge=0, lt=10**15)]


class _User(Struct, gc=False):
    id_str: _Name
    screen_name: _Name
    followers_count: _Count | None = None
    friends_count: _Count | None = None
    protected: bool | None = None
    created_at: _Name | None = None


class _Hashtag(Struct, gc=False):
    text: _Name


class _Link(Struct, gc=False):
    expanded_url: str | None = None


class _Entities(Struct, gc=False):
    hashtags: list[_Hashtag]
    user_mentions: list[_User] | None = None
    urls: list[_Link] | None = None


class _Edits(Struct, gc=False):
    initial_tweet_id: str


class _Extended(Struct, gc=False):
    full_text: _Text
    entities: _Entities


class _Quoted(Struct, gc=False):
    id_str: _Name
    user: _User


class _Original(_Quoted, gc=False):
    text: _Text | None = None
    full_text: _Text | None = None
    entities: _Entities | None = None
    extended_tweet: _Extended | None = None


class _Tweet(_Original, gc=False):
    created_at: str = ""
    lang: str | None = None
    iso_language_code: None = None
    edit_history: _Edits | None = None
    edit_info: None = None
    in_reply_to_status_id: int | UnsetType | None = UNSET
    in_reply_to_status_id_str: _Name | UnsetType | None = UNSET
    in_reply_to_user_id: int | None = None
    in_reply_to_user_id_str: _Name | UnsetType | None = UNSET
    in_reply_to_screen_name: _Name | None = None
    quoted_status_id: int | None = None
    quoted_status_id_str: _Name | None = None
    retweeted_status: _Original | None = None
    quoted_status: _Quoted | None = None


_USUAL_REST = tuple(Post._field_defaults.values())[:-1]  # the last is account_created_at
_decode = msgspec.json.Decoder(_Tweet).decode


def read_tweet(raw: bytes) -> Post | None:
    """The post, if `raw` is an ordinary tweet."""
    try:
        return _post(_decode(raw))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def _post(tweet: _Tweet) -> Post:
    user = tweet.user
    created_at = twitter_time(tweet.created_at)
    if user.protected or (tweet.retweeted_status and tweet.retweeted_status.user.protected):
        raise ValueError
    if created_at is None or (tweet.edit_history and tweet.edit_history.initial_tweet_id != tweet.id_str):
        raise ValueError
    text, entities = _content(tweet)
    if original := tweet.retweeted_status:
        edge = _edge("repost", original)
        whole, entities = _content(original)
        text, edges = repost_text(reposted_handle(text) or edge[2], whole), [edge]
    elif _stands_alone(tweet, text, entities):
        edges = []
    elif without_stump(text) != text:
        raise ValueError
    else:
        edges = _edges(tweet, text, entities)
    if entities is None:
        hashtags = distinct_hashtags(find_hashtags(text))
    elif len(tags := entities.hashtags) == 1 and (only := normalise_hashtag(tags[0].text)):
        hashtags = [only]
    else:
        hashtags = distinct_hashtags([tag.text for tag in tags]) if tags else []
    values = (
        _id(tweet.id_str),
        _user_id(user.id_str),
        _handle(user.screen_name),
        created_at,
        text,
        hashtags,
        edges,
        user.followers_count,
        user.friends_count,
        ENGLISH if tweet.lang == ENGLISH else language_of(tweet.lang, text),
        [] if entities and entities.urls == [] else _links(original or tweet, entities, text),
        *_USUAL_REST,
        opening_time(user.created_at),
    )
    return tuple.__new__(Post, values)  # Post's own constructor is a Python call


def _links(tweet: _Original, entities: _Entities | None, text: str) -> list[str]:
    urls = next((one.urls for one in (entities, tweet.entities) if one and one.urls is not None), None)
    return distinct_links(urls and [url.expanded_url for url in urls], text)


def _content(tweet: _Original) -> tuple[str, _Entities | None]:
    if extended := tweet.extended_tweet:
        if extended.entities.user_mentions is None:
            raise ValueError
        text, entities = extended.full_text, extended.entities
    else:
        text = (tweet.text if tweet.full_text is None else tweet.full_text) or ""
        entities = tweet.entities  # type: ignore[assignment]
    if not text:
        raise ValueError
    return clean_text(text), entities


def _stands_alone(tweet: _Tweet, text: str, entities: _Entities | None) -> bool:
    """Most tweets plainly involve nobody else."""
    return not (
        "@" in text
        or "\uff20" in text
        or (entities and entities.user_mentions)
        or tweet.in_reply_to_status_id_str
        or tweet.in_reply_to_status_id
        or tweet.in_reply_to_user_id_str
        or tweet.in_reply_to_user_id
        or tweet.in_reply_to_screen_name
        or tweet.quoted_status
        or tweet.quoted_status_id_str
        or tweet.quoted_status_id
    )


def _edges(tweet: _Tweet, text: str, entities: _Entities | None) -> list[Interaction]:
    stated: dict[str, Interaction | None] = {}
    post_id = tweet.in_reply_to_status_id_str or tweet.in_reply_to_status_id
    user_id = tweet.in_reply_to_user_id_str or tweet.in_reply_to_user_id
    name = tweet.in_reply_to_screen_name
    if post_id or user_id or name:
        stated["reply"] = (
            "reply",
            _id(str(user_id)) if user_id else None,
            _handle(name).lower() if name else None,
            _id(str(post_id)) if post_id else None,
        )
    if tweet.quoted_status:
        stated["quote"] = _edge("quote", tweet.quoted_status)
    elif quoted := tweet.quoted_status_id_str or tweet.quoted_status_id:
        stated["quote"] = ("quote", None, None, _id(str(quoted)))
    mentions: list[Mention] | None = None
    if entities and entities.user_mentions is not None:
        mentions = [(_user_id(m.id_str), _handle(m.screen_name).lower()) for m in entities.user_mentions]
    states_replies = (
        tweet.in_reply_to_status_id is not UNSET
        or tweet.in_reply_to_status_id_str is not UNSET
        or tweet.in_reply_to_user_id_str is not UNSET
    )
    return interactions(text, stated, mentions, states_replies)


def _edge(kind: str, target: _Quoted) -> Interaction:
    user = target.user
    return kind, _user_id(user.id_str), _handle(user.screen_name).lower(), _id(target.id_str)


def _id(text: str) -> str:
    if text.isdigit() and text.isascii() and text != "0":
        return text
    raise ValueError


_user_id = lru_cache(maxsize=1 << 16)(_id)


@lru_cache(maxsize=1 << 16)
def _handle(text: str) -> str:
    if text.isascii() and ("_" + text).isidentifier() and text not in MISSING:
        return text
    raise ValueError
