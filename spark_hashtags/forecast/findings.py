"""What a run of `train-hcwmf` found, and its wording."""

from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

from pydantic import BaseModel

from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.settings import show_time

_HEADER = [
    "hashtag",
    "past users",
    "expected posters",
    "median",
    "80% interval",
    "newcomers",
    "busiest bin",
    "precision",
    "baseline",
]


class ExpectedReach(BaseModel):
    hashtag: str
    past_users: int
    posters: float
    median_posters: float
    low: float
    high: float
    newcomers: float
    busiest_bin: datetime
    precision: float | None
    baseline_precision: float | None

    def cells(self) -> list[str]:
        return [
            f"#{self.hashtag}",
            f"{self.past_users:,}",
            f"{self.posters:,.1f}",
            f"{self.median_posters:,.0f}",
            f"{self.low:,.0f} to {self.high:,.0f}",
            f"{self.newcomers / self.posters:.0%}",
            show_time(self.busiest_bin),
            *("-" if value is None else f"{value:.3f}" for value in (self.precision, self.baseline_precision)),
        ]


class ForecastFindings(Findings):
    wording: ClassVar[Mapping[str, str]] = {
        "unconverged": "{count:,} of {hashtags:,} fits stopped at --max-sweeps before converging.",
        "uncalibrated": "{count:,} of {hashtags:,} hashtags are too new to calibrate; trust only their ranking.",
        "quiet": "Nobody posted these hashtags in the last {bins:,} bins. Is --until past the end of the archive?",
    }

    as_of: datetime
    bin: str
    horizon: int
    hashtags: int
    leaders: list[ExpectedReach]
    left_out: list[str]  # why, for each named hashtag that has no forecast

    def lines(self) -> Summary:
        lines: Summary = [
            f"\nForecast {self.horizon} bins of {self.bin} from {show_time(self.as_of)} UTC.\n",
            [_HEADER, *(one.cells() for one in self.leaders)],
        ]
        if self.hashtags > len(self.leaders):
            lines.append(f"... and {self.hashtags - len(self.leaders):,} more.")
        return [
            *lines,
            "\nThe expected posters are distinct people over the whole horizon. News cannot be foreseen.",
            "Precision is hcwmf's average precision at earlier origins; the baseline is recent posts times rhythm.",
        ]

    def warnings(self) -> list[str]:
        return [*super().warnings(), *self.left_out]
