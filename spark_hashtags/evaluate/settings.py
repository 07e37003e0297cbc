"""The settings of the studies of recommenders."""

from typing import ClassVar

from pydantic import Field, field_validator

from spark_hashtags.recommend.registry import model_names
from spark_hashtags.settings import Settings


class EvaluateSettings(Settings):
    section: ClassVar[str] = "evaluate"

    model: tuple[str, ...] = Field(
        (),
        description="recommenders to measure: all, ours by name, or MODULE:CLASS (default: each study's own)",
    )
    cutoffs: int = Field(
        3, ge=1, le=100, description="cutoffs of the backtests: --until, and those 4 weeks apart before it"
    )
    sample: int = Field(20_000, ge=10, le=200_000, description="about how many users to judge; all users still teach")

    @field_validator("model")
    @classmethod
    def _known_models(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return model_names(names) if names else ()
