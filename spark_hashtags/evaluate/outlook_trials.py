"""Forecast the coming week from earlier origins as `outlook` would, and set the forecasts beside what followed."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from spark_hashtags.evaluate.cell_scores import CellPredictions, figure, groups_of
from spark_hashtags.evaluate.study import Archive, Metric
from spark_hashtags.outlook.blocks import OutlookBlocks
from spark_hashtags.outlook.distribution import RISE_FACTOR, RISE_USERS, rise_threshold
from spark_hashtags.outlook.history import HashtagHistory
from spark_hashtags.outlook.settings import OutlookSettings
from spark_hashtags.runtime.scratch import Shared
from spark_hashtags.settings import Settings

WEEK = timedelta(weeks=1)
RULES = ("last-week", "recent-median", "a-year-ago")
_COLUMNS = ("users", "usual", *RULES, "outlook", "expected", "low", "high", "chance")
JUDGED_USERS = 3  # errors are counted where the truth or any forecast is at least this
_LEAST_CHANCE = 0.01  # of a rise; rows with nothing else to judge are not collected


class OutlookTestSettings(Settings):
    section: ClassVar[str] = "evaluate"

    outlook_weeks: int = Field(
        8, ge=1, le=104, description="weeks that the outlook's studies test: the one from --until, and those before it"
    )


SETTINGS = (OutlookTestSettings, OutlookSettings)


def require_week(archive: Archive) -> None:
    archive.require_future("outlook", WEEK, "week", slack=timedelta(days=1))


def tested_weeks(archive: Archive, outlook: OutlookBlocks) -> range:
    """The weeks to test, if the counts end a week after the cutoff. Each has at least one week before it."""
    return range(max(-archive.options[OutlookTestSettings].outlook_weeks, outlook.archive.first_week + 1), 0)


def trial(archive: Archive, outlook: OutlookBlocks, week: int, families: Sequence[str]) -> pd.DataFrame:
    """Return a row for each hashtag that was known before the week, and either was forecast or was posted in it."""
    weeks_ahead, activity = archive.options[OutlookSettings].weeks_ahead, outlook.archive
    model = Shared(outlook.fit(week, weeks_ahead, families))

    def of_block(history: HashtagHistory) -> Iterator[pd.DataFrame]:
        cases = history.cases(week, weeks_ahead)
        cases = cases.where(cases.target == week)
        for evidence, survival in model.value.forecast(history, activity, cases):
            low, high = survival.interval()
            columns = {
                "users": history.users(evidence.cases),
                "usual": evidence.usual,
                "last-week": evidence.past[:, 0],
                "recent-median": evidence.level,
                "a-year-ago": np.nan_to_num(evidence.past[:, 51]),
                "outlook": survival.exceeded(0.5),
                "expected": survival.mean(),
                "low": low,
                "high": high,
                "chance": survival.at(rise_threshold(evidence.usual)),
            }
            yield pd.DataFrame(columns, history.hashtags[evidence.cases.row], dtype=float)
        others = np.setdiff1d(np.flatnonzero(history.first_week < week), cases.row)
        users = history.weekly["users"]
        truth = {"users": users.at(others, 0 * others + week), "a-year-ago": users.at(others, 0 * others + week - 52)}
        yield pd.DataFrame(truth, history.hashtags[others], dtype=float)

    def worth_judging(history: HashtagHistory) -> pd.DataFrame:
        rows = pd.concat(of_block(history)).reindex(columns=_COLUMNS).fillna(0)
        return rows[(rows.max(axis=1) >= JUDGED_USERS) | (rows.chance >= _LEAST_CHANCE)]

    return pd.concat(outlook.blocks.map(worth_judging).stream()).sort_index().rename_axis("hashtag").assign(week=week)


class OutlookScores:
    """Scores of the rows of trials, with resamples of whole hashtags. Each has shape (1 + resamples,)."""

    def __init__(self, rows: pd.DataFrame, judged: np.ndarray | None = None) -> None:
        self.rows, rises = rows, (rows.users >= rise_threshold(rows.usual.to_numpy())).to_numpy()
        self.cells = CellPredictions(groups_of(rows.index.to_numpy()), rises * 1.0, rows.chance.to_numpy())
        self.judged = (
            (rows[["users", *RULES, "outlook"]].max(axis=1) >= JUDGED_USERS).to_numpy() if judged is None else judged
        )

    def _share(self, part: pd.Series, whole: pd.Series) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.cells.total(part.to_numpy(float)) / self.cells.total(whole.to_numpy(float))

    def error(self, model: str) -> np.ndarray:
        """The sum of absolute errors over the sum of users."""
        return self._share((self.rows[model] - self.rows.users).abs() * self.judged, self.rows.users * self.judged)

    def risers(self, model: str) -> np.ndarray:
        """The average precision in finding the rises. A rule ranks by its forecast over the usual level."""
        if model == "outlook":
            return self.cells.average_precision()
        score = self.rows[model] / (self.rows.usual + RISE_USERS / RISE_FACTOR)
        return self.cells._replace(score=score.to_numpy()).average_precision()

    def figures(self) -> Iterator[Metric]:
        rows, rises, sizeable = self.rows, int(self.cells.truth.sum()), self.rows.expected >= JUDGED_USERS
        for model in ("outlook", *RULES):
            yield figure(model, "error", self.error(model), int(self.judged.sum()))
            yield figure(model, "risers", self.risers(model), rises)
        holds = sizeable & rows.users.between(rows.low, rows.high)
        yield figure("outlook", "interval_holds", self._share(holds, sizeable), int(sizeable.sum()))
        excess = self._share(rows.expected * sizeable, rows.users * sizeable)
        yield figure("outlook", "expected_over_seen", excess, int(sizeable.sum()))
