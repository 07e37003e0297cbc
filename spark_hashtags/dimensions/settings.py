"""The settings of `dimensions`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from spark_hashtags.common.weeks import MAX_WEEKS
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.settings import Clearable, Settings

# Absolute, because a later job in another folder may rebuild with these settings.
_File = Annotated[str, Field(min_length=1), AfterValidator(lambda path: str(local_path(path) or path))]


class DimensionSettings(Settings):
    section = "dimensions"

    weeks: int = Field(41, ge=1, le=MAX_WEEKS, description="whole weeks to profile, counted back from --until")
    liwc: Annotated[_File | None, Clearable] = Field(
        None, description="LIWC .dic file to use for the word categories, in place of Empath's"
    )
    norms: Annotated[_File | None, Clearable] = Field(
        None, description="ANEW, Warriner or NRC-VAD file to use for the valence and dominance of words"
    )
