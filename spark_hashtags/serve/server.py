"""The application, and the server that runs it."""

import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.params import Security
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from spark_hashtags.errors import UserError
from spark_hashtags.report.page import render_shell
from spark_hashtags.serve import api, pages
from spark_hashtags.serve.drafts import Draft, Drafts
from spark_hashtags.serve.guard import SHELL_PATHS, Guard, refusal
from spark_hashtags.serve.settings import ServeSettings
from spark_hashtags.serve.snapshot import Follower, NotReadyError, following
from spark_hashtags.version import __version__

TOKEN_VARIABLE = "SPARK_HASHTAGS_TOKEN"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_EVERYWHERE = ("0.0.0.0", "::")


def application(follower: Follower) -> FastAPI:
    app = FastAPI(
        title="spark-hashtags",
        version=__version__,
        description=api.__doc__ or "",
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's own pages load their scripts from another host
        redoc_url=None,
    )
    app.state.follower = follower
    app.state.drafts = Drafts()
    app.include_router(api.router, dependencies=[Security(HTTPBearer(auto_error=False))])  # Guard enforces it
    app.include_router(pages.router)
    page, policy = render_shell()

    def shell() -> Response:
        return Response(page, media_type="text/html", headers={"Content-Security-Policy": policy})

    for path in SHELL_PATHS:
        app.get(path, include_in_schema=False)(shell)
    for kind in (UserError, NotReadyError, RequestValidationError, ValidationError, HTTPException):
        app.add_exception_handler(kind, _explained)
    return app


def _explained(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError | ValidationError):
        problem = error.errors()[0]
        name = ".".join(str(part) for part in problem["loc"] if part not in ("query", "body"))
        reason = "there is no such parameter" if problem["type"] == "extra_forbidden" else problem["msg"]
        return refusal(HTTPStatus.BAD_REQUEST, f"{name or 'The request'}: {reason.removeprefix('Value error, ')}.")
    if isinstance(error, HTTPException):
        return refusal(error.status_code, f"{error.detail}. /api/openapi.json lists what can be asked.")
    status = HTTPStatus.SERVICE_UNAVAILABLE if isinstance(error, NotReadyError) else HTTPStatus.BAD_REQUEST
    return refusal(status, str(error))


class Serving(NamedTuple):
    app: FastAPI
    origin: str
    token: str
    is_private: bool  # only this machine can reach it

    def warm_up(self) -> None:
        """Index the posts, and do what the first requests would otherwise wait for."""
        request = Request({"type": "http", "app": self.app})
        snapshot = self.app.state.follower.current()
        pages.common(request)
        pages.hashtag(request)
        pages.user(request)
        with suppress(UserError):  # no model is stored
            self.app.state.drafts.suggest(snapshot, Draft(text="a draft"))

    @property
    def link(self) -> str:
        return f"{self.origin}/?token={quote(self.token, safe='')}"


@contextmanager
def serving(warehouse: str, settings: ServeSettings) -> Iterator[Serving]:
    """Answer requests on a thread, until the context ends."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or secrets.token_urlsafe(24)
    if not (token.isascii() and token.isprintable()):
        raise UserError(f"{TOKEN_VARIABLE} may hold only printable ASCII, since it is sent in a header.")
    host = settings.host.strip("[]")
    with following(warehouse) as follower, _listening(host, settings.port) as listener:
        name = socket.gethostname() if host in _EVERYWHERE else host
        app = application(follower)
        guarded = Guard(app, token, {*_LOOPBACK, name, *settings.allow_host})
        # No access log: the link that carries the token would be in it.
        options = uvicorn.Config(
            guarded, lifespan="off", ws="none", log_level="error", access_log=False, timeout_graceful_shutdown=2
        )
        server = uvicorn.Server(options)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        origin = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield Serving(app, origin, token, host in _LOOPBACK)
        finally:
            server.should_exit = True
            thread.join()


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UserError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener
