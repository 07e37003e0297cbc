"""The `outbox.json` that Mastodon gives an account's owner. Its ids are those of the format `mastodon`."""

import re
from typing import Any

from spark_hashtags.ingest.normalise.audience import PRIVATE, PUBLIC, UNLISTED
from spark_hashtags.ingest.normalise.text_repairs import from_html
from spark_hashtags.ingest.parse.formats.layout import JsonFormat, JsonObject, at, link, objects
from spark_hashtags.ingest.parse.formats.mastodon import as_written
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields, Notice

_ACCOUNT = re.compile(r"https?://([^/]+)/(?:(?:ap/)?users/|@)([^/]+)")


def _owner(address: object) -> Fields:
    """The account at an address, or the author of the status there."""
    match = _ACCOUNT.match(address) if isinstance(address, str) else None
    name = match and f"{match[2]}@{match[1]}"
    return {"user_name": name, "user_id": f"mastodon:{name.casefold()}"} if name else {}


def _status(address: object) -> Fields:
    return _owner(address) | {"post_id": f"mastodon:{address}"} if isinstance(address, str) else {}


def _visibility(activity: JsonObject) -> str:
    """An unlisted post has the public only in `cc`."""
    for field, visibility in (("to", PUBLIC), ("cc", UNLISTED)):
        names = activity.get(field)
        if any(str(name).endswith("Public") for name in (names if isinstance(names, list) else [names])):
            return visibility
    return PRIVATE


def _note(note: JsonObject) -> Fields:
    text = from_html(note["content"]) if isinstance(note.get("content"), str) else None
    tags = list(objects(note.get("tag")))
    mentioned = [_owner(tag.get("href")) for tag in tags if tag.get("type") == "Mention"]
    fields = _status(note.get("id")) | {
        "text": text,
        "edited_at": note.get("updated"),
        "language": next(iter(note["contentMap"]), None) if isinstance(note.get("contentMap"), dict) else None,
        "hashtags": as_written([tag.get("name") for tag in tags if tag.get("type") == "Hashtag"], text or ""),
        "mention_ids": [account.get("user_id") for account in mentioned],
        "mention_names": [account.get("user_name") for account in mentioned],
    }
    link(fields, "reply", _status(note.get("inReplyTo")))
    return fields


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if not isinstance(record.get("actor"), str) or "type" not in record or "object" not in record:
        return None
    subject = record["object"]
    if record["type"] == "Announce":  # a boost, which carries only the original's address
        fields = _status(record.get("id")) | {"text": ""}
        link(fields, "repost", _status(at(subject, "id") or subject))
    elif record["type"] in ("Create", "Update") and at(subject, "content") is not None:
        fields = _note(subject)
    elif record["type"] == "Delete":
        return Notice(_status(at(subject, "id") or subject).get("post_id"))
    else:
        return Notice()
    fields["visibility"] = _visibility(record)
    created_at = at(subject, "published") if record["type"] != "Announce" else None
    return (
        fields | _owner(record["actor"]) | {"created_at": created_at or record.get("published"), "states_replies": True}
    )


def _unpack(page: JsonObject) -> list[Any] | None:
    return items if isinstance(items := page.get("orderedItems"), list) else None


FORMAT = JsonFormat("activitypub", _read, _unpack)
