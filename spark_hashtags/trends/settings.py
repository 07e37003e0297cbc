"""The settings of `trends`."""

from typing import Annotated

from pydantic import Field

from spark_hashtags.settings import Clearable, Instant, Settings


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
