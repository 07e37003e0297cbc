"""The settings of `trends` and `report`."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.settings import Clearable, Instant, Settings

MAX_PAGES = 20


class TrendSettings(Settings):
    section = "trends"

    group_by: Annotated[Annotated[str, Field(min_length=1)] | None, Clearable] = Field(
        None, description="column of the --users file, such as party; or community, for those of `networks`"
    )
    follows_date: Annotated[Instant | None, Clearable] = Field(
        None,
        description="when the follow list was taken; the influence test uses it for later waves only "
        "(default: it uses interactions alone)",
    )


class ReportSettings(Settings):
    section = "report"

    out: str = Field("report.html", min_length=1, description="the HTML file or URI to write")
    hashtag: tuple[str, ...] = Field((), description="hashtags that get a page, ahead of the leading ones")

    @field_validator("hashtag")
    @classmethod
    def _as_stored(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        words = (word for tags in given for word in re.split(r"[,\s]+", tags))
        hashtags = tuple(dict.fromkeys(filter(None, map(normalise_hashtag, words))))
        if len(hashtags) > MAX_PAGES:
            raise ValueError(f"a report has pages for at most {MAX_PAGES} hashtags")
        return hashtags
