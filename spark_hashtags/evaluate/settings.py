"""The settings of the studies of recommenders."""

from typing import ClassVar

from pydantic import Field, field_validator

from spark_hashtags.recommend.settings import known_models
from spark_hashtags.settings import Settings, names_among


class EvaluateSettings(Settings):
    section: ClassVar[str] = "evaluate"

    study: tuple[str, ...] = Field(("ranking",), min_length=1, description="studies to run, or all")
    model: tuple[str, ...] = Field((), description="recommenders to measure, or all (default: each study's own)")
    cutoffs: int = Field(
        3, ge=1, le=100, description="cutoffs of the backtests: --until, and those 4 weeks apart before it"
    )
    sample: int = Field(20_000, ge=10, le=200_000, description="about how many users to judge; all users still teach")

    @field_validator("study")
    @classmethod
    def _known_studies(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from spark_hashtags.evaluate.studies import STUDIES  # the studies import these settings

        return names_among(names, STUDIES, "study")

    @field_validator("model")
    @classmethod
    def _known_models(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return known_models(names) if names else ()
