"""The settings of the job `alerts`."""

from typing import Annotated, ClassVar

from pydantic import Field

from spark_hashtags.settings import Instant, Settings


class AlertSettings(Settings):
    section: ClassVar[str] = "alerts"

    since: Instant | None = Field(
        None, description="keep only what is raised from this time on; earlier posts still count (default: all)"
    )
    floor: Annotated[int, Field(ge=3, le=10**9)] | None = Field(
        None, description="fewest users in 24 hours that make a surge (default: 20, and more above 10,000 posts a day)"
    )
    factor: float = Field(4, ge=1, le=1_000, description="times its usual daily users that a surge must reach")
    min_probability: float = Field(0.7, gt=0, lt=1, description="chance of a surge at which a hashtag counts as rising")
