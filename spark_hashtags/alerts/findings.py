"""What a run of `alerts` found, and its wording."""

from datetime import datetime

from pydantic import BaseModel

from spark_hashtags.alerts.reasons import CAVEAT
from spark_hashtags.alerts.tables import RISING, STAGED, SURGE
from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.settings import show_time


class LatestAlert(BaseModel):
    """As in the table `alerts`."""

    raised_at: datetime
    hashtag: str
    kind: str
    probability: float | None
    reason: str

    def cells(self) -> list[str]:
        return [
            show_time(self.raised_at.replace(second=0, microsecond=0)),
            f"#{self.hashtag}",
            f"rising, {self.probability:.0%}" if self.kind == RISING else self.kind,
            self.reason.removesuffix(f" {CAVEAT}"),
        ]


class AlertFindings(Findings):
    counts: dict[str, int]  # by kind
    latest: list[LatestAlert]

    def lines(self) -> Summary:
        if not self.counts:
            return ["\nNo alert: no hashtag came near its bar. To see smaller rises, lower --floor or --factor."]
        lines: Summary = [
            f"\nWarnings: {self.counts.get(RISING, 0):,}. Surges: {self.counts.get(SURGE, 0):,}. "
            f"Marked as staged: {self.counts.get(STAGED, 0):,}. The latest alerts:\n",
            [["raised (UTC)", "hashtag", "kind", "why"], *(alert.cells() for alert in self.latest)],
            "",
        ]
        if STAGED in self.counts:
            lines.append("Staged is evidence of acting together, not of intent. Read the posts before you name anyone.")
        return lines
