"""Twitter's API v2: pages with `includes`, stream messages, and twarc's flattened tweets."""

from __future__ import annotations

from typing import Any

from spark_hashtags.ingest.parse.formats import compliance
from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link, objects
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields, Notice

_LAYOUT = FieldPaths(
    post_id="id",
    user_id="author_id|author.id",
    user_name="author.username",
    created_at="created_at",
    text="note_tweet.text|note_post.text|text",
    language="lang",
    first_post_id="edit_history_tweet_ids.0|edit_history_post_ids.0",
    protected="author.protected",
    account_created_at="author.created_at",
    followers="author.public_metrics.followers_count",
    followees="author.public_metrics.following_count",
    reply_user_id="in_reply_to_user_id",
    reply_user_name="in_reply_to_user.username",
)
_ENTITIES = FieldPaths(
    hashtags="hashtags[].tag",
    mention_ids="mentions[].id",
    mention_names="mentions[].username",
    links="urls[].expanded_url",
)
_KINDS = {"retweeted": "repost", "reposted": "repost", "replied_to": "reply", "quoted": "quote"}
_MARKS = ("author_id", "edit_history_tweet_ids", "edit_history_post_ids", "referenced_tweets", "referenced_posts")


def _references(tweet: JsonObject) -> Any:
    return tweet.get("referenced_tweets", tweet.get("referenced_posts"))


def _fields(tweet: JsonObject) -> Fields:
    # A long post's own entities cover only its first 280 characters.
    whole = next((tweet[note] for note in ("note_tweet", "note_post") if at(tweet, f"{note}.text")), tweet)
    fields = _LAYOUT.extract(tweet) | _ENTITIES.extract(whole.get("entities"))
    if "entities" in whole:
        fields.setdefault("hashtags", [])
    return fields


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if "text" not in record or "id" not in record or record.keys().isdisjoint(_MARKS):
        return _notice(record)
    fields = _fields(record)
    # Absent keys prove nothing, since the collector chose which ones to ask for.
    fields["states_replies"] = "conversation_id" in record or _references(record) is not None
    for reference in objects(_references(record)):
        if kind := _KINDS.get(str(reference.get("type"))):
            link(fields, kind, _fields(reference))
    return fields


def _notice(record: JsonObject) -> Notice | None:
    if (notice := compliance.read_event(record) or compliance.read_batch_line(record)) is not None:
        return notice
    is_event = len(record) == 1 and any(at(event, "event_at") for event in record.values())
    is_empty = "data" not in record and (at(record, "meta.result_count") == 0 or _is_error(record))
    return Notice() if is_event or is_empty else None


def _is_error(record: JsonObject) -> bool:
    problems = (record, *objects(record.get("errors")))
    return any(".com/2/" in str(one.get("type")) or {"title", "detail"} <= one.keys() for one in problems)


def _unpack(page: JsonObject) -> list[Any] | None:
    """The page's tweets, flattened: each with its author and the tweets that it refers to."""
    data = page.get("data")
    if not isinstance(data, (list, dict)):
        return None
    users, tweets, posts = (
        {str(item.get("id")): item for item in objects(at(page, f"includes.{name}"))}
        for name in ("users", "tweets", "posts")
    )
    tweets |= posts

    def with_author(tweet: JsonObject) -> JsonObject:
        author = users.get(str(tweet.get("author_id")))
        return {**tweet, "author": author} if author else tweet

    def flattened(tweet: Any) -> Any:
        if not isinstance(tweet, dict):
            return tweet
        flat = dict(with_author(tweet))
        if references := list(objects(_references(tweet))):
            flat["referenced_tweets"] = [
                with_author(tweets.get(str(short.get("id")), {}) | short) for short in references
            ]
        return flat

    return [flattened(tweet) for tweet in (data if isinstance(data, list) else [data])]


FORMAT = JsonFormat("twitter-v2", _read, _unpack)
