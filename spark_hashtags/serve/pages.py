"""What the pages ask for. It is the report's own content, a part at a time, and no part of the API."""

import time
from collections.abc import Callable
from typing import Annotated, Literal, cast
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.report import content, groups, hashtags, load, networks, short_pages, users
from spark_hashtags.report.values import Record, plain
from spark_hashtags.runtime.stores import without_credentials
from spark_hashtags.serve import finding, lists, now, pairs
from spark_hashtags.serve.answering import Context, answered, json_of
from spark_hashtags.serve.api import Paging, csv_of_list
from spark_hashtags.serve.compare import compare
from spark_hashtags.serve.filters import Number, PostFilters, found, microseconds, user_ids
from spark_hashtags.serve.segment import Criteria
from spark_hashtags.serve.words import words_of
from spark_hashtags.warehouse.store import Warehouse

router = APIRouter(prefix="/data", include_in_schema=False)
Text = Annotated[str, Query(max_length=2_000)]
Sides = Annotated[list[str], Query(min_length=1, max_length=5)]
_LOAD_SHARE = 0.05  # of the time may go on counting the load again while posts keep coming


def _named(request: Request, work: Callable[[Context], Record]) -> Response:
    """The answer, with the handles of the users in it."""

    def with_names(context: Context) -> Record:
        part = work(context)
        return part | {"names": content.names_in(context.stored, part)}

    return json_of(request, with_names)


@router.get("/version")
def version(request: Request) -> Response:
    return json_of(request, lambda context: {"snapshot": context.snapshot.number})


@router.get("/common")
def common(request: Request) -> Response:
    return json_of(request, lambda context: context.snapshot.once("common", lambda: _common(request, context)))


def _common(request: Request, context: Context) -> Record:
    snapshot, state = context.snapshot, request.app.state
    if snapshot.span is None:
        return {"snapshot": snapshot.number, "is_empty": True}
    # Builds are read from the notes, which a reader has as a warehouse does.
    part = content.common(context.stored, cast(Warehouse, snapshot.reader))
    # The load takes passes over all posts. It holds only counts, so in a large warehouse it may lag a little.
    started = time.monotonic()
    counted, due = getattr(state, "load", (None, 0))
    if started >= due:
        counted = load.section(context.stored)
        seconds = time.monotonic() - started
        state.load = counted, started + (seconds / _LOAD_SHARE if seconds > 2 else 0)
    part |= {"load": counted, "snapshot": snapshot.number, "skipped": {}}
    part |= {"warehouse": without_credentials(state.follower.location), "out": "report.html"}
    return part | {"names": content.names_in(context.stored, part)}


def _before_cutoff(context: Context, criteria: Criteria) -> bool:
    """Narrow the request to these posts, and say whether there are any."""
    hits = context.snapshot.index.search(criteria)
    if len(hits):
        context.only(hits)
    return len(hits) > 0


@router.get("/hashtag")
def hashtag(request: Request, name: Text = "") -> Response:
    def page(context: Context) -> Record:
        snapshot, stored = context.snapshot, context.stored
        until = microseconds(stored.as_of)
        for tag in dict.fromkeys([name, normalise_hashtag(name)]) if name else finding.hashtags_like(context, "")[:1]:
            if _before_cutoff(context, Criteria(hashtags=([tag],), until=until)):
                sizes = snapshot.once("group sizes", lambda: groups.sizes(stored))
                full = hashtags.pages(stored, [tag], sizes)
                return {"hashtag": tag, "hashtags": full, "short": short_pages.section(stored, [tag], [tag])}
        return {"near": finding.hashtags_like(context, name)}

    return _named(request, page)


@router.get("/user")
def user(request: Request, name: Text = "") -> Response:
    def page(context: Context) -> Record:
        until = microseconds(context.stored.as_of)
        for user_id in user_ids(context, name) if name else finding.users_like(context, "")[:1]:
            if _before_cutoff(context, Criteria(users=([user_id],), until=until)):
                return {"user_id": user_id, "users": {"people": users.pages(context.stored, [user_id])}}
        return {"accounts": finding.users_like(context, name)}

    return _named(request, page)


@router.get("/matches")
def matches(request: Request, kind: Literal["hashtags", "users"], text: Text = "") -> Response:
    if kind == "hashtags":
        return json_of(request, lambda context: {"hashtags_found": finding.hashtags_like(context, text)})
    return _named(request, lambda context: {"accounts": finding.users_like(context, text)})


@router.get("/topic")
def topic(request: Request, number: Number) -> Response:
    return json_of(request, lambda context: {"topics": networks.topics(context.stored, number, number)})


@router.get("/now")
def happening(request: Request) -> Response:
    return _named(request, lambda context: context.snapshot.once("now", lambda: now.section(context)))


@router.get("/pair")
def pair(request: Request, asked: Annotated[pairs.Pair, Query()]) -> Response:
    return _named(request, lambda context: pairs.meetings(context, asked))


class ListRequest(lists.ListFilters, Paging):
    name: str = Field(alias="list")


@router.get("/list")
def one_list(request: Request, asked: Annotated[ListRequest, Query()]) -> Response:
    if asked.format == "csv":
        return answered(request, lambda context: csv_of_list(context, asked.name, asked))

    def part(context: Context) -> Record:
        total, rows = lists.rows_of(context, asked.name, asked, asked.offset, asked.limit)
        columns = [[column.name, str(column.type)] for column in rows.schema]
        return {"total": total, "columns": columns, "rows": plain(rows.to_pylist())}

    return _named(request, part)


@router.get("/compare")
def compared(request: Request, side: Sides, from_start: bool = False) -> Response:
    """Each side is the query string of a search of posts. With `from_start`, its curve begins at its `since`."""
    filters = [PostFilters.model_validate(dict(parse_qsl(one))) for one in side]
    own = [normalise_hashtag(one.hashtag) for one in filters if one.hashtag]
    words = [word for one in filters for word in words_of(one.q)]
    starts = [microseconds(one.since) for one in filters if one.since]
    origins = starts if from_start and len(starts) == len(filters) else []
    return json_of(request, lambda context: compare([found(context, one) for one in filters], own, words, origins))
