"""Twitter's API v2: pages with `includes`, stream messages, and twarc's flattened tweets."""

from __future__ import annotations

from typing import Any

from spark_hashtags.ingest import ids
from spark_hashtags.ingest.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link, objects
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields, Notice

_LAYOUT = FieldPaths(
    post_id="id",
    user_id="author_id|author.id",
    user_name="author.username",
    created_at="created_at",
    text="note_tweet.text|text",
    followers="author.public_metrics.followers_count",
    followees="author.public_metrics.following_count",
    reply_user_id="in_reply_to_user_id",
    reply_user_name="in_reply_to_user.username",
)
_ENTITIES = FieldPaths(hashtags="hashtags[].tag", mention_ids="mentions[].id", mention_names="mentions[].username")
_KINDS = {"retweeted": "repost", "replied_to": "reply", "quoted": "quote"}
_MARKS = ("author_id", "edit_history_tweet_ids", "referenced_tweets")


def _fields(tweet: JsonObject) -> Fields:
    # A long post's own entities cover only its first 280 characters.
    whole = tweet["note_tweet"] if at(tweet, "note_tweet.text") else tweet
    fields = _LAYOUT.extract(tweet) | _ENTITIES.extract(whole.get("entities"))
    if "entities" in whole:
        fields.setdefault("hashtags", [])
    return fields


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if "text" in record and "id" in record and not record.keys().isdisjoint(_MARKS):
        fields = _fields(record)
        # Absent keys prove nothing, since the collector chose which ones to ask for.
        fields["states_replies"] = "conversation_id" in record or "referenced_tweets" in record
        for reference in objects(record.get("referenced_tweets")):
            if kind := _KINDS.get(str(reference.get("type"))):
                link(fields, kind, _fields(reference))
        return fields
    if deleted := at(record, "delete.tweet.id"):  # the compliance stream
        return Notice(ids.exact_id(deleted))
    if record.get("action") == "delete" and "redacted_at" in record:  # a compliance job
        return Notice(ids.exact_id(record.get("id")))
    if "data" not in record and (at(record, "meta.result_count") == 0 or _is_error(record)):
        return Notice()
    return None


def _is_error(record: JsonObject) -> bool:
    return any("twitter.com/2/" in str(e.get("type")) for e in objects(record.get("errors")))


def _unpack(page: JsonObject) -> list[Any] | None:
    """The page's tweets, flattened: each with its author and the tweets that it refers to."""
    data = page.get("data")
    if not isinstance(data, (list, dict)):
        return None
    users, tweets = (
        {str(item.get("id")): item for item in objects(at(page, f"includes.{name}"))} for name in ("users", "tweets")
    )

    def with_author(tweet: JsonObject) -> JsonObject:
        author = users.get(str(tweet.get("author_id")))
        return {**tweet, "author": author} if author else tweet

    def flattened(tweet: Any) -> Any:
        if not isinstance(tweet, dict):
            return tweet
        flat = dict(with_author(tweet))
        if references := list(objects(tweet.get("referenced_tweets"))):
            flat["referenced_tweets"] = [
                with_author(tweets.get(str(short.get("id")), {}) | short) for short in references
            ]
        return flat

    return [flattened(tweet) for tweet in (data if isinstance(data, list) else [data])]


FORMAT = JsonFormat("twitter-v2", _read, _unpack)
