"""The setting that names the studies. It lies above their registry, and the settings that they read below it."""

from typing import ClassVar

from pydantic import Field, field_validator

from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.settings import Settings, names_among


class StudySettings(Settings):
    section: ClassVar[str] = "evaluate"

    study: tuple[str, ...] = Field(("ranking",), min_length=1, description="studies to run, or all")

    @field_validator("study")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return names_among(names, STUDIES, "study")
