"""A client of Bluesky's Jetstream that resumes where it stopped, and notices when it cannot."""

import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import parse_qsl, urlencode, urlsplit

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection

from spark_hashtags.errors import UserError
from spark_hashtags.live.collect.connections import TICK_SECONDS, Backoff, open_socket, server_of, waiting
from spark_hashtags.live.collect.events import BadFrame, Connected, Cursor, Delivery, Gap, Interrupted
from spark_hashtags.live.collect.jetstream_frames import COLLECTIONS, Frame, parse

DEFAULT_URL = "wss://jetstream.us-east.bsky.network"
STREAM = "jetstream"
_V1_PATH, _V2_PATH = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
_REWIND_SECONDS = 10  # the first wire's events are not quite in time order, and servers' clocks differ
_FARTHEST_AHEAD = 86_400  # a later time is a fault, and as a cursor it would skip everything


class Jetstream:
    """`cursor` is where an earlier run stopped. Without one it starts `back` seconds ago."""

    def __init__(self, url: str, cursor: Cursor | None, back: float, silence: float) -> None:
        self._url = urlsplit(url)
        self._server = server_of(url)
        # Given only a host, try the newer wire and then the older.
        self._paths = [self._url.path] if self._url.path.strip("/") else [_V2_PATH, _V1_PATH]
        self._start = time.time() - back if back else None
        self._time = cursor.time if cursor else None
        self._sequence = int(cursor.position) if cursor and cursor.position and cursor.server == self._server else None
        self._silence = silence
        self._backoff = Backoff()
        self._has_connected = False

    def read(self, stop: threading.Event) -> Iterator[Delivery]:
        while not stop.is_set():
            try:
                with open_socket(self._address(), self._silence) as socket:
                    self._has_connected = True
                    yield Connected(self._server)
                    yield from self._receive(socket, stop)
                continue
            except InvalidStatus as refusal:
                if self._adapt_to(refusal):
                    continue
                cause = f"HTTP {refusal.response.status_code}"
            except (OSError, WebSocketException) as error:
                cause = str(error) or type(error).__name__
            pause = self._backoff.next_pause()
            yield Interrupted(f"{self._server}: {cause}", pause)
            yield from waiting(pause, stop)

    def _address(self) -> str:
        path = self._paths[0]
        name = "collections" if "/xrpc/" in path else "wantedCollections"
        ours = ("cursor", "collections", "wantedCollections", "compress", "zstdDictionary")
        query = [pair for pair in parse_qsl(self._url.query) if pair[0] not in ours]
        query += [(name, collection) for collection in COLLECTIONS]
        if self._sequence is not None:
            query.append(("cursor", str(self._sequence)))
        elif since := (self._time - _REWIND_SECONDS if self._time else self._start):
            query.append(("cursor", str(round(since * 1e6))))
        return self._url._replace(path=path, query=urlencode(query)).geturl()

    def _adapt_to(self, refusal: InvalidStatus) -> bool:
        """Change the request if that may help, and say whether it was changed."""
        status = refusal.response.status_code
        if status == HTTPStatus.BAD_REQUEST and self._sequence is not None:  # CursorTooOld; a time is never refused
            self._sequence = None
            return True
        if self._has_connected or status >= 500 or status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUEST_TIMEOUT):
            return False
        if len(self._paths) > 1:
            del self._paths[0]
            return True
        raise UserError(f"{self._server} answers HTTP {status} at {self._paths[0]}. Give --url a Jetstream server.")

    def _receive(self, socket: ClientConnection, stop: threading.Event) -> Iterator[Delivery]:
        """Returns when it is stopped or wants to connect again at once, and raises when the line fails."""
        heard = time.monotonic()
        is_first = True
        while not stop.is_set():
            try:
                frame = parse(socket.recv(TICK_SECONDS, decode=False))
            except TimeoutError:
                if time.monotonic() - heard > self._silence:
                    raise TimeoutError(f"nothing came for {self._silence:g} s") from None
                yield None
                continue
            except ValueError as error:
                yield BadFrame(str(error))
                continue
            if frame.error:
                if frame.error == "CursorTooOld":
                    self._sequence = None
                raise ConnectionError(f"the server reported {frame.error}")
            if frame.time is None:
                continue
            if frame.time > time.time() + _FARTHEST_AHEAD:
                yield frame.event
                continue
            if is_first and self._time and self._has_skipped(frame):
                if self._sequence is not None:  # the server may have been rebuilt, and still have those times
                    self._sequence = None
                    return
                yield Gap(self._time, frame.time, "the server's replay does not reach back that far")
            is_first = False
            if frame.time > (self._time or 0):  # a server that only repeats itself and hangs up is still failing
                self._backoff.reset()
                self._time = frame.time
            self._sequence = frame.sequence
            yield frame.event
            yield Cursor(STREAM, self._time or frame.time, self._server, str(frame.sequence or ""))
            heard = time.monotonic()

    def _has_skipped(self, first: Frame) -> bool:
        """A replay starts with or before the event that the cursor names. A later start means that it was moved on."""
        if self._sequence is not None and first.sequence == self._sequence + 1:
            return False
        return (first.time or 0) > (self._time or 0) + 1e-6
