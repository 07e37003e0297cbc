"""Bluesky: post views and feed items from its API, and the events of Jetstream and Tap."""

from __future__ import annotations

from typing import Any

from spark_hashtags.common.text_rules import find_hashtags
from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.normalise.times import instant_or_none
from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link, objects
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import DEACTIVATED, DELETED, HANDLE, HIDE, REMOVE, SHOW, WITHHOLD, Fields, Notice

_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
_PROFILE = "app.bsky.actor.profile"
_LOGGED_IN_ONLY = "!no-unauthenticated"
# The client library atproto dumps its objects with their names in snake case.
_VIEW = FieldPaths(
    user_name="author.handle",
    account_created_at="author.createdAt|author.created_at",
    followers="author.followersCount|author.followers_count",
    followees="author.followsCount|author.follows_count",
    seen_at="indexedAt|indexed_at",
)
_RECORD = FieldPaths(text="text", created_at="createdAt|created_at", language="langs.0")
_TARGETS = FieldPaths(
    repost="subject.uri",
    reply="reply.parent.uri",
    quote="embed.record.record.uri|embed.record.uri",
)
_REPOSTER = FieldPaths(user_id="by.did", user_name="by.handle", created_at="indexedAt|indexed_at", post_id="uri")
# Jetstream's first envelope has the change under `commit`, its second has it flat, and Tap has it under `record`.
_EVENT = FieldPaths(
    did="did|record.did|identity.did|user.did",
    seen_at="time_us|time",
    collection="commit.collection|collection|record.collection",
    operation="commit.operation|operation|record.action",
    key="commit.rkey|rkey|record.rkey",
    record="commit.record|record.record|record",
    status="account.status|identity.status|user.status|status",
    active="account.active|identity.is_active|identity.isActive|user.is_active|user.isActive",
    handle="identity.handle|user.handle",
)


def _has_label(holder: object, *names: str) -> bool:
    """A view lists its labels, and a record has them under `values`."""
    labels = at(holder, "labels.values") or at(holder, "labels")
    return any(label.get("val") in names and not label.get("neg") for label in objects(labels))


def _wishes(*holders: object) -> Fields:
    """What the labels of a post and of its author declare."""
    return {
        "opted_out": any(_has_label(holder, _LOGGED_IN_ONLY) for holder in holders),
        "is_bot": any(_has_label(holder, "bot") for holder in holders),
    }


def _fields(uri: str, record: object) -> Fields:
    fields = _RECORD.extract(record) | ids.from_at_uri(uri) | _wishes(record) | {"states_replies": True}
    features = [feature for facet in objects(at(record, "facets")) for feature in objects(facet.get("features"))]
    unwritten = tags if isinstance(tags := at(record, "tags"), list) else []
    written = [feature["tag"] for feature in features if feature.get("tag")]
    if written or unwritten:  # bots and bridges write no facets, or only those of links, and then the text decides
        fields["hashtags"] = (written or find_hashtags(str(fields.get("text")))) + unwritten
    if features:
        fields["mention_ids"] = [feature["did"] for feature in features if isinstance(feature.get("did"), str)]
    links = [feature.get("uri") for feature in features] + [at(record, "embed.external.uri")]
    fields["links"] = [address for address in links if address] or None
    for kind, target in _TARGETS.extract(record).items():
        link(fields, kind, ids.from_at_uri(target))
    if "repost_post_id" in fields:
        fields["text"] = ""  # a repost event carries only the original's address
    return fields


def _is_event(record: JsonObject) -> bool:
    of_jetstream = ("did" in record and "time_us" in record) or str(record.get("$type")).startswith("network.bsky.")
    of_tap = record.get("type") in ("record", "identity", "user") and at(record, f"{record['type']}.did")
    return bool(of_jetstream or of_tap)


def _of_account(event: Fields) -> Notice:
    """What an event that is about no post says of its account. Tap's can give a status and a handle at once."""
    notice = Notice(
        user_id=ids.exact_id(event.get("did")),
        noticed_at=instant_or_none(event.get("seen_at")),
        user_name=ids.handle(event.get("handle")),
    )
    status = event.get("status")
    if event.get("active") is True or status == "active":
        return notice._replace(matter="status", effect=SHOW)
    if event.get("active") is False or status:
        effect = REMOVE if status == DELETED else HIDE
        return notice._replace(matter="status", effect=effect, lapses=status == DEACTIVATED)
    if event.get("collection") == _PROFILE:
        opts_out = _has_label(event.get("record"), _LOGGED_IN_ONLY)
        return notice._replace(matter="label", effect=WITHHOLD if opts_out else SHOW)
    return notice._replace(matter=HANDLE, effect=SHOW) if notice.user_name else Notice()


def _event(event: Fields) -> Fields | Notice:
    if event.get("collection") not in (_POST, _REPOST):
        return _of_account(event)
    uri = f"at://{event.get('did')}/{event['collection']}/{event.get('key')}"
    if event.get("operation") == "delete":
        return Notice(ids.exact_id(uri))
    fields = _fields(uri, event.get("record")) | {"seen_at": event.get("seen_at")}
    if event.get("operation") == "update":
        fields["edited_at"] = event.get("seen_at") or fields.get("created_at")
    return fields


def _repost(reason: object, original: Fields) -> Fields:
    fields = _REPOSTER.extract(reason) | _wishes(at(reason, "by")) | {"text": "", "language": original.get("language")}
    fields.setdefault("post_id", f"{original['post_id']}/reposted-by/{fields.get('user_id')}")
    link(fields, "repost", original)
    return fields


def _read(record: JsonObject, reading: Reading) -> Fields | list[Fields] | Notice | None:
    if record.get("$type") == "message" and isinstance(record.get("payload"), dict):
        record = record["payload"]
    if record.get("$type") == "error" and "error" in record:  # Jetstream's last frame
        return Notice()
    if _is_event(record):
        return _event(_EVENT.extract(record))
    view = record.get("post", record)
    if not ids.from_at_uri(at(view, "uri")):
        return None
    if not (content := view.get("record") or view.get("value")):
        return Notice() if view.get("notFound") or view.get("blocked") else None
    fields = _fields(view["uri"], content) | _VIEW.extract(view) | _wishes(content, view, view.get("author"))
    # A feed shows a repost as the original, with the reason that it is there.
    return [fields, _repost(record["reason"], fields)] if at(record, "reason.by.did") else fields


def _unpack(page: JsonObject) -> list[Any] | None:
    for key in ("feed", "posts", "records"):
        if isinstance(items := page.get(key), list):
            return items
    return None


FORMAT = JsonFormat("bluesky", _read, _unpack)
