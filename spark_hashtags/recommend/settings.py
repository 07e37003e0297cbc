"""The settings of the recommenders."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from spark_hashtags.settings import Settings, names_among


class ModelSettings(Settings):
    """What `recommend` and `evaluate` share."""

    section: ClassVar[str] = "recommend"

    neighbours: int = Field(30, ge=1, le=200, description="k of the kNN models")
    denominator: Literal["tuned", "keep", "drop"] = Field(
        "tuned", description="whether kNN divides by the sum of the similarities"
    )
    biases: Literal["tuned", "used", "all"] = Field(
        "tuned", description="fit kNN's biases to the used pairs alone, or to all pairs with the unused ones as 0"
    )
    knn_weight: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="lambda: the share of kNN in the integrated model (default: tuned)"
    )
    mtlt_trials: Literal["exposed", "all"] = Field(
        "exposed", description="MTLT counts the weeks in which a user posted and was exposed, or all weeks"
    )
    mtlt_shrinkage: float = Field(
        1, ge=0, le=1e9, description="pull of each hashtag's MTLT parameters toward the pooled fit; 0 for none"
    )
    factors: int = Field(20, ge=1, le=200, description="rank of svd and als")
    epochs: int = Field(30, ge=1, le=1000, description="passes of gradient descent in the svd models")
    max_hashtags: int = Field(
        200_000, ge=1, description="most hashtags to rank: the core's, then the most recently posted"
    )
    seed: int = Field(0, ge=0, description="seed of every random choice")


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
        return known_models(names)


def known_models(names: tuple[str, ...]) -> tuple[str, ...]:
    from spark_hashtags.recommend.registry import MODELS  # the models import these settings

    return names_among(names, MODELS, "model")
