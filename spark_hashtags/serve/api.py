"""The API. Times are ISO 8601 in UTC, and every list has its `total`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, create_model

from spark_hashtags.errors import UserError
from spark_hashtags.report.values import Record
from spark_hashtags.serve import lists, posts
from spark_hashtags.serve.answering import SECONDS, Context, answered, as_json
from spark_hashtags.serve.drafts import Draft
from spark_hashtags.serve.filters import Parameters, PostFilters, found

router = APIRouter(prefix="/api")
_CSV = "text/csv; charset=utf-8"


class Paging(Parameters):
    offset: int = Field(0, ge=0, lt=2**40, description="rows to pass over")
    limit: int = Field(50, ge=0, le=1_000, description="rows to give, up to 1,000")
    format: Literal["json", "csv"] = Field("json", description="csv gives every row, up to a million")


class PostRequest(PostFilters, Paging):
    order: Literal["newest", "oldest"] = Field("newest", description="which posts come first")


class Post(BaseModel):
    post_id: str
    user_id: str
    user_name: str | None
    created_at: datetime
    text: str | None = Field(description="null if the post may not be quoted")
    hashtags: list[str] | None
    language: str | None
    is_repost: bool | None


class Bin(BaseModel):
    start: datetime
    posts: int


class Posts(BaseModel):
    total: int
    offset: int
    posts: list[Post]
    bin_seconds: int
    timeline: list[Bin] = Field(description="of all the posts that were found")


def _require_few(total: int) -> None:
    if total > lists.MOST_ROWS:
        raise UserError(
            f"That is {total:,} rows, and a file may have {lists.MOST_ROWS:,}. Narrow the request, or use `sql`."
        )


@router.get("/posts", response_model=Posts, summary="Search the posts")
def search_posts(request: Request, asked: Annotated[PostRequest, Query()]) -> Response:
    """A post whose author has opted out of search is counted, but not found by its words."""

    def work(context: Context) -> Response:
        hits, newest_first = found(context, asked), asked.order == "newest"
        if asked.format == "json":
            return as_json(posts.page(context.stored, hits, asked.offset, asked.limit, newest_first=newest_first))
        _require_few(len(hits))
        lines = posts.as_csv(context.snapshot.stored, hits, newest_first=newest_first)
        return StreamingResponse(lines, media_type=_CSV)

    return answered(request, work)


class Suggestion(BaseModel):
    rank: int
    hashtag: str
    probability: float
    reason: str


class Suggestions(BaseModel):
    as_of: datetime = Field(description="the model knows the posts before this time")
    total: int
    suggestions: list[Suggestion]


@router.get("/suggestions", response_model=Suggestions, summary="The hashtags that suit a draft")
def suggestions(request: Request, draft: Annotated[Draft, Query()]) -> Response:
    """The same can be sent as JSON, with POST."""
    return as_json(request.app.state.drafts.suggest(request.app.state.follower.current(SECONDS), draft))


@router.post("/suggestions", response_model=Suggestions, summary="The hashtags that suit a draft")
def posted_suggestions(request: Request, draft: Draft) -> Response:
    return suggestions(request, draft)


def _with_handles(context: Context, rows: list[Record]) -> list[Record]:
    ends = {"user_id": "user_name", "other_id": "other_name"}
    present = {key: name for key, name in ends.items() if rows and key in rows[0]}
    names = context.stored.names({row[key] for row in rows for key in present}) if present else {}
    return [row | {name: names.get(row[key]) for key, name in present.items()} for row in rows]


def csv_of_list(context: Context, name: str, filters: Parameters) -> Response:
    total, table = lists.rows_of(context, name, filters, 0, lists.MOST_ROWS)
    _require_few(total)
    rows = _with_handles(context, table.to_pylist())
    lines = posts.csv_lines([list(rows[0]) if rows else table.column_names, *(list(row.values()) for row in rows)])
    return Response("\ufeff".encode() + lines, media_type=_CSV)


def _offer(name: str, summary: str, filters: tuple[str, ...]) -> None:
    """Add /api/NAME, which gives `total` and the rows under NAME."""
    known = lists.ListFilters.model_fields
    fields: dict[str, Any] = {key: (known[key].annotation, known[key]) for key in filters}
    request_model: Any = create_model(f"{name.title()}Request", __base__=Paging, **fields)
    shape: dict[str, Any] = {"total": int, "offset": int, name: list[dict[str, Any]]}

    def endpoint(request: Request, asked: Annotated[request_model, Query()]) -> Response:
        def work(context: Context) -> Response:
            if asked.format == "csv":
                return csv_of_list(context, name, asked)
            total, rows = lists.rows_of(context, name, asked, asked.offset, asked.limit)
            return as_json({"total": total, "offset": asked.offset, name: _with_handles(context, rows.to_pylist())})

        return answered(request, work)

    router.get(f"/{name}", name=name, summary=summary, response_model=create_model(name.title(), **shape))(endpoint)


_offer("alerts", "Alerts, the latest first", ("hashtag", "kind", "since", "until"))
_offer("surges", "Surges with their signs of staging, the latest first", ("hashtag", "since", "until"))
_offer("trends", "Each week's trending hashtags, the newest week first", ("week", "hashtag", "group"))
_offer("outlook", "Each hashtag's users in the coming week", ("hashtag",))
_offer("forecasts", "Each forecast hashtag's posters over the whole horizon", ("hashtag",))
_offer("forecast_bins", "The same forecasts, bin by bin", ("hashtag",))
_offer("recommendations", "The hashtags that each user is likely to post", ("user", "scope", "model"))
_offer("audiences", "The users who are likely to take up a hashtag", ("hashtag", "model"))
