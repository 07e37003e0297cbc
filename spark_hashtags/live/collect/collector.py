"""The loop from a source to the files."""

import os
import sqlite3
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from filelock import FileLock, Timeout

from spark_hashtags.errors import UserError, suggest
from spark_hashtags.live.collect import bluesky
from spark_hashtags.live.collect.connections import is_encrypted, is_loopback, server_of
from spark_hashtags.live.collect.events import (
    Action,
    BadFrame,
    Connected,
    Cursor,
    Event,
    Gap,
    Interrupted,
    News,
    Source,
)
from spark_hashtags.live.collect.files import Files
from spark_hashtags.live.collect.ledger import HIDDEN, Ledger
from spark_hashtags.live.collect.mastodon import TOKEN_VARIABLE, Mastodon
from spark_hashtags.live.collect.selection import Selection
from spark_hashtags.live.collect.settings import CollectSettings
from spark_hashtags.settings import duration_seconds

NETWORKS = ("bluesky", "mastodon")
_COMMIT_SECONDS = 0.5
_EARLY_DELETIONS = 10_000  # to remember, since Jetstream's first wire can send one before its post


class Collector:
    """Keeps a network's events in a folder. `run` works on one thread, and any other may ask it to `flush`."""

    def __init__(self, network: str, settings: CollectSettings, tell: Callable[[News], None]) -> None:
        self.network = network.strip().lower()
        if self.network not in NETWORKS:
            raise UserError(f"There is no network `{network}`.{suggest(network, NETWORKS)} Name bluesky or mastodon.")
        if "://" in (settings.into or ""):
            raise UserError("--into must be a local folder. Copy its closed files to other storage from there.")
        self.folder = Path(settings.into or f"collected/{self.network}").expanduser()
        self.kept: Counter[Action] = Counter()
        self.passed_over = self.repeats = self.bad_frames = 0
        self.is_refused: Callable[[str], bool] = lambda _: False  # whether an author's events must not be kept
        self.has_connected = False
        self._last_failure = "no answer came"
        self._settings = settings
        self._token = _checked_token(self.network, settings)
        self._selection = Selection(settings.hashtag, settings.track, settings.language)
        self._tell = tell
        self._times: dict[str, float] = {}
        self._early_deletions: OrderedDict[str, Event] = OrderedDict()
        self._flush_wanted = threading.Event()
        self._has_ended = False
        self._flushed = threading.Event()

    @contextmanager
    def claiming(self) -> Iterator[None]:
        """Be the folder's only collector, and mend what a killed one left."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(self.folder / f"{HIDDEN}collector.lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another collector is writing to {self.folder}. Stop it, or change --into.") from None
        except OSError as error:
            raise UserError(f"Cannot collect into {self.folder}: {error.strerror}. Choose another --into.") from None
        with lock:
            with self.files() as (_, ledger):
                if (held := ledger.fact("network")) not in (None, self.network):
                    raise UserError(f"{self.folder} holds events of {held}. Give {self.network} its own --into.")
                ledger.set_fact("network", self.network)
                ledger.commit()
                Files(self.folder, ledger).recover()
            yield

    @contextmanager
    def files(self) -> Iterator[tuple[Files, Ledger]]:
        """The folder, for the calling thread."""
        try:
            with closing(Ledger(self.folder)) as ledger:
                yield Files(self.folder, ledger), ledger
        except (sqlite3.OperationalError, OSError) as error:
            raise UserError(
                f"Cannot write to {self.folder}: {error}. Free its disk, and run again to go on from the same place."
            ) from error

    def run(self, stop: threading.Event) -> None:
        """Collect until `stop` is set, and then close the last file."""
        try:
            self._collect(stop)
        finally:
            self._has_ended = True
            self._flushed.set()

    def _collect(self, stop: threading.Event) -> None:
        rotation = duration_seconds(self._settings.rotate)
        with self.files() as (files, ledger):
            committed = closed = time.monotonic()
            try:
                for delivery in self._source(ledger).read(stop):
                    if isinstance(delivery, Event):
                        self._take(delivery, ledger)
                    elif isinstance(delivery, Cursor):
                        ledger.move(delivery)
                        self._times[delivery.stream] = delivery.time
                    elif delivery is not None:
                        self._note(delivery, ledger)
                    now = time.monotonic()
                    if now - closed >= rotation or self._flush_wanted.is_set():
                        self._close_file(files)
                        committed = closed = now
                    elif now - committed >= _COMMIT_SECONDS or delivery is None:
                        ledger.commit()
                        committed = now
            except UserError:
                self._close_file(files)
                raise
            self._close_file(files)

    def flush(self, seconds: float) -> None:
        """Have the open file closed now, and wait for that for up to `seconds`."""
        self._flushed.clear()
        self._flush_wanted.set()
        if not self._has_ended:
            self._flushed.wait(seconds)

    @property
    def reached(self) -> float | None:
        """The time up to which every stream has been read."""
        return min(list(self._times.values()), default=None)

    def never_connected(self) -> UserError:
        return UserError(f"The server could not be reached ({self._last_failure}). Check --url and the network.")

    def _close_file(self, files: Files) -> None:
        self._flush_wanted.clear()
        files.close_segment(self.reached)
        self._flushed.set()

    def _source(self, ledger: Ledger) -> Source:
        settings = self._settings
        back = duration_seconds(settings.back) if settings.back else 0
        silence = duration_seconds(settings.silence)
        if self.network == "bluesky":
            return bluesky.Jetstream(settings.url or bluesky.DEFAULT_URL, ledger.cursor(bluesky.STREAM), back, silence)
        # A phrase can be in any post, so it takes the public timeline.
        hashtags = () if settings.track else settings.hashtag
        return Mastodon(
            str(settings.url),
            hashtags,
            ledger,
            token=self._token,
            stream_url=settings.stream_url,
            back=back,
            silence=silence,
        )

    def _take(self, event: Event, ledger: Ledger) -> None:
        if event.action is Action.DELETE and not ledger.holds_post(event.key):
            self._early_deletions[event.key] = event
            if len(self._early_deletions) > _EARLY_DELETIONS:
                self._early_deletions.popitem(last=False)
        if not self._is_wanted(event, ledger):
            self.passed_over += 1
        elif ledger.add(event):
            self.kept[event.action] += 1
            if event.action is not Action.DELETE and (deletion := self._early_deletions.pop(event.key, None)):
                ledger.add(replace(deletion, version="after its post"))
        else:
            self.repeats += 1

    def _is_wanted(self, event: Event, ledger: Ledger) -> bool:
        if self.is_refused(event.author):
            return False
        if self._selection.is_everything:
            return True
        match event.action:
            case Action.POST:  # an edit is kept even if it takes the hashtag out
                return self._selection.wants(event) or ledger.holds_post(event.key)
            case Action.REPOST:
                return ledger.holds_post(event.target)
            case Action.DELETE:
                return ledger.holds_post(event.key)
            case Action.OPT_OUT:  # it must be known by the time that they post
                return True
        return ledger.holds_author(event.author)

    def _note(self, news: News, ledger: Ledger) -> None:
        if isinstance(news, Gap):
            ledger.add_gap(news)
        elif isinstance(news, BadFrame):
            self.bad_frames += 1
        elif isinstance(news, Connected):
            self.has_connected = True
        elif isinstance(news, Interrupted):
            self._last_failure = news.cause
        self._tell(news)


def _checked_token(network: str, settings: CollectSettings) -> str | None:
    """Refuse addresses that would expose a token. The messages repeat neither."""
    urls = [url for url in (settings.url, settings.stream_url) if url]
    if any(urlsplit(url).username or "access_token" in parse_qs(urlsplit(url).query) for url in urls):
        raise UserError(f"An address ends up in logs, so it may not hold credentials. Put a token in {TOKEN_VARIABLE}.")
    if network != "mastodon":
        return None
    if not settings.url:
        raise UserError("Name the Mastodon server with --url, as in --url https://mastodon.social.")
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UserError(f"{TOKEN_VARIABLE} holds characters that no token has. Copy the token again.")
    for url in urls:
        if token and not is_encrypted(url) and not is_loopback(url):
            raise UserError(f"The token would reach {server_of(url)} unencrypted. Use an https address.")
    return token or None
