"""The settings of hCWMF's objective and solver."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from spark_hashtags.settings import Settings

Matrix = NDArray[np.float64]


class HcwmfSettings(Settings):
    section: ClassVar[str] = "train_hcwmf"

    rank: int = Field(10, ge=1, le=100, description="latent factors, d")
    mu: float = Field(0.02, ge=0, le=1e6, description="weight of the consistency term; 0 gives plain WMF")
    user_regulariser: float = Field(0.2, gt=0, le=1e6, description="g1, on the user factors")
    bin_regulariser: float = Field(0.2, gt=0, le=1e6, description="g2, on the bin factors")
    attenuation: Literal["paper", "decaying"] = Field("paper", description="the form of G")
    attenuation_half_life: float = Field(24, gt=0, description="bins in which the decaying attenuation halves")
    step: Annotated[float, Field(gt=0)] | None = Field(
        None, description="a fixed step size, such as the paper's 0.001 (default: safe steps, worked out each sweep)"
    )
    initial_factors: Literal["crowd", "random"] = Field(
        "crowd", description="V at the start: from the busiest bins, or at random as in the paper"
    )
    max_sweeps: int = Field(100, ge=1, description="most updates of U and V")
    tolerance: float = Field(1e-4, ge=0, description="stop when a sweep lowers the loss by less than this share")
    seed: int = Field(0, ge=0, description="seed of the start")
