"""A client of one Mastodon server. Its stream has no replay, so what that missed is fetched from the timelines."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.parse.formats.layout import at
from spark_hashtags.live.collect import mastodon_statuses as statuses
from spark_hashtags.live.collect.connections import TICK_SECONDS, Backoff, open_socket, server_of, waiting
from spark_hashtags.live.collect.events import BadFrame, Connected, Cursor, Degraded, Delivery, Gap, Interrupted
from spark_hashtags.live.collect.ledger import Ledger
from spark_hashtags.live.collect.mastodon_api import Api, RefusedError

TOKEN_VARIABLE = "MASTODON_TOKEN"
_PAGE, _MOST_PAGES = 40, 200
_OVERLAP = 10  # known statuses to read again, since one that arrives late can be filed below the newest
_POLL_SECONDS = 3  # for each timeline; it leaves two thirds of the allowed calls for paging and checking
_CHECK_SECONDS = 60  # between readings of the timelines while the stream is up, and between looks for deletions
_RECHECKED, _RECHECK_BATCH, _RECHECK_CALLS = 2_000, 20, 5


class Timeline(NamedTuple):
    hashtag: str | None  # None: the public timeline

    @property
    def path(self) -> str:
        return f"/api/v1/timelines/tag/{quote(self.hashtag, safe='')}" if self.hashtag else "/api/v1/timelines/public"

    @property
    def subscription(self) -> str:
        stream = {"stream": "hashtag", "tag": self.hashtag} if self.hashtag else {"stream": "public"}
        return orjson.dumps({"type": "subscribe", **stream}).decode()


class Mastodon:
    """Streams if it has a token, and otherwise polls. A timeline that is new to it is read `back` seconds deep."""

    def __init__(
        self,
        url: str,
        hashtags: Sequence[str],
        ledger: Ledger,
        *,
        token: str | None,
        stream_url: str | None,
        back: float,
        silence: float,
    ) -> None:
        self._api = Api(url, token, silence)
        self._server = self._api.server
        self._timelines = [Timeline(hashtag) for hashtag in hashtags] or [Timeline(None)]
        self._ledger = ledger
        self._token = token
        self._stream_url = stream_url
        self._start = time.time() - back
        self._silence = silence
        self._backoff = Backoff()
        self._has_timelines = True
        self._has_polled = False
        self._to_recheck: deque[str] = deque()
        self._recheck_due = 0.0

    def read(self, stop: threading.Event) -> Iterator[Delivery]:
        is_known = False
        while not stop.is_set():
            try:
                if not is_known:
                    yield from self._ask_about_server(stop)
                    is_known = True
                if self._token and self._stream_url:
                    yield from self._stream(self._stream_url, stop)
                else:
                    yield from self._poll(stop)
                    self._backoff.reset()
                    yield from waiting(_POLL_SECONDS * len(self._timelines), stop)
            except (OSError, WebSocketException) as error:
                if not stop.is_set():
                    pause = self._backoff.next_pause()
                    yield Interrupted(f"{self._server}: {self._without_token(error)}", pause)
                    yield from waiting(pause, stop)

    def _without_token(self, said: object) -> str:
        """A server may repeat what it was sent."""
        return str(said).replace(self._token, "***") if self._token else str(said)

    def _ask_about_server(self, stop: threading.Event) -> Iterator[Delivery]:
        try:
            about = at((yield from self._api.get("/api/v2/instance", {}, stop)), "configuration")
        except RefusedError:  # before Mastodon 4, and on other software
            about = None
        feeds = "hashtag_feeds" if self._timelines[0].hashtag else "live_feeds"
        access = {at(about, f"timelines_access.{feeds}.{side}") for side in ("local", "remote")}
        # A closed timeline may answer with an empty list, which would pass for silence.
        if access <= ({"disabled"} if self._token else {"disabled", "authenticated"}):
            self._lose_timelines("has closed that timeline")
        if self._token and not self._stream_url:
            named = str(at(about, "urls.streaming") or self._api.origin)
            if self._api.may_have_token(named):
                self._stream_url = named
            else:
                yield Degraded(
                    f"{self._server} streams from {server_of(named)}, which does not get the token unless "
                    "--stream-url names it. Polling instead."
                )

    def _lose_timelines(self, why: str) -> None:
        if not self._token:
            raise UserError(
                f"{self._server} {why}. Check --url, or set {TOKEN_VARIABLE} to a user's token with read:statuses."
            )
        self._has_timelines = False

    def _stream(self, url: str, stop: threading.Event) -> Iterator[Delivery]:
        address = url.rstrip("/").removesuffix("/api/v1/streaming") + "/api/v1/streaming"
        try:
            with open_socket(address, self._silence, self._token) as socket:
                for timeline in self._timelines:
                    socket.send(timeline.subscription)
                if self._has_polled:
                    yield Connected(server_of(url))
                yield from self._poll(stop)  # after subscribing, so that nothing falls between the two
                yield from self._receive(socket, stop)
        except (OSError, WebSocketException) as error:
            if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403):
                raise UserError(
                    f"{self._server} refuses the token in {TOKEN_VARIABLE}. Streams need a user's token with "
                    "read:statuses; an application's does not do."
                ) from None
            if self._has_timelines:  # they may work while the stream does not
                yield from self._poll(stop)
            raise

    def _receive(self, socket: ClientConnection, stop: threading.Event) -> Iterator[Delivery]:
        polled = heard = time.monotonic()
        while not stop.is_set():
            # A quiet hashtag and a stream that has stopped look alike, and only the timeline tells them apart.
            now = time.monotonic()
            is_quiet = now - max(heard, polled) > max(self._silence, _POLL_SECONDS * (len(self._timelines) - 1))
            if self._has_timelines and (is_quiet or now - polled > _CHECK_SECONDS):
                yield from self._poll(stop)
                self._backoff.reset()
                polled = time.monotonic()
            try:
                frame = socket.recv(TICK_SECONDS, decode=False)
                heard = time.monotonic()
                yield from self._deliveries(frame)
            except TimeoutError:
                yield None
            except ValueError as error:
                yield BadFrame(self._without_token(error))
            if not self._has_timelines:
                yield from (Cursor(self._name(timeline), time.time(), self._server) for timeline in self._timelines)

    def _deliveries(self, frame: bytes) -> Iterator[Delivery]:
        message = orjson.loads(frame)
        if error := at(message, "error"):
            raise ConnectionError(f"the stream reported: {error}")
        event, payload = at(message, "event"), str(at(message, "payload"))
        if event in ("update", "status.update"):
            yield statuses.status_event(orjson.loads(payload), self._server)
        elif event == "delete":
            yield from self._deletion(payload)

    def _deletion(self, status_id: str) -> Iterator[Delivery]:
        if uri := self._ledger.uri_of(statuses.key_of(status_id, self._server)):
            yield statuses.deletion_event(status_id, uri, self._server)

    def _name(self, timeline: Timeline) -> str:
        return self._server + timeline.path

    def _poll(self, stop: threading.Event) -> Iterator[Delivery]:
        for timeline in self._timelines:
            cursor = self._ledger.cursor(self._name(timeline))
            if self._has_timelines:
                try:
                    yield from self._catch_up(timeline, cursor, stop)
                except RefusedError as refusal:
                    if self._has_polled:
                        raise ConnectionError(f"{refusal} from {timeline.path}") from None
                    self._lose_timelines(f"answers {refusal} for {timeline.path}")
            if not self._has_timelines:
                if not self._stream_url:
                    raise UserError(f"{self._server} has closed its timelines. Name its stream with --stream-url.")
                if cursor:
                    yield Gap(cursor.time, time.time(), "the stream was down, and the timelines are closed")
                yield Cursor(self._name(timeline), time.time(), self._server)
            if not self._has_polled:
                yield Connected(self._server)
            self._has_polled = True
        if time.monotonic() >= self._recheck_due:
            yield from self._recheck(stop)

    def _catch_up(self, timeline: Timeline, cursor: Cursor | None, stop: threading.Event) -> Iterator[Delivery]:
        """Page back from the newest status to the cursor. The first page, which is mostly all, counts as no paging."""
        started = oldest = time.time()
        newest = cursor.position if cursor else ""
        query: dict[str, Any] = {"limit": _PAGE}
        known = 0
        for _ in range(_MOST_PAGES):
            page = yield from self._statuses(timeline.path, query, stop)
            ids = [status["id"] for status in page]
            if not page or min(ids, key=statuses.id_order) == query.get("max_id"):
                is_whole = known > 0 or not (cursor and cursor.position and "max_id" in query)
                break
            for status in page:
                if cursor and cursor.position:
                    known += statuses.id_order(status["id"]) <= statuses.id_order(cursor.position)
                else:
                    known += statuses.created_at(status) < (cursor.time if cursor else self._start)
            oldest = min(map(statuses.created_at, page))
            newest = max(newest, *ids, key=statuses.id_order)
            if is_whole := known >= _OVERLAP or (known > 0 and (len(page) < _PAGE or not cursor)):
                break
            query["max_id"] = min(ids, key=statuses.id_order)
        if cursor and not is_whole and cursor.time < oldest:
            yield Gap(cursor.time, oldest, "the timeline does not reach back that far within the rate limit")
        yield Cursor(self._name(timeline), started, self._server, newest)

    def _statuses(self, path: str, query: dict[str, Any], stop: threading.Event) -> Generator[Delivery, None, list]:
        """Deliver the statuses that a call gives, oldest first, and return those that are sound."""
        answer = yield from self._api.get(path, query, stop)
        if not isinstance(answer, list):
            raise ConnectionError(f"the answer to {path} is no list of statuses")
        sound = []
        for status in reversed(answer):
            try:
                event = statuses.status_event(status, self._server)
            except ValueError as error:
                yield BadFrame(self._without_token(error))
                continue
            sound.append(status | {"id": str(status.get("id"))})
            yield event
        return sound

    def _recheck(self, stop: threading.Event) -> Iterator[Delivery]:
        """Ask again for the newest statuses, a hundred at a time: missed edits and deletions are never sent again."""
        self._recheck_due = time.monotonic() + _CHECK_SECONDS
        if not self._to_recheck:
            keys = self._ledger.newest_posts(_RECHECKED)
            self._to_recheck.extend(statuses.id_in(key) for key in keys if key.endswith(f"@{self._server}"))
        for _ in range(_RECHECK_CALLS):
            ids = [self._to_recheck.popleft() for _ in range(min(_RECHECK_BATCH, len(self._to_recheck)))]
            try:
                found = (yield from self._statuses("/api/v1/statuses", {"id[]": ids}, stop)) if ids else []
            except RefusedError:  # before Mastodon 4.3
                return
            for missing in sorted(set(ids) - {status["id"] for status in found}):
                try:  # a deletion cannot be undone, so the server must say so outright
                    yield from self._api.get(f"/api/v1/statuses/{quote(missing, safe='')}", {}, stop)
                except RefusedError as refusal:
                    if refusal.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                        yield from self._deletion(missing)
