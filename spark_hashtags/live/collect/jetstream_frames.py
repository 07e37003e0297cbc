"""The frames of Bluesky's Jetstream, on either wire."""

from datetime import datetime
from typing import Any, NamedTuple

import orjson

from spark_hashtags.live.collect.events import Action, Event

POST, REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
PROFILE = "app.bsky.actor.profile"
COLLECTIONS = (POST, REPOST, PROFILE)
_LOGGED_IN_ONLY = "!no-unauthenticated"


class Frame(NamedTuple):
    event: Event | None = None  # None for what is not kept, such as a like
    time: float | None = None  # the server's
    sequence: int | None = None
    error: str | None = None  # the server's last word


def parse(line: bytes) -> Frame:
    """Raises ValueError if it is no Jetstream frame."""
    try:
        frame = orjson.loads(line)
        if frame.get("$type") == "error":
            return Frame(error=str(frame.get("error")))
        if frame.get("$type") == "message":
            body = frame["payload"]
            kind = body["$type"].rpartition("#")[2]
            if "seq" not in body:  # advice, such as OutdatedCursor, which the next event's time bears out
                return Frame()
            seconds = datetime.fromisoformat(body["time"]).timestamp()
            sequence: int | None = int(body["seq"])
            change = body
        else:
            body = frame
            kind = body["kind"]
            seconds = body["time_us"] / 1e6
            sequence = int(body["cursor"]) if "cursor" in body else None
            change = body.get("commit")
        one_line = line.replace(b"\n", b" ").replace(b"\r", b" ")  # in JSON these are only ever white space
        return Frame(_event(one_line, kind, body, change, seconds), seconds, sequence)
    except (AttributeError, KeyError, TypeError, OverflowError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None


def _event(line: bytes, kind: str, body: dict[str, Any], change: Any, seconds: float) -> Event | None:
    if kind not in ("commit", "account", "identity", "sync"):
        return None
    author = body["did"]
    if not isinstance(author, str):
        raise TypeError("did is not a string")
    if kind != "commit":
        is_deletion = kind == "account" and body["account"].get("status") == "deleted"
        action = Action.DELETE_ACCOUNT if is_deletion else Action.ACCOUNT
        return Event(action, line, f"~{seconds:.6f}/{author}", kind, author)
    if change["collection"] not in COLLECTIONS:
        return None
    if change["collection"] == PROFILE:
        return _wish(line, author, seconds)
    key = _key(author, change["collection"], change["rkey"])
    version = f"{change['operation']}/{change.get('rev')}/{change.get('cid')}"
    if change["operation"] == "delete":
        return Event(Action.DELETE, line, key, version, author)
    record = change["record"]
    if change["collection"] == REPOST:
        target = _key(*record["subject"]["uri"].removeprefix("at://").split("/"))
        return Event(Action.REPOST, line, key, version, author, target=target)
    features = [feature for facet in _of_type(record.get("facets"), dict) for feature in _features(facet)]
    tags = _of_type([feature.get("tag") for feature in features], str) + _of_type(record.get("tags"), str)
    text = record.get("text")
    return Event(
        Action.POST,
        line,
        key,
        version,
        author,
        text=text if isinstance(text, str) else "",
        hashtags=tags,
        languages=_of_type(record.get("langs"), str),
    )


def _wish(line: bytes, author: str, seconds: float) -> Event:
    """Of a change of profile, only the labels are kept. One of them is how an account opts out."""
    frame = orjson.loads(line)
    change = frame.get("payload") or frame["commit"]
    labels = change.get("record", {}).get("labels") or {}
    if "record" in change:
        change["record"] = {"$type": PROFILE, "labels": labels}
    opts_out = any(label.get("val") == _LOGGED_IN_ONLY for label in _of_type(labels.get("values"), dict))
    action = Action.OPT_OUT if opts_out else Action.ACCOUNT
    return Event(action, orjson.dumps(frame), f"~{seconds:.6f}/{author}", PROFILE, author)


def _key(did: str, collection: str, record_key: str) -> str:
    return f"{record_key}/{collection.rpartition('.')[2]}/{did}"


def _features(facet: dict[str, Any]) -> list[dict[str, Any]]:
    return _of_type(facet.get("features"), dict)


def _of_type(values: object, kind: type) -> list[Any]:
    """A record is whatever its author's client wrote, so an odd field must not cost the post."""
    return [value for value in values if isinstance(value, kind)] if isinstance(values, list) else []


def post_key(line: bytes) -> str | None:
    """The key of the post or repost on a collected line; None if it holds a notice."""
    event = parse(line).event
    return event.key if event and event.action in (Action.POST, Action.REPOST) else None
