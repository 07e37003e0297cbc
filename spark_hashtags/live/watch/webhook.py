"""Post each alert to an address, at least once and in order, without holding up a tick."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import orjson
import requests

from spark_hashtags.errors import UserError
from spark_hashtags.live.collect.connections import USER_AGENT, Backoff, is_loopback
from spark_hashtags.live.watch.messages import key_of, payload
from spark_hashtags.live.watch.progress import PRIVATE
from spark_hashtags.runtime.files import Folder

_QUEUE = f"{PRIVATE}/webhook.json"
_TIMEOUT_SECONDS = 10
_GIVE_UP_SECONDS = 86_400
_REMEMBERED = 1_000  # keys of sent alerts, which a repeated tick raises again
_NEVER_ACCEPTED = (HTTPStatus.BAD_REQUEST, 413, 422)  # the fault is in this message, so it must not block the next


class Webhook:
    """The queue is kept in the warehouse, without posts' words. So an alert that outlasts a restart has no example."""

    def __init__(self, url: str, warn: Callable[[str], None]) -> None:
        self._url = url
        self._warn = warn
        self._session = requests.Session()
        self._session.trust_env = not is_loopback(url)
        self._folder: Folder | None = None
        self._waiting: list[dict[str, Any]] = []  # each has `payload` and `queued_at`
        self._quoting: dict[str, dict[str, Any]] = {}  # by key, the payload with its example
        self._sent: list[str] = []
        self._changed = threading.Condition()

    def resume(self, folder: Folder) -> None:
        with self._changed:
            self._quoting.clear()
            if self._folder is None and folder.exists(_QUEUE):
                stored = orjson.loads(folder.read(_QUEUE))
                self._waiting, self._sent = stored["waiting"], stored["sent"]
            self._folder = folder
            self._changed.notify_all()

    def send(self, alerts: list[dict[str, Any]], quotes: Mapping[str, str]) -> None:
        with self._changed:
            known = {*self._sent, *(one["payload"]["id"] for one in self._waiting)}
            for alert in (alert for alert in alerts if key_of(alert) not in known):
                self._waiting.append({"payload": payload(alert, None), "queued_at": time.time()})
                self._quoting[key_of(alert)] = payload(alert, quotes.get(next(iter(alert["example_posts"] or ()), "")))
            self._save()
            self._changed.notify_all()

    def _save(self) -> None:
        if self._folder:
            self._folder.write(_QUEUE, orjson.dumps({"waiting": self._waiting, "sent": self._sent}).decode())

    def run(self, stop: threading.Event) -> None:
        backoff, failures = Backoff(), 0
        while not stop.is_set():
            with self._changed:
                if not self._changed.wait_for(lambda: self._waiting, 0.1):
                    continue
                first = self._waiting[0]
                key = first["payload"]["id"]
                # Its example is dropped once it has waited long, since the post may have been deleted by now.
                is_fresh = time.time() - first["queued_at"] < 300
                message = self._quoting.get(key, first["payload"]) if is_fresh else first["payload"]
            status, pause = self._post(message)
            is_sent = isinstance(status, int) and 200 <= status < 300
            if not is_sent and status not in _NEVER_ACCEPTED and time.time() - first["queued_at"] < _GIVE_UP_SECONDS:
                failures += 1
                if failures & (failures - 1) == 0:  # the first, second, fourth and so on
                    self._warn(f"the webhook failed ({status}). Its alerts wait, and it is tried again.")
                stop.wait(max(pause, backoff.next_pause()))
                continue
            if not is_sent:
                self._warn(f"the webhook would not take an alert ({status}). It is in the table alerts.")
            backoff.reset()
            failures = 0
            with self._changed:
                self._waiting.pop(0)
                self._quoting.pop(key, None)
                self._sent = [*self._sent[-_REMEMBERED:], key]
                with suppress(UserError):  # at worst it is sent again, with the same key
                    self._save()
                self._changed.notify_all()

    def _post(self, message: dict[str, Any]) -> tuple[int | str, float]:
        """The status or the kind of failure, and the seconds that the server asks us to wait."""
        headers = {"Content-Type": "application/json", "Idempotency-Key": message["id"], "User-Agent": USER_AGENT}
        try:
            answer = self._session.post(
                self._url, orjson.dumps(message), headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False
            )
        except requests.RequestException as error:
            return type(error).__name__, 0  # its message would hold the address
        try:
            return answer.status_code, min(float(answer.headers.get("Retry-After", 0)), 900)
        except ValueError:
            return answer.status_code, 0

    def finish(self, patience: float) -> int:
        """Wait while alerts keep going out, and return how many are left for the next run."""
        with self._changed:
            while (left := len(self._waiting)) and self._changed.wait_for(lambda: len(self._waiting) < left, patience):
                pass
            return len(self._waiting)
