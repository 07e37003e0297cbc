"""The settings of the job `outlook`."""

from typing import ClassVar

from pydantic import Field

from spark_hashtags.settings import Settings


class OutlookSettings(Settings):
    section: ClassVar[str] = "outlook"

    weeks_ahead: int = Field(4, ge=1, le=13, description="weeks to forecast")


class OutlookJobSettings(Settings):
    section: ClassVar[str] = "outlook"

    refit: bool = Field(False, description="train the model even if a stored one is fresh")
