"""Calls to a Mastodon server's REST API, within its rate limits."""

import threading
import time
from collections import deque
from collections.abc import Generator, Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import orjson
import requests

from spark_hashtags.live.collect.connections import USER_AGENT, is_encrypted, is_loopback, server_of, waiting

# Mastodon allows 300 calls in 5 minutes, and 300 that page in 15. A few are left for the account's other programs.
_CALLS = 280
_ALL_SECONDS, _PAGING_SECONDS = 300, 900
_PAGING = frozenset({"max_id", "min_id", "since_id"})
_USUAL_WAIT = 60


class RefusedError(Exception):
    """The server understood the call, and will not answer it."""

    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status


class SlidingWindow:
    """At most `calls` in any `seconds`."""

    def __init__(self, calls: int, seconds: float) -> None:
        self._times: deque[float] = deque(maxlen=calls)
        self._seconds = seconds

    def wait(self, now: float) -> float:
        return max(0.0, self._times[0] + self._seconds - now) if len(self._times) == self._times.maxlen else 0.0

    def record(self, now: float) -> None:
        self._times.append(now)


class Api:
    def __init__(self, url: str, token: str | None, patience: float) -> None:
        self.server = server_of(url)
        self.origin = f"{'https' if is_encrypted(url) else 'http'}://{self.server}"
        self._token = token
        self._patience = patience
        self._session = requests.Session()
        self._session.trust_env = not is_loopback(url)
        self._session.headers["User-Agent"] = USER_AGENT
        self._all = SlidingWindow(_CALLS, _ALL_SECONDS)
        self._paging = SlidingWindow(_CALLS, _PAGING_SECONDS)
        self._not_before = 0.0

    def get(self, path: str, query: Mapping[str, Any], stop: threading.Event) -> Generator[None, None, Any]:
        """The answer's JSON, by `yield from`: it yields while it waits for its turn.

        Raises RefusedError for what the server refuses, and OSError for a fault that may pass.
        """
        windows = (self._all,) if _PAGING.isdisjoint(query) else (self._all, self._paging)
        while True:
            now = time.monotonic()
            yield from waiting(max(self._not_before - now, *(window.wait(now) for window in windows)), stop)
            if stop.is_set():
                raise InterruptedError
            for window in windows:
                window.record(time.monotonic())
            # A redirect is not followed, since it could take the token elsewhere.
            answer = self._session.get(
                self.origin + path, params=query, auth=self._sign, timeout=self._patience, allow_redirects=False
            )
            is_limited = answer.status_code == HTTPStatus.TOO_MANY_REQUESTS
            if is_limited or answer.headers.get("X-RateLimit-Remaining") == "0":
                self._not_before = time.monotonic() + seconds_to_reset(answer.headers)
            if is_limited:
                continue
            if answer.status_code >= 500:
                raise ConnectionError(f"HTTP {answer.status_code}")
            if answer.status_code >= 300:
                raise RefusedError(answer.status_code)
            try:
                return orjson.loads(answer.content)
            except ValueError:
                raise ConnectionError(f"the answer to {path} is not JSON") from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def may_have_token(self, url: str) -> bool:
        """Whether `url` is this server or a subdomain of it, and no less secure."""
        own, other = (urlsplit(one).hostname or "" for one in (self.origin, url))
        return (other == own or other.endswith(f".{own}")) and (is_encrypted(url) or is_loopback(url))


def seconds_to_reset(headers: Mapping[str, str]) -> float:
    """`X-RateLimit-Reset` is a time on the server's clock, so it is set against the answer's own date."""
    try:
        now = parsedate_to_datetime(headers["Date"]).timestamp() if "Date" in headers else time.time()
        seconds = datetime.fromisoformat(headers["X-RateLimit-Reset"]).timestamp() - now
    except (KeyError, ValueError):
        return _USUAL_WAIT
    return min(max(seconds, 1.0), _PAGING_SECONDS)
