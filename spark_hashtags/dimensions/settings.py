"""The settings of `dimensions`."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, field_serializer

from spark_hashtags.common.languages import language_code
from spark_hashtags.common.weeks import MAX_WEEKS
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.settings import Settings, none_if_cleared

_LANGUAGE = re.compile(r"([A-Za-z-]{2,20})=(.+)")


def split_language(given: str) -> tuple[str | None, str]:
    """The language and the path of `[LANGUAGE=]FILE`."""
    match = _LANGUAGE.fullmatch(given)
    return (code, match[2]) if match and (code := language_code(match[1])) else (None, given)


def _absolute(given: str) -> str:
    """A later job in another folder may rebuild with these settings."""
    language, path = split_language(given)
    return f"{language}=" * bool(language) + str(local_path(path) or path)


def _listed(given: object) -> object:
    if isinstance(given, list | tuple) and len(given) == 1:
        given = given[0]
    return [given] if isinstance(given := none_if_cleared(given), str) else given


_File = Annotated[str, Field(min_length=1), AfterValidator(_absolute)]
_Files = Annotated[tuple[_File, ...] | None, BeforeValidator(_listed)]


class DimensionSettings(Settings):
    section = "dimensions"

    weeks: int = Field(41, ge=1, le=MAX_WEEKS, description="whole weeks to profile, counted back from --until")
    liwc: _Files = Field(None, description="[LANGUAGE=]FILE: LIWC .dic files of word categories, one for each language")
    norms: _Files = Field(
        None, description="[LANGUAGE=]FILE: ANEW, Warriner or NRC-VAD files of valence and dominance, likewise"
    )

    @field_serializer("liwc", "norms", when_used="json-unless-none")
    def _as_recorded(self, files: tuple[str, ...]) -> str | list[str]:
        return files[0] if len(files) == 1 else list(files)
