"""The settings that choose what to forecast, and on what grid of time."""

from datetime import timedelta
from typing import Annotated, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from spark_hashtags.settings import Settings, duration_seconds, names_among

HAZARD, HCWMF = MODELS = ("hazard", "hcwmf")
DEFAULT_TOP = 10
_LONGEST_BIN = "52w"
_LONGEST_HORIZON_SECONDS = 100 * 365 * 86_400


class ForecasterSettings(Settings):
    section: ClassVar[str] = "train_hcwmf"

    model: tuple[str, ...] = Field(MODELS, min_length=1, description="forecasters whose rows to write")

    @field_validator("model")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return names_among(names, MODELS, "forecaster")


class ForecastSettings(Settings):
    section: ClassVar[str] = "train_hcwmf"
    alternatives: ClassVar[frozenset[str]] = frozenset({"hashtag", "top"})

    hashtag: tuple[str, ...] = Field((), description="hashtags to forecast, with or without #")
    top: Annotated[int, Field(ge=1, le=10_000)] | None = Field(
        None, description=f"forecast this many hashtags, those with the most recent users (default: {DEFAULT_TOP})"
    )
    bin: str = Field("1h", description="width of a time bin, such as 15m, 1h or 1d")
    history: int = Field(336, ge=1, le=20_000, description="bins to learn from")
    horizon: int = Field(24, ge=1, le=1_000, description="bins to forecast")
    half_life: Annotated[float, Field(ge=0.1)] | None = Field(
        None, description="bins in which the weight of the past halves (default: chosen on earlier origins)"
    )

    @field_validator("bin")
    @classmethod
    def _is_a_duration(cls, text: str) -> str:
        if duration_seconds(text) > duration_seconds(_LONGEST_BIN):
            raise ValueError(f"the longest bin is {_LONGEST_BIN}")
        return text

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.hashtag and self.top:
            raise ValueError("--hashtag and --top both choose the hashtags. Give one of them")
        if self.horizon * self.bin_seconds > _LONGEST_HORIZON_SECONDS:
            raise ValueError("--horizon times --bin is more than a century. Lower one of them")
        return self

    @property
    def bin_seconds(self) -> int:
        return duration_seconds(self.bin)

    @property
    def horizon_length(self) -> timedelta:
        return timedelta(seconds=self.horizon * self.bin_seconds)

    @property
    def origins(self) -> tuple[int, ...]:
        """How many bins before the cutoff each fit ends: the forecast's own, then four that calibrate it."""
        gap = -(-self.horizon // 2)
        return tuple(gap * earlier for earlier in range(5))

    @property
    def span(self) -> int:
        """The number of bins that the fits of all origins cover together."""
        return self.history + self.origins[-1]
