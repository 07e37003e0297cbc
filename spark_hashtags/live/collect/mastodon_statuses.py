"""Mastodon's statuses and deletions, as lines of a collected file."""

from datetime import datetime
from typing import Any

import orjson

from spark_hashtags.ingest.normalise.text_repairs import from_html
from spark_hashtags.live.collect.events import Action, Event

_OPEN = ("public", "unlisted")
_ID_WIDTH = 20


def id_order(status_id: str) -> tuple[int, str]:
    """Ids are text, and compare by length and then by character."""
    return len(status_id), status_id


def key_of(status_id: str, server: str) -> str:
    return f"{status_id:>{_ID_WIDTH}}@{server}"


def id_in(key: str) -> str:
    return key.rpartition("@")[0].strip()


def created_at(status: dict[str, Any]) -> float:
    return datetime.fromisoformat(status["created_at"]).timestamp()


def status_event(status: Any, server: str) -> Event | None:
    """None for a status that is not for everyone. Raises ValueError if it is no status."""
    try:
        created_at(status)
        if status.get("visibility") not in _OPEN:
            return None
        if not (isinstance(status["id"], str) and isinstance(status["uri"], str)):
            raise TypeError("id or uri is not a string")
        # A quoted post's words could not be found again when its own author deletes it.
        if quoted := (status.get("quote") or {}).get("quoted_status"):
            status["quote"]["quoted_status"] = {name: quoted.get(name) for name in ("id", "uri", "account")}
        acct = str(status["account"]["acct"])
        return Event(
            Action.POST,
            orjson.dumps(status | {"server": server}),
            key_of(status["id"], server),
            str(status.get("edited_at")),
            acct if "@" in acct else f"{acct}@{server}",
            status["uri"],
            text=from_html(status["content"]),
            hashtags=[str(tag["name"]) for tag in status.get("tags") or ()],
            languages=[str(status["language"])] if status.get("language") else [],
        )
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None


def deletion_event(status_id: str, uri: str, server: str) -> Event:
    """The stream names a deleted status only by this server's id for it, so its address is added."""
    line = orjson.dumps({"event": "delete", "payload": status_id, "uri": uri, "server": server})
    return Event(Action.DELETE, line, key_of(status_id, server), "delete")


def post_key(line: bytes) -> str | None:
    """The key of the status on a collected line; None if it holds a notice."""
    record = orjson.loads(line)
    return key_of(record["id"], record["server"]) if "account" in record else None
