"""The settings of `report`."""

import re

from pydantic import Field, field_validator

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.settings import Settings

MAX_PAGES = 20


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
