"""Bluesky: post views and feed items from its API, and Jetstream events."""

from __future__ import annotations

import re
from typing import Any

from spark_hashtags.ingest import ids
from spark_hashtags.ingest.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link, objects
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields, Notice

_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
_VIEW = FieldPaths(user_name="author.handle", followers="author.followersCount", followees="author.followsCount")
_RECORD = FieldPaths(text="text", created_at="createdAt")
_TARGETS = FieldPaths(
    repost="subject.uri",
    reply="reply.parent.uri",
    quote="embed.record.record.uri|embed.record.uri",
)
_URI = re.compile(r"at://([^/]+)/app\.bsky\.feed\.(?:re)?post/([^/]+)")
_KEY_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"


def _identity(uri: object) -> Fields:
    match = _URI.fullmatch(uri) if isinstance(uri, str) else None
    if match is None:
        return {}
    return {"user_id": f"bluesky:{match[1]}", "post_id": f"bluesky:{match[1]}/{match[2]}"}


def _fields(uri: str, record: object) -> Fields:
    fields = _RECORD.extract(record) | _identity(uri) | {"states_replies": True}
    facets = objects(at(record, "facets"))
    features = [feature for facet in facets for feature in objects(facet.get("features"))]
    extra = at(record, "tags")
    fields["hashtags"] = [f.get("tag") for f in features] + (extra if type(extra) is list else [])
    fields["mention_ids"] = [f"bluesky:{f['did']}" for f in features if type(f.get("did")) is str]
    for kind, target in _TARGETS.extract(record).items():
        link(fields, kind, _identity(target))
    if "repost_post_id" in fields:
        fields["text"] = ""  # a repost event carries only the original's address
    if not str(fields.get("created_at")).startswith("20"):
        fields["created_at"] = _time_in_key(uri.rpartition("/")[2]) or fields.get("created_at")
    return fields


def _time_in_key(key: str) -> int | None:
    """The client writes `createdAt`, at times wrongly; a record's key holds microseconds too."""
    if len(key) != 13 or not set(key) <= set(_KEY_DIGITS):
        return None
    return sum(_KEY_DIGITS.index(digit) << 5 * i for i, digit in enumerate(reversed(key))) >> 10


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if "did" in record and "time_us" in record:
        collection = at(record, "commit.collection")
        operation = at(record, "commit.operation")
        if collection not in (_POST, _REPOST):
            return Notice()
        uri = f"at://{record['did']}/{collection}/{at(record, 'commit.rkey')}"
        if operation == "delete":
            return Notice(ids.exact_id(_identity(uri).get("post_id")))
        return _fields(uri, at(record, "commit.record"))
    view = record.get("post", record)
    if _identity(at(view, "uri")) and (content := view.get("record") or view.get("value")):
        return _fields(view["uri"], content) | _VIEW.extract(view)
    return None


def _unpack(page: JsonObject) -> list[Any] | None:
    for key in ("feed", "posts", "records"):
        if isinstance(items := page.get(key), list):
            return items
    return None


FORMAT = JsonFormat("bluesky", _read, _unpack)
