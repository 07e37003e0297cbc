"""The settings of the recommenders."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from spark_hashtags.settings import Settings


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
    ranker_dimensions: bool = Field(
        False, description="give the ranker the interior dimensions as features too; they take long and add little"
    )
    seed: int = Field(0, ge=0, description="seed of every random choice")
