"""Twitter's API v1.1 and its forerunners: tweets, search pages and stream notices."""

from __future__ import annotations

from typing import Any

from spark_hashtags.ingest.parse.formats import compliance
from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link, objects
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields, Notice

LAYOUT = FieldPaths(
    post_id="id_str|id",
    user_id="user.id_str|user.id",
    # The old Search API numbered users differently from the rest, so only its name is kept.
    user_name="user.screen_name|from_user",
    created_at="created_at",
    text="extended_tweet.full_text|full_text|text",
    hashtags="extended_tweet.entities.hashtags[].text|entities.hashtags[].text",
    mention_ids="extended_tweet.entities.user_mentions[].id_str|entities.user_mentions[].id_str",
    mention_names="extended_tweet.entities.user_mentions[].screen_name|entities.user_mentions[].screen_name",
    links="extended_tweet.entities.urls[].expanded_url|entities.urls[].expanded_url",
    language="lang|iso_language_code",
    first_post_id="edit_history.initial_tweet_id|edit_info.edit.initialTweetId",
    protected="user.protected",
    account_created_at="user.created_at",
    followers="user.followers_count",
    followees="user.friends_count",
    reply_post_id="in_reply_to_status_id_str|in_reply_to_status_id",
    reply_user_id="in_reply_to_user_id_str|in_reply_to_user_id",
    reply_user_name="in_reply_to_screen_name|to_user",
    quote_post_id="quoted_status_id_str|quoted_status_id",
)
_REPLY_KEYS = {"in_reply_to_status_id", "in_reply_to_status_id_str", "in_reply_to_user_id_str"}
_NOTICES = {
    *("limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"),
    *("friends", "control", "info", "tweet_edit", "error", "errors", "system"),
}


def tweet_fields(record: JsonObject) -> Fields:
    fields = LAYOUT.extract(record)
    fields["states_replies"] = not _REPLY_KEYS.isdisjoint(record)
    for kind, key in (("repost", "retweeted_status"), ("quote", "quoted_status")):
        if record.get(key):
            link(fields, kind, LAYOUT.extract(record[key]))
    return fields


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    has_author = isinstance(record.get("user"), dict) or "to_user_id" in record
    has_text = "text" in record or "full_text" in record or "extended_tweet" in record
    if has_author and has_text + ("created_at" in record) + ("id_str" in record) >= 2:
        return tweet_fields(record)
    if (notice := compliance.read_event(record)) is not None:
        return notice
    kinds = _NOTICES.intersection(record)
    if kinds and len(record) <= 2 and isinstance(record[min(kinds)], (dict, list)):
        return Notice()
    return None


def _unpack(page: JsonObject) -> list[Any] | None:
    for key in ("statuses", "results", "tweets"):
        if isinstance(items := page.get(key), list):
            return items
    # The web app's pages until 2023, which list tweets and users apart.
    tweets, users = at(page, "globalObjects.tweets"), at(page, "globalObjects.users")
    if isinstance(tweets, dict) and isinstance(users, dict):
        return [one | {"user": users.get(str(one.get("user_id_str")), {})} for one in objects(list(tweets.values()))]
    return None


FORMAT = JsonFormat("twitter-v1", _read, _unpack)
