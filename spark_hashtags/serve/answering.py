"""The frame of every answer: a snapshot, a limit on time, and JSON."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import duckdb
import orjson
from fastapi import Request, Response

from spark_hashtags.report.stored import Stored
from spark_hashtags.serve.index import Hits
from spark_hashtags.serve.snapshot import Follower, NotReadyError, Snapshot

T = TypeVar("T")
SECONDS = 30  # that a request may take
_QUERIED = ("post_id", "user_id", "user_name", "created_at", "hashtags", "is_repost")


class Context(NamedTuple):
    snapshot: Snapshot
    stored: Stored  # this request's own

    def only(self, hits: Hits) -> Stored:
        """From here on, this request's queries see only these posts."""
        self.stored.narrow(hits.posts(columns=_QUERIED))
        self.stored.find_quotes = hits.quotes
        return self.stored


def answered(request: Request, work: Callable[[Context], T]) -> T:
    follower: Follower = request.app.state.follower
    try:
        with _limited(follower.current(SECONDS)) as context:
            return work(context)
    except (duckdb.IOException, FileNotFoundError):  # `erase` or `maintain` has just freed a file of that snapshot
        with _limited(follower.current(SECONDS, again=True)) as context:
            return work(context)


@contextmanager
def _limited(snapshot: Snapshot) -> Iterator[Context]:
    with snapshot.stored.private() as stored:
        timer = threading.Timer(SECONDS, stored.interrupt)
        timer.start()
        try:
            yield Context(snapshot, stored)
        except duckdb.InterruptException:
            raise NotReadyError(f"The request took over {SECONDS} s, and was stopped. Ask for less.") from None
        finally:
            timer.cancel()


def as_json(content: Any, status: int = 200) -> Response:
    """Times without a zone are UTC's."""
    options = orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY
    return Response(orjson.dumps(content, default=int, option=options), status, media_type="application/json")


def json_of(request: Request, work: Callable[[Context], Any]) -> Response:
    return as_json(answered(request, work))
