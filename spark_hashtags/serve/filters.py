"""Which posts a request means."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from spark_hashtags.common.languages import language_code
from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.errors import UserError
from spark_hashtags.report.groups import MEMBERS, sizes
from spark_hashtags.report.networks import ACCOUNTS
from spark_hashtags.serve.answering import Context
from spark_hashtags.serve.index import Hits
from spark_hashtags.serve.segment import Criteria
from spark_hashtags.serve.words import parse_search
from spark_hashtags.settings import Instant

Number = Annotated[int, Field(ge=0, lt=2**31)]
_MEMBERS = {
    "group": f"SELECT user_id FROM {MEMBERS} WHERE user_group = $value",
    "community": "SELECT user_id FROM latest_communities WHERE community = $value",
    "account_group": f"SELECT user_id FROM {ACCOUNTS} WHERE account_group = $value",
}


class Parameters(BaseModel):
    """A misspelt parameter is refused, since ignoring it would answer another question. An empty one is left out."""

    model_config = ConfigDict(extra="forbid", str_max_length=2_000, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value != ""} if isinstance(given, dict) else given


class PostFilters(Parameters):
    q: str = Field(
        "", description='words, "a phrase", a prefix*, a #hashtag, -not this, or one OR another; in any letter case'
    )
    hashtag: str | None = Field(None, description="posts with this hashtag; several, with commas, mean any of them")
    user: str | None = Field(None, description="the author's id or handle; several, with commas, mean any of them")
    language: str | None = Field(None, description="an ISO 639 code, such as en")
    since: Instant | None = Field(None, description="from this time on; UTC unless it has an offset")
    until: Instant | None = Field(None, description="before this time")
    group: str | None = Field(None, description="by the members of this group of `trends --group-by`")
    community: Number | None = Field(None, description="by the members of this community")
    account_group: Number | None = Field(None, description="by the accounts of this coordinated group")
    topic: Number | None = Field(None, description="with a hashtag of this topic")

    @model_validator(mode="after")
    def _in_order(self) -> "PostFilters":
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is after until")
        return self


def microseconds(moment: datetime) -> int:
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def user_ids(context: Context, typed: str) -> list[str]:
    """The accounts that an id or a handle names. Several may have held one handle, and the latest comes first."""
    if context.snapshot.index.has_author(typed):
        return [typed]
    query = """
        SELECT user_id FROM users WHERE $name IN (lower(user_name), listed_name, lower(user_id))
        ORDER BY named_at DESC NULLS LAST, user_id"""
    return context.stored.column(query, name=typed.strip().removeprefix("@").lower())


def found(context: Context, filters: PostFilters) -> Hits:
    hashtags: list[list[str]] = []
    users: list[list[str]] = []
    if filters.hashtag:
        hashtags.append([filters.hashtag, *map(normalise_hashtag, re.split(r"[,\s]+", filters.hashtag))])
    if filters.topic is not None:
        query = "SELECT hashtag FROM latest_topics WHERE topic = $value"
        hashtags.append(context.stored.column(query, value=filters.topic))
    if filters.user:
        typed = dict.fromkeys([filters.user, *filters.user.split(",")])
        users.append([user for one in typed for user in user_ids(context, one.strip())])
    for name, query in _MEMBERS.items():
        if (value := getattr(filters, name)) is not None:
            users.append(context.stored.arrow(query, value=value)[0].to_pylist())
            if name == "group" and not users[-1]:
                known = [group["name"] for group in sizes(context.stored) if group["name"]]
                remedy = f"The largest are {', '.join(known)}." if known else "Run `trends` with --group-by first."
                raise UserError(f"There is no such group. {remedy}")
    language = language_code(filters.language) if filters.language else None
    if filters.language and not language:
        raise UserError("The language is not known. Give its ISO 639 code, such as en or ja.")
    criteria = Criteria(
        parse_search(filters.q),
        tuple(hashtags),
        tuple(users),
        language,
        microseconds(filters.since) if filters.since else None,
        microseconds(filters.until) if filters.until else None,
    )
    return context.snapshot.index.search(criteria)
