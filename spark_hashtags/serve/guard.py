"""Who may ask, and how much."""

import hmac
from collections.abc import Collection
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spark_hashtags.serve.answering import as_json

SHELL_PATHS = ("/", "/api", "/api/docs")  # they give the page that draws itself, and no data
MOST_BYTES = 16 << 10  # of an address, and of a body
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, message: str) -> Response:
    return as_json({"error": message}, status)


class Guard:
    """Data needs the token as a bearer.

    A browser sends a host's cookies to all of its ports, other people's servers included. So the cookie is not the
    token, and opens only the empty page, which keeps the token in its own storage.
    """

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = {host.lower().strip("[]") for host in hosts}
        self._cookie = hmac.new(self._token, b"page", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        cookie_name = f"spark-hashtags-{(scope.get('server') or ('', 0))[1]}"
        refused = self._refusal(request, cookie_name)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if not refused and scope["path"] in SHELL_PATHS:
                    headers.append("Set-Cookie", f"{cookie_name}={self._cookie}; HttpOnly; SameSite=Strict; Path=/")
            await send(message)

        await (refused or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request, cookie_name: str) -> Response | None:
        if _host_name(request.headers.get("host", "")) not in self._hosts:
            return refusal(HTTPStatus.BAD_REQUEST, "This server does not go by that name. Add it with --allow-host.")
        if len(request.scope["query_string"]) > MOST_BYTES:
            return refusal(HTTPStatus.REQUEST_URI_TOO_LONG, f"An address may have up to {MOST_BYTES:,} bytes.")
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_allowed = scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token)
        if request.scope["path"] in SHELL_PATHS:
            is_allowed |= hmac.compare_digest(request.query_params.get("token", "").encode(), self._token)
            is_allowed |= hmac.compare_digest(request.cookies.get(cookie_name, "").encode(), self._cookie.encode())
        if not is_allowed:
            answer = refusal(
                HTTPStatus.UNAUTHORIZED,
                "Open the link that `serve` printed, or send its token in the header Authorization: Bearer TOKEN.",
            )
            answer.headers["WWW-Authenticate"] = "Bearer"
            return answer
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MOST_BYTES:
            return refusal(413, f"A body may have up to {MOST_BYTES:,} bytes, and must state its length.")
        return None


def _host_name(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None
