"""The settings of `networks`."""

from typing import Annotated

from pydantic import Field, field_validator

from spark_hashtags.common.weeks import MAX_WEEKS, WEEK
from spark_hashtags.settings import Clearable, Settings, duration_seconds


class NetworkSettings(Settings):
    section = "networks"

    within: str = Field("60s", description="how close in time two accounts must act to count as acting together")
    weeks: Annotated[Annotated[int, Field(ge=1, le=MAX_WEEKS)] | None, Clearable] = Field(
        None, description="use only this many weeks before --until (default: all)"
    )
    seed: int = Field(0, ge=0, lt=2**63, description="seed of the clustering")

    @field_validator("within")
    @classmethod
    def _is_a_duration(cls, text: str) -> str:
        seconds = duration_seconds(f"{text}s" if text.isdigit() else text)
        if seconds > WEEK:
            raise ValueError("it can be at most a week")
        return f"{seconds}s"

    @property
    def within_seconds(self) -> int:
        return duration_seconds(self.within)
