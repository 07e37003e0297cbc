"""The settings of the job `recommend`. They name models, so they lie above the registry, and the models' below it."""

from typing import ClassVar, Self

from pydantic import Field, field_validator, model_validator

from spark_hashtags.recommend.models.base import Request
from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.tables import AUDIENCES
from spark_hashtags.settings import Settings, names_among


class RecommendSettings(Settings):
    section: ClassVar[str] = "recommend"

    model: tuple[str, ...] = Field(("ranker",), min_length=1, description="models to run, or all")
    n: int = Field(20, ge=1, le=1000, description="hashtags in each list, and users in each audience")
    audience: tuple[str, ...] = Field(
        (), description="hashtags that must get an audience, beside the 1,000 leading ones"
    )
    refit: bool = Field(
        True, description="train the ranker; --no-refit uses the latest one stored at or before --until"
    )

    @field_validator("model")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return names_among(names, MODELS, "model")

    @model_validator(mode="after")
    def _has_a_model_for_each_flag(self) -> Self:
        if (self.audience or not self.refit) and not any(AUDIENCES in MODELS[name].tables for name in self.model):
            raise ValueError("--audience and --no-refit are for the ranker. Add ranker to --model, or leave them out")
        return self

    @property
    def request(self) -> Request:
        return Request(self.n, self.audience, self.refit)
