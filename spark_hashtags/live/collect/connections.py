"""What both networks' clients need of a connection."""

import ipaddress
import random
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from urllib.parse import urlsplit

from websockets.sync.client import ClientConnection, connect

from spark_hashtags.version import __version__

USER_AGENT = f"spark-hashtags/{__version__}"
TICK_SECONDS = 0.2  # the longest that a source waits without yielding
MAX_FRAME_BYTES = 32 << 20  # as Bluesky's own client
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0


class Backoff:
    """Pauses that double with each failure in a row, with jitter so that clients do not all return at once."""

    def __init__(self) -> None:
        self._failures = 0

    def reset(self) -> None:
        self._failures = 0

    def next_pause(self) -> float:
        longest = min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** min(self._failures, 10))
        self._failures += 1
        return random.uniform(longest / 2, longest)


def waiting(seconds: float, stop: threading.Event) -> Iterator[None]:
    """Wait, and yield now and then so that the collector can commit and close files meanwhile."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 and not stop.wait(min(left, TICK_SECONDS)):
        yield None


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_encrypted(url: str) -> bool:
    return urlsplit(url).scheme in ("https", "wss")


def server_of(url: str) -> str:
    """The host and port, without credentials."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def open_socket(url: str, patience: float, token: str | None = None) -> AbstractContextManager[ClientConnection]:
    """A WebSocket that fails when a ping goes unanswered. A redirect to another origin does not get the token."""
    parts = urlsplit(url)._replace(scheme="wss" if is_encrypted(url) else "ws")
    return connect(
        parts.geturl(),
        additional_headers={"Authorization": f"Bearer {token}"} if token else None,
        user_agent_header=USER_AGENT,
        proxy=None if is_loopback(url) else True,
        open_timeout=patience,
        ping_interval=patience,
        ping_timeout=patience,
        close_timeout=1,
        max_size=MAX_FRAME_BYTES,
        max_queue=4096,
    )
