"""Mastodon statuses, as its API returns them and as its streams wrap them.

A server numbers accounts and statuses for itself, so ids are built from what is the same on every
server: `name@home.server` and the status's URI.
"""

from __future__ import annotations

import re
import unicodedata

from spark_hashtags.common.text_rules import find_hashtags, normalise_hashtag
from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.normalise.text_repairs import from_html
from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link, objects
from spark_hashtags.ingest.parse.json_values import parse
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import BadRecordError, Fields, Notice

_LAYOUT = FieldPaths(
    created_at="created_at",
    hashtags="tags[].name",
    language="language",
    edited_at="edited_at",
    visibility="visibility",
    is_bot="account.bot",
    account_created_at="account.created_at",
    followers="account.followers_count",
    followees="account.following_count",
)
_HOST = re.compile(r"https?://([^/]+)")
_PROFILE = re.compile(r"https?://([^/]+)/(?:@|users/)[^/@]+/?$")
_STATUS_EVENTS = ("update", "status.update")


def _address(account: object) -> str | None:
    name, host = at(account, "acct"), _HOST.match(str(at(account, "url")))
    if not name or not isinstance(name, str):
        return None
    return name if "@" in name or not host else f"{name}@{host[1]}"


def _user_id(account: object) -> str | None:
    """A handle's domain need not be its server's, and only other servers show it. So the account's URI decides."""
    if not (address := _address(account)):
        return None
    home = _HOST.match(str(at(account, "uri"))) or _PROFILE.match(str(at(account, "url")))
    return f"mastodon:{address.partition('@')[0]}@{home[1]}".casefold() if home else f"mastodon:{address.casefold()}"


def _fields(status: object) -> Fields:
    fields = _LAYOUT.extract(status)
    fields["protected"] = at(status, "local_only") is True
    fields["opted_out"] = at(status, "account.noindex") is True or at(status, "account.indexable") is False
    if address := _address(at(status, "account")):
        fields |= {"user_id": _user_id(at(status, "account")), "user_name": address}
    if isinstance(uri := at(status, "uri"), str):
        fields["post_id"] = f"mastodon:{uri}"
    if isinstance(content := at(status, "content"), str):
        fields["text"] = from_html(content)
        if isinstance(fields.get("hashtags"), list):
            fields["hashtags"] = as_written(fields["hashtags"], fields["text"])
    return fields


def as_written(tags: list[object], text: str) -> list[str]:
    """A server strips the accents from the hashtags that it lists, so the text's spelling is taken."""

    def bare(tag: str) -> str:
        decomposed = unicodedata.normalize("NFKD", normalise_hashtag(tag))
        return "".join(sign for sign in decomposed if not unicodedata.combining(sign))

    written = {bare(tag): tag for tag in reversed(find_hashtags(text))}
    return [written.get(bare(tag), tag) for tag in tags if isinstance(tag, str)]


def _local_id(number: object) -> str | None:
    """A stream names a deleted status only by the number that its server gave it."""
    found = ids.id_or_none(number)
    return found and f"mastodon:{found}"


def _read_event(frame: JsonObject) -> Fields | Notice:
    payload = frame.get("payload")
    if frame["event"] == "delete":
        uri = frame.get("uri")  # which `collect` adds
        if deleted := f"mastodon:{uri}" if isinstance(uri, str) else _local_id(payload):
            return Notice(deleted)
        raise BadRecordError("the delete event names no status")
    if frame["event"] not in _STATUS_EVENTS:
        return Notice()
    status = parse(payload.encode()) if isinstance(payload, str) else payload
    if not isinstance(status, dict) or (found := _read_status(status)) is None:
        raise BadRecordError("the event holds no status")
    return found


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if isinstance(record.get("event"), str) and ("payload" in record or "stream" in record):
        return _read_event(record)
    return _read_status(record)


def _read_status(record: JsonObject) -> Fields | None:
    if not isinstance(record.get("account"), dict) or "content" not in record:
        return None
    mentioned = list(objects(record.get("mentions")))
    names = [_address(account) for account in mentioned]
    fields = _fields(record) | {"states_replies": True, "mention_names": names}
    fields["alias_id"] = _local_id(record.get("id"))
    fields["mention_ids"] = [_user_id(account) for account in mentioned]
    if answered := record.get("in_reply_to_account_id"):
        for account in (*mentioned, record["account"]):
            if account.get("id") == answered:
                fields["reply_user_name"] = _address(account)
                fields["reply_user_id"] = _user_id(account)
    if record.get("reblog"):
        link(fields, "repost", _fields(record["reblog"]))
    link(fields, "quote", _fields(at(record, "quote.quoted_status")))
    return fields


FORMAT = JsonFormat("mastodon", _read)
