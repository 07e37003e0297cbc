"""The flags of `watch`."""

from typing import ClassVar
from urllib.parse import urlsplit

from pydantic import Field

from spark_hashtags.errors import UserError
from spark_hashtags.live.collect.settings import Duration
from spark_hashtags.settings import Settings, duration_seconds

WEBHOOK_VARIABLE = "SPARK_HASHTAGS_WEBHOOK"


class WatchSettings(Settings):
    section: ClassVar[str] = "watch"

    every: Duration | None = Field(None, description="time from one tick to the next (default: 1m; in a replay, 2s)")
    once: bool = Field(False, description="take in what is there now, and stop")
    # Excluded from the record of the run, since whoever has the address can post to it.
    webhook: str | None = Field(
        None, exclude=True, description=f"address to which each alert is posted (default: {WEBHOOK_VARIABLE})"
    )
    replay: tuple[str, ...] = Field((), description="files or folders of an archive, to play as if it were live")
    speed: float = Field(600, gt=0, le=10**9, description="seconds of the replayed archive in one second")
    retain: Duration | None = Field(
        None, description="delete stored posts and collected files that are older, such as 30d (default: keep all)"
    )
    serve: bool = Field(False, description="also serve the pages and the API")

    @property
    def tick_seconds(self) -> int:
        return duration_seconds(self.every or ("2s" if self.replay else "1m"))


def checked_webhook(url: str) -> str:
    """The message does not repeat the address."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip()
    except ValueError:
        pass
    raise UserError("The webhook is no web address. Give the whole of it, from https:// on.")
