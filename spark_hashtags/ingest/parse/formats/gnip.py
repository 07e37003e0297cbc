"""GNIP's Activity Streams, as PowerTrack and the Decahose delivered them."""

from __future__ import annotations

import re

from spark_hashtags.ingest.parse.formats import compliance
from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields, Notice

_LAYOUT = FieldPaths(
    post_id="id",
    user_id="actor.id",
    user_name="actor.preferredUsername",
    created_at="postedTime",
    text="long_object.body|body",
    hashtags="long_object.twitter_entities.hashtags[].text|twitter_entities.hashtags[].text",
    mention_ids="long_object.twitter_entities.user_mentions[].id_str|twitter_entities.user_mentions[].id_str",
    mention_names="long_object.twitter_entities.user_mentions[].screen_name"
    "|twitter_entities.user_mentions[].screen_name",
    links="long_object.twitter_entities.urls[].expanded_url|twitter_entities.urls[].expanded_url",
    language="twitter_lang",
    account_created_at="actor.postedTime",
    followers="actor.followersCount",
    followees="actor.friendsCount",
)
_STATUS_URL = re.compile(r"/(\w+)/status(?:es)?/(\d+)")


def _fields(activity: object) -> Fields:
    fields = _LAYOUT.extract(activity)
    for name in ("post_id", "user_id"):  # as in tag:search.twitter.com,2005:123
        if isinstance(fields.get(name), str):
            fields[name] = fields[name].rpartition(":")[2]
    return fields


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if "verb" not in record or not ("actor" in record or "object" in record):
        return None
    if str(record["verb"]) in compliance.EVENTS:
        time = record.get("timestampMs") or record.get("postedTime")
        return compliance.notice_of(record["verb"], _fields(record.get("object")).get("post_id"), time)
    if record["verb"] not in ("post", "share"):
        return Notice()
    fields = _fields(record) | {"states_replies": True}
    if record["verb"] == "share":
        link(fields, "repost", _fields(record.get("object")))
    link(fields, "quote", _fields(record.get("twitter_quoted_status")))
    if answered := _STATUS_URL.search(str(at(record, "inReplyTo.link"))):
        fields["reply_user_name"], fields["reply_post_id"] = answered.groups()
    return fields


FORMAT = JsonFormat("gnip", _read)
