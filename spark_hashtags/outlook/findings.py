"""What a run of `outlook` found, and its wording."""

from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

from pydantic import BaseModel

from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.settings import show_time

_HEADER = ["hashtag", "users", "80% interval", "chance of a rise", "why"]


class NextWeek(BaseModel):
    """As in the table `outlook`."""

    hashtag: str
    median_users: float
    low: float
    high: float
    rise_probability: float
    reason: str


class OutlookFindings(Findings):
    wording: ClassVar[Mapping[str, str]] = {
        "untrained": "there are too few weeks or hashtags to learn from, so this is a fixed rule.",
        "silent_week": "no post of the last seven days has a hashtag. Is --until past the end of the archive?",
    }

    as_of: datetime
    largest: list[NextWeek]
    risers: list[NextWeek]  # the likeliest, among the others
    under_a_year: bool

    def lines(self) -> Summary:
        remarks: Summary = [
            "News cannot be foreseen: the largest hashtag of a week is often one that nobody has used yet."
        ]
        if self.under_a_year:
            remarks.append("The archive covers less than a year, so no season is known.")
        if not self.largest:
            return ["No known hashtag is expected to be posted next week.", *remarks]
        rows = [
            [
                f"#{one.hashtag}",
                f"{one.median_users:,.0f}",
                f"{one.low:,.0f} to {one.high:,.0f}",
                f"{one.rise_probability:.0%}",
                one.reason,
            ]
            for one in (*self.largest, *self.risers)
        ]
        which = "The largest hashtags, and the likeliest other risers," if self.risers else "The largest hashtags"
        return [f"\n{which} in the seven days from {show_time(self.as_of)} UTC:\n", [_HEADER, *rows], "", *remarks]
