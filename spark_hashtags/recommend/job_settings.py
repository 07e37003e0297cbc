"""The settings of the job `recommend`. They name models, so they lie above the registry, and the models' below it."""

from typing import ClassVar, Self

from pydantic import Field, field_validator, model_validator

from spark_hashtags.recommend.models.base import Request
from spark_hashtags.recommend.registry import model_names
from spark_hashtags.settings import Settings


class RecommendSettings(Settings):
    section: ClassVar[str] = "recommend"

    model: tuple[str, ...] = Field(
        ("ranker",), min_length=1, description="models to run: all, some of ours, or your own as MODULE:CLASS"
    )
    n: int = Field(20, ge=1, le=1000, description="hashtags in each list, and users in each audience")
    audience: tuple[str, ...] = Field(
        (), description="hashtags that must get an audience, beside the 1,000 leading ones"
    )
    refit: bool | None = Field(
        None,
        description="train the ranker even if a stored one is fresh; --no-refit uses the latest stored one however old",
    )

    @field_validator("model")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return model_names(names)

    @model_validator(mode="after")
    def _has_a_model_for_each_flag(self) -> Self:
        if (self.audience or self.refit is False) and "ranker" not in self.model:
            raise ValueError("--audience and --no-refit are for the ranker. Add ranker to --model, or leave them out")
        return self

    @property
    def request(self) -> Request:
        return Request(self.n, self.audience, self.refit)
