"""Small stand-ins, on loopback, for Jetstream and for a Mastodon server. Both can be told to misbehave."""

import gzip
import json
import threading
import time
from bisect import bisect_left
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

POST, REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
V1, V2 = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


def lines_in(folder):
    return [json.loads(line) for file in sorted(folder.glob("[a-z]*.gz")) for line in gzip.open(file)]


@contextmanager
def _serving(server, port):
    options = {"poll_interval": 0.01} if isinstance(server, ThreadingHTTPServer) else {}
    threading.Thread(target=server.serve_forever, kwargs=options, daemon=True).start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.shutdown()


def websocket_server(handler, check):
    server = serve(handler, "127.0.0.1", 0, process_request=check, compression=None, close_timeout=0.1)
    return _serving(server, server.socket.getsockname()[1])


def http_server(answer):
    """`answer(path, query, headers, body)` gives (status, JSON, headers)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content, headers = answer(parts.path, parse_qs(parts.query), self.headers, sent)
            body = json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    return _serving(server, server.server_port)


class FakeJetstream:
    """`faults` maps an event's position to what happens once, before it is sent: drop, silence, junk or repeat."""

    def __init__(self, wires=(V1, V2)):
        self.wires = wires
        self.events = []  # (time, kind, did, detail); the sequence number is 7 times the position, from 1
        self.oldest = 0  # the position from which it can replay
        self.faults = {}
        self.requests = []
        self.sent = 0
        self.pause = 0

    def add(self, kind, did, detail, at=None):
        last = self.events[-1][0] if self.events else 0
        self.events.append((round(at or max(time.time(), last + 2e-6), 6), kind, did, detail))

    def change(self, operation, collection, did, key, record=None, at=None):
        detail = {"rev": f"r{len(self.events)}", "operation": operation, "collection": collection, "rkey": key}
        if record:
            detail["record"] = {"$type": collection, "createdAt": iso(at or time.time()), **record}
        self.add("commit", did, detail, at)
        return f"at://{did}/{collection}/{key}"

    def post(self, did, key, text, language="en", at=None, operation="create"):
        return self.change(operation, POST, did, key, {"text": text, "langs": [language]}, at)

    def repost(self, did, key, uri, at=None):
        return self.change("create", REPOST, did, key, {"subject": {"uri": uri}}, at)

    def delete(self, uri, at=None):
        did, collection, key = uri.removeprefix("at://").split("/")
        self.change("delete", collection, did, key, at=at)

    def frame(self, position, wire):
        at, kind, did, detail = self.events[position]
        if wire == V1:
            return json.dumps({"did": did, "time_us": round(at * 1e6), "kind": kind, kind: detail})
        body = detail if kind == "commit" else {kind: detail}
        head = {"$type": f"{V2[6:]}#{kind}", "did": did, "seq": 7 * (position + 1), "time": iso(at)}
        return json.dumps({"$type": "message", "payload": head | body})

    def _start(self, path):
        cursor = int(parse_qs(urlsplit(path).query).get("cursor", [0])[0])
        if not cursor:
            return len(self.events)
        if cursor < 10**15:
            return min(cursor // 7 - 1, len(self.events))
        return bisect_left(self.events, cursor / 1e6, key=lambda event: event[0])

    def _check(self, connection, request):
        self.requests.append(request.path)
        wire, query = urlsplit(request.path).path, parse_qs(urlsplit(request.path).query)
        if wire not in self.wires:
            return connection.respond(404, "")
        if wire == V2 and "wantedCollections" in query:
            return connection.respond(400, '{"error": "InvalidRequest"}')
        connection.start = self._start(request.path)
        if wire == V2 and int(query.get("cursor", [10**15])[0]) < 10**15 and connection.start < self.oldest:
            return connection.respond(400, '{"error": "CursorTooOld"}')
        return None

    def _stream(self, connection):
        wire, position = urlsplit(connection.request.path).path, max(connection.start, self.oldest)
        with suppress(ConnectionClosed):
            if wire == V2 and connection.start < self.oldest:
                advice = {"$type": f"{V2[6:]}#info", "name": "OutdatedCursor"}
                connection.send(json.dumps({"$type": "message", "payload": advice}))
            while True:
                if position >= len(self.events):
                    with suppress(TimeoutError):
                        connection.recv(0.01)
                    continue
                fault = self.faults.pop(position, None)
                if fault == "drop":
                    connection.close_socket()
                    return
                if fault == "silence":
                    connection.recv()
                if fault == "junk":
                    for junk in ('{"did": "did:plc:cut', "[]", b"\xff\x00", '{"kind": "commit", "time_us": 1}'):
                        connection.send(junk)
                if fault == "repeat":
                    position = max(self.oldest, position - 5)
                connection.send(self.frame(position, wire))
                position += 1
                self.sent = max(self.sent, position)
                if self.pause:
                    time.sleep(self.pause)

    @contextmanager
    def running(self):
        with websocket_server(self._stream, self._check) as address:
            self.url = f"ws://{address}"
            yield self


class FakeMastodon:
    TOKEN = "s3cret-t0ken"

    def __init__(self):
        self.statuses = {}
        self.calls = []  # (path, query, Authorization)
        self.sockets = []
        self.answers = []  # to give before any true one from a timeline
        self.configuration = {}
        self.stream_is_up = True
        self._count = 0

    def post(self, text, tags=("tea",), visibility="public", stream=True):
        self._count += 1
        number = str(95 + self._count)  # they grow from two digits to three
        self.statuses[number] = status = {
            "id": number,
            "uri": f"https://home.example/users/ann/statuses/{number}",
            "created_at": iso(time.time()),
            "content": f"<p>{text}</p>",
            "visibility": visibility,
            "language": "en",
            "tags": [{"name": tag} for tag in tags],
            "account": {"id": "1", "acct": "ann@home.example", "url": "https://home.example/@ann", "indexable": True},
        }
        if stream:
            self._send("update", json.dumps(status))
        return number

    def edit(self, number, text):
        self.statuses[number] |= {"content": f"<p>{text}</p>", "edited_at": iso(time.time())}
        self._send("status.update", json.dumps(self.statuses[number]))

    def delete(self, number):
        del self.statuses[number]
        self._send("delete", number)

    def _send(self, event, payload):
        for socket in list(self.sockets):
            with suppress(ConnectionClosed):
                socket.send(json.dumps({"stream": ["hashtag"], "event": event, "payload": payload}))

    def cut_stream(self):
        self.stream_is_up = False
        while self.sockets:
            self.sockets.pop().close_socket()

    def _answer(self, path, query, headers, _):
        self.calls.append((path, query, headers.get("Authorization")))
        if path == "/api/v2/instance":
            return 200, {"configuration": self.configuration}, {}
        if path == "/api/v1/statuses":
            return 200, [self.statuses[number] for number in query["id[]"] if number in self.statuses], {}
        if not path.startswith("/api/v1/timelines/"):
            return 404, {"error": "Record not found"}, {}
        if self.answers:
            return self.answers.pop(0)
        below = int(query.get("max_id", [10**9])[0])
        found = [status for status in reversed(list(self.statuses.values())) if int(status["id"]) < below]
        if "/tag/" in path:
            found = [status for status in found if {"name": path.rpartition("/")[2]} in status["tags"]]
        return 200, found[: min(40, int(query["limit"][0]))], {}

    def _check(self, connection, request):
        self.calls.append((request.path, {}, request.headers.get("Authorization")))
        if request.headers.get("Authorization") != f"Bearer {self.TOKEN}":
            return connection.respond(401, "")
        return None if self.stream_is_up else connection.respond(502, "")

    def _stream(self, connection):
        with suppress(ConnectionClosed):
            assert json.loads(connection.recv())["type"] == "subscribe"
            self.sockets.append(connection)
            for _ in connection:
                pass

    @contextmanager
    def running(self):
        with http_server(self._answer) as address, websocket_server(self._stream, self._check) as streaming:
            self.url = f"http://{address}"
            self.configuration["urls"] = {"streaming": f"ws://{streaming}"}
            yield self
