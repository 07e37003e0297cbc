"""The settings of `build_core`."""

from pydantic import Field

from spark_hashtags.common.weeks import MAX_WEEKS
from spark_hashtags.settings import Settings


class CoreSettings(Settings):
    section = "build_core"

    weeks: int = Field(41, ge=1, le=MAX_WEEKS, description="whole weeks of adoptions to use, counted back from --until")
    k: int = Field(5, ge=1, le=10**9, description="the least distinct hashtags of a user, and users of a hashtag")
