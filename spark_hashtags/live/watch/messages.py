"""An alert as JSON that Slack and Discord both accept, and in which a post's words stay plain words."""

import hashlib
import re
import unicodedata
from datetime import UTC
from typing import Any

from spark_hashtags.alerts.tables import RISING, SURGE

_LONGEST_HASHTAG, _LONGEST_QUOTE, _LONGEST_REASON = 100, 280, 1_000  # Discord takes 2,000 characters
_NO_EMBEDS = 4  # Discord's flag
# The two escape differently, and Slack cannot escape its markup at all. Both leave these look-alikes alone.
_LOOK_ALIKES = str.maketrans("@<>&*_~`|[]\\", "＠‹›＆∗＿～ˋ｜［］＼")
_LINK = re.compile(r"[a-z][a-z0-9+.-]{0,20}://\S+", re.IGNORECASE)
_DOT_OR_COLON_IN_A_WORD = re.compile(r"(?<=\w)\.(?=[^\W\d]{2})|:(?=[\w+-]+:)")  # as in example.com and :smile:


def inert(text: str, longest: int) -> str:
    """On one line, with no mention, markup, link or control character."""
    visible = "".join(" " if unicodedata.category(sign) in ("Cc", "Cf", "Cs") else sign for sign in text)
    plain = " ".join(_LINK.sub("(link)", visible).split()).translate(_LOOK_ALIKES)
    plain = _DOT_OR_COLON_IN_A_WORD.sub(lambda found: "․" if found[0] == "." else "꞉", plain)
    return plain if len(plain) <= longest else plain[: longest - 1] + "…"


def key_of(alert: dict[str, Any]) -> str:
    """The same whenever one alert is sent again."""
    name = f"{alert['kind']} {alert['raised_at'].timestamp():.6f} {alert['hashtag']}"
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def headline(alert: dict[str, Any]) -> str:
    if alert["kind"] == RISING:
        return f"is rising, with a {alert['probability']:.0%} chance of a surge"
    return "is surging" if alert["kind"] == SURGE else "looks staged"


def payload(alert: dict[str, Any], quote: str | None) -> dict[str, Any]:
    raised_at = alert["raised_at"].astimezone(UTC)
    text = f"Hashtag #{inert(alert['hashtag'], _LONGEST_HASHTAG)} {headline(alert)} ({raised_at:%Y-%m-%d %H:%M} UTC). "
    text += inert(alert["reason"] or "", _LONGEST_REASON)
    if quote:
        text += f"\nFor example: “{inert(quote, _LONGEST_QUOTE)}”"
    return {
        "id": key_of(alert),
        **{name: alert[name] for name in ("hashtag", "kind", "probability", "users", "reason")},
        "raised_at": raised_at.isoformat().replace("+00:00", "Z"),
        "text": text,  # for Slack
        "mrkdwn": False,
        "unfurl_links": False,
        "content": text,  # for Discord
        "allowed_mentions": {"parse": []},
        "flags": _NO_EMBEDS,
    }
