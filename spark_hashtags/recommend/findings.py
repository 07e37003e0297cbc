"""What a run of `recommend` found, and its wording."""

from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

from pydantic import BaseModel

from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.settings import show_time

WORDING = {
    "undated_follows": "the follow list has no dates. If it was taken after --until, a backtest flatters models that "
    "use it.",
    "no_graph": "there is no graph: no follow list, and no reposts, replies or mentions. Give `ingest` --follows.",
    "sampled_followees": "{users:,} of the users follow over {limit:,} accounts; models see a sample of that size.",
    "untrained_ranker": "the archive is too short or too small to train the ranker, so its lists are the fallback's.",
    "short_window": "the archive is short, so the ranker's chances are for {days} days, not {usual}.",
    "unknown_audience": "#{hashtag} is not among the hashtags posted before {as_of}, so it can have no audience.{hint}",
}


class ModelFit(BaseModel):
    model: str
    users_on_fallback: int
    tuned: dict[str, dict[str, str]]  # the chosen settings, by scope


class RankerFit(BaseModel):
    as_of: datetime  # up to which it learned
    examples: int
    cutoffs: int


class RecommendFindings(Findings):
    wording: ClassVar[Mapping[str, str]] = WORDING

    as_of: datetime
    users: int
    hashtags: int
    models: list[ModelFit]
    ranker: RankerFit | None
    search_recall: list[tuple[str, str, float]]  # of each approximate search for neighbours, by kind and space

    def lines(self) -> Summary:
        rows = [[one.model, f"{one.users_on_fallback:,}", _tuned(one)] for one in self.models]
        lines: Summary = [
            f"Lists for {self.users:,} users, from {self.hashtags:,} hashtags, as of {show_time(self.as_of)} UTC:",
            [["model", "users on the fallback", "tuned"], *rows],
        ]
        if ranker := self.ranker:
            lines.append(
                f"The ranker learned from {ranker.examples:,} examples at {ranker.cutoffs} times before "
                f"{show_time(ranker.as_of)}. The table audiences has each leading hashtag's likeliest adopters."
            )
        for kind, space, recall in self.search_recall:
            lines.append(f"The {kind} neighbours by {space} are approximate, with a measured recall of {recall:.3f}.")
        return lines


def _tuned(fit: ModelFit) -> str:
    return "; ".join(f"{scope}: {', '.join(map(' '.join, values.items()))}" for scope, values in fit.tuned.items())
