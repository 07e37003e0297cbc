"""One writer at a time.

Object stores offer no portable "create unless present", so each writer first leaves a claim of its own and then
looks for others. Of two that start together at least one sees the other, so they never both go on.
"""

import os
import random
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import orjson
import psutil

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.files import Folder

CLAIMS = "_writers"
LAPSE_SECONDS = 300
_RENEW_SECONDS = 30
_ATTEMPTS = 3
_TAKES_TURNS = "watch"  # it lets go between its ticks, so others wait for it


class _Rival(NamedTuple):
    job: str | None
    description: str


class WarehouseBusyError(UserError):
    """Another job holds the warehouse."""


class Lock:
    """A writer's claim. Once it has lapsed another writer may have started, so it is never renewed again."""

    def __init__(self, folder: Folder, name: str, claim: str) -> None:
        self._folder, self._name, self._claim = folder, name, claim
        self._renewed_at, self._lost = time.time(), False  # the wall clock, which also runs while a machine sleeps

    def is_valid(self) -> bool:
        # With a margin, so that a commit begun just in time does not meet the next writer.
        overdue = time.time() - self._renewed_at > LAPSE_SECONDS - _RENEW_SECONDS
        self._lost = self._lost or overdue or not self._folder.exists(self._name)
        return not self._lost

    def require(self) -> None:
        if not self.is_valid():
            raise UserError(
                f"This job stalled until its lock on {self._folder.uri} lapsed, so another may be writing there. "
                "It has stopped before its next commit; run it again."
            )

    def renew(self) -> None:
        if self.is_valid():
            now = time.time()
            self._folder.write(self._name, self._claim)
            self._renewed_at = now


@contextmanager
def sole_writer(folder: Folder, run_id: str, job: str) -> Iterator[Lock]:
    """Hold the warehouse, or say who does."""
    name = f"{CLAIMS}/{run_id}.json"
    claim = orjson.dumps({"job": job, "host": socket.gethostname(), "pid": os.getpid()}).decode()
    attempts, deadline = 0, time.monotonic() + LAPSE_SECONDS
    while True:
        folder.write(name, claim)
        rival = _live_rival(folder, name)
        if rival is None:
            break
        folder.delete(name)
        is_brief = rival.job == _TAKES_TURNS and time.monotonic() < deadline
        attempts += not is_brief
        if attempts == _ATTEMPTS:
            raise WarehouseBusyError(
                f"{folder.uri} is being written by {rival.description}. Wait for it to end. "
                f"If it has died, its lock lapses within {LAPSE_SECONDS // 60} minutes."
            )
        # At random, so that one of two simultaneous writers wins the next attempt.
        time.sleep(random.uniform(0, 0.2 if is_brief else 1))

    lock, released = Lock(folder, name, claim), threading.Event()

    def renew() -> None:
        while not released.wait(_RENEW_SECONDS):
            with suppress(UserError, OSError):  # a passing storage fault; more tries come before the lock lapses
                lock.renew()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield lock
    finally:
        released.set()
        thread.join()
        with suppress(OSError):  # with the JVM gone, the claim lapses by itself
            folder.delete(name)


def parse_claim(text: str) -> dict | None:
    """None if the file is somebody's own. On some stores a claim is empty while its owner renews it."""
    try:
        claim = orjson.loads(text or "{}")
    except orjson.JSONDecodeError:
        return None
    return claim if isinstance(claim, dict) and (not text or claim.keys() == {"job", "host", "pid"}) else None


def _live_rival(folder: Folder, own: str) -> _Rival | None:
    now = folder.modified(own)  # the store's clock, so that hosts need not agree on the time
    for entry in folder.names(CLAIMS):
        name = f"{CLAIMS}/{entry}"
        if name == own or not entry.endswith(".json"):
            continue
        try:
            age, text = now - folder.modified(name), folder.read(name)
        except UnicodeDecodeError:
            continue
        except OSError:
            if folder.exists(name):
                raise
            continue
        if (claim := parse_claim(text)) is None:
            continue
        died_here = claim.get("host") == socket.gethostname() and not psutil.pid_exists(claim["pid"])
        if died_here or age > LAPSE_SECONDS:
            folder.delete(name)
            continue
        owner = f" ({claim['job']}, process {claim['pid']} on {claim['host']})" if claim else ""
        return _Rival(claim.get("job"), f"run {entry.removesuffix('.json')}{owner}")
    return None
