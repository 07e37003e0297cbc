"""The settings of the job `suggest`."""

from typing import ClassVar

from pydantic import Field

from spark_hashtags.settings import Settings


class SuggestSettings(Settings):
    section: ClassVar[str] = "suggest"

    n: int = Field(10, ge=1, le=30, description="hashtags for each text")
