"""What is known of a hashtag at an origin. There is one function for each family of features."""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_hashtags.common.anniversaries import RULES
from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.weeks import DAY
from spark_hashtags.outlook.history import HISTORY_WEEKS, YEAR_DAYS, Cases, HashtagHistory

Features = dict[str, np.ndarray]  # each has shape (cases,); NaN is unknown
DIMENSIONS = ("sentiment", "controversy", "content_richness", "hotness", "trend_momentum")
_MEAN_YEAR = 365.2425


class ArchiveActivity(NamedTuple):
    """What no single block can know."""

    end: datetime  # where week 0 begins
    users: np.ndarray  # of all hashtags together, in each week of the history

    @property
    def first_week(self) -> int:
        return int(np.argmax(self.users > 0)) - HISTORY_WEEKS

    def mean(self, first: np.ndarray, weeks: int) -> np.ndarray:
        """The mean over those of these weeks that the archive covers. Shape (cases,)."""
        low, high = (np.clip(week, self.first_week, 0) + HISTORY_WEEKS for week in (first, first + weeks))
        total = np.append(0, np.cumsum(self.users))
        return ratio(total[high] - total[low], high - low)


class Evidence:
    """The windows of some cases' history that several features share. Weeks before the archive's start are NaN."""

    def __init__(self, history: HashtagHistory, archive: ArchiveActivity, cases: Cases) -> None:
        self.history, self.archive, self.cases = history, archive, cases

    def _covered(self, window: np.ndarray, first: np.ndarray) -> np.ndarray:
        return np.where(first[:, None] + np.arange(window.shape[1]) >= self.archive.first_week, window, np.nan)

    def weeks(self, first: np.ndarray, length: int) -> np.ndarray:
        return self._covered(self.history.weekly["users"].window(self.cases.row, first, length), first)

    @cached_property
    def past(self) -> np.ndarray:
        """The users in the last 52 weeks, newest first. Shape (cases, 52)."""
        return self.weeks(self.cases.origin - 52, 52)[:, ::-1]

    @cached_property
    def days(self) -> np.ndarray:
        """The users in the last 7 days, newest first. Shape (cases, 7)."""
        return self.history.daily.window(self.cases.row, 7 * self.cases.origin - 7, 7)[:, ::-1]

    @cached_property
    def year_total(self) -> np.ndarray:
        return np.nansum(self.past, axis=1)

    @cached_property
    def level(self) -> np.ndarray:
        return median(self.past[:, :4])

    @cached_property
    def silence(self) -> np.ndarray:
        """The whole weeks since the last use, up to 52."""
        return np.argmax(np.column_stack([self.past > 0, np.ones(len(self.past))]), axis=1)

    @property
    def age(self) -> np.ndarray:
        """The weeks since the first use, that week included."""
        return self.cases.origin - self.history.first_week[self.cases.row]

    @cached_property
    def usual(self) -> np.ndarray:
        """The mean of the last four weeks, against which a rise is judged."""
        return np.nansum(self.past[:, :4], axis=1) / 4

    def growth(self, days: int) -> np.ndarray:
        """How much busier the archive is than it was that many days earlier. Shape (cases,)."""
        now, then = (self.archive.mean(self.cases.origin - 26 - back, 26) for back in (0, round(days / 7)))
        return np.nan_to_num(ratio(now, then), nan=1).clip(1 / 4, 4)

    @cached_property
    def by_rule(self) -> np.ndarray:
        """The users on the target's days in earlier years, newest first. Shape (cases, rules, years)."""
        row, target = self.cases.row, self.cases.target
        users = np.array([[year.at(row, target) for year in rule.users] for rule in self.history.echoes])
        covered = target - np.round(np.array(YEAR_DAYS)[:, None] / 7) >= self.archive.first_week
        return np.where(covered, users, np.nan).transpose(2, 0, 1)

    @cached_property
    def agreement(self) -> np.ndarray:
        """How well each rule foretold the hashtag's days in the last two years. Shape (cases, rules)."""
        row, first = self.cases.row, self.cases.origin - 104
        return np.column_stack([rule.agreement.window(row, first, 104).sum(1) for rule in self.history.echoes])

    @cached_property
    def rule_weights(self) -> np.ndarray:
        """How well each rule suits the hashtag. Shape (cases, rules), and each row adds up to 1."""
        weights = (self.agreement + 1) ** 3 * np.array(list(RULES.values()))
        return weights / weights.sum(1, keepdims=True)

    @cached_property
    def same_dates(self) -> np.ndarray:
        """`by_rule`, averaged over the rules that suit the hashtag. Shape (cases, years)."""
        return (self.by_rule * self.rule_weights[:, :, None]).sum(1)

    @cached_property
    def growths(self) -> np.ndarray:
        return np.column_stack([self.growth(days) for days in YEAR_DAYS])

    @cached_property
    def season(self) -> np.ndarray:
        """`same_dates` at today's size of the archive."""
        return self.same_dates * self.growths

    @cached_property
    def around(self) -> np.ndarray:
        """The 13 weeks around the target in earlier years, at today's size. Shape (cases, years, 13)."""
        windows = [self.weeks(self.cases.target - round(days / 7) - 6, 13) for days in YEAR_DAYS]
        return np.stack(windows, axis=1) * self.growths[:, :, None]

    @cached_property
    def family_season(self) -> np.ndarray:
        """The users of the hashtag's family in the target week a year earlier, at today's size."""
        week = self.cases.target - 52
        users = self.history.family_weekly.window(self.history.family[self.cases.row], week, 1)
        return self._covered(users, week)[:, 0] * self.growths[:, 0]


def mean(window: np.ndarray) -> np.ndarray:
    """Each row's mean over its known values, without NumPy's warning for a row that has none."""
    return ratio(np.nansum(window, axis=-1), (~np.isnan(window)).sum(-1))


def median(window: np.ndarray) -> np.ndarray:
    """Likewise the median. Sorting puts NaN last, and is many times as fast as `nanmedian`."""
    ordered, known = np.sort(window, axis=-1), (~np.isnan(window)).sum(-1, keepdims=True)
    return np.take_along_axis(ordered, np.concatenate([(known - 1) // 2, known // 2], axis=-1), -1).mean(-1)


def peak(window: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(window, axis=-1)


def _over(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return (top + 0.5) / (bottom + 0.5)


def _counts(evidence: Evidence) -> Features:
    past, days, cases = evidence.past, evidence.days, evidence.cases
    recent = evidence.archive.mean(cases.origin - 13, 13)
    return {
        "weeks_ahead": cases.target - cases.origin + 1,
        "last_week": past[:, 0],
        "level": evidence.level,
        "change": _over(past[:, 0], past[:, 1]),
        "surge": _over(past[:, 0], mean(past[:, 1:5])),
        "drift": _over(evidence.usual, mean(past[:, 4:17])),
        "spikiness": _over(peak(past[:, :13]), mean(past[:, :13])),
        "silence": evidence.silence,
        "age": evidence.age,
        "year_total": evidence.year_total,
        "active_weeks": (past > 0).sum(1),
        "peak_share": ratio(peak(past), evidence.year_total),
        "last_day": ratio(days[:, 0], days.sum(1)),
        "last_3_days": ratio(days[:, :3].sum(1), days.sum(1)),
        "busiest_day": ratio(days.max(1), days.sum(1)),
        "archive_last_week": ratio(evidence.archive.mean(cases.origin - 1, 1), recent),
    }


def _calendar(evidence: Evidence) -> Features:
    cases, archive, around = evidence.cases, evidence.archive, evidence.around
    year = 1970 + (archive.end.timestamp() / DAY + 7 * cases.target + 3.5) / _MEAN_YEAR
    background = median(around)
    excess = _over(evidence.season, background)
    busy = [
        ratio(archive.mean(cases.target - back, 1), archive.mean(cases.target - back - 6, 13))
        for back in (round(days / 7) for days in YEAR_DAYS)
    ]
    before_origin = evidence.weeks(cases.origin - 52 - 2, 2).sum(1) * evidence.growths[:, 0]
    history, year_before = evidence.history, np.nansum(evidence.weeks(cases.origin - 104, 52), axis=1)
    family_total = history.family_weekly.window(history.family[cases.row], cases.origin - 52, 52).sum(1)
    return {f"same_dates_{years}": users for years, users in enumerate(evidence.same_dates.T, 1)} | {
        "year_before_total": year_before,
        "share_of_year_before": evidence.same_dates[:, 1] / (year_before + 1),
        "peak_age": np.nan_to_num(evidence.past).argmax(1),
        "growth": evidence.growths[:, 0],
        "rest_of_family": _over(family_total, evidence.year_total),
        "ending": history.ending[cases.row],
        "name_length": history.name_length[cases.row],
        "time_of_year": year % 1,
        "years_since_its_name": np.floor(year) - history.year[cases.row],
        "archive_season": mean(np.column_stack(busy)),
        "excess_1": excess[:, 0],
        "excess_2": excess[:, 1],
        "excess_median": median(excess),
        "punctuality": ratio(evidence.agreement.max(1), evidence.year_total + 1),
        "rule_margin": _over(evidence.agreement.max(1), np.median(evidence.agreement, axis=1)),
        "year_on_year": _over(evidence.season[:, 0], evidence.season[:, 1]),
        "level_on_year": _over(evidence.level, background[:, 0]),
        "lead_in_on_year": _over(evidence.past[:, :2].sum(1), before_origin),
        "share_of_year": ratio(evidence.same_dates[:, 0], evidence.year_total + 1),
        "already_came": _over(peak(evidence.past[:, :3]), peak(around[:, 0, 4:9])),
        "years_with_a_peak": (peak(around[:, :, 5:8]) >= 3 * background + 2).sum(1),
    }


def _adopters(evidence: Evidence) -> Features:
    weekly, cases = evidence.history.weekly, evidence.cases
    features = {}
    for weeks in (1, 4):
        users = np.nansum(evidence.past[:, :weeks], axis=1)
        for name in ("posts", "authors", "newcomers", "stayers"):
            features[f"{name}_{weeks}"] = ratio(
                weekly[name].window(cases.row, cases.origin - weeks, weeks).sum(1), users
            )
    return features


def _dimensions(evidence: Evidence) -> Features:
    weekly, cases = evidence.history.weekly, evidence.cases
    return {name: weekly[name].at(cases.row, cases.origin - 1) for name in DIMENSIONS}


FAMILIES: dict[str, Callable[[Evidence], Features]] = {
    "counts": _counts,
    "calendar": _calendar,
    "adopters": _adopters,
    "dimensions": _dimensions,
}
USUAL_FAMILIES = ("counts", "calendar", "adopters")


def threshold_features(evidence: Evidence, families: Collection[str], case: np.ndarray, k: np.ndarray) -> Features:
    """The features of each question "will this case have k users or more?". `case` and `k` have shape (questions,)."""

    def reached(window: np.ndarray) -> np.ndarray:
        return ratio((window[case] >= k[:, None]).sum(1), (~np.isnan(window)).sum(1)[case])

    past = evidence.past
    references = {
        "last_week": past[:, 0],
        "last_2_days": evidence.days[:, :2].sum(1),
        "level": evidence.level,
        "mean_13": mean(past[:, :13]),
        "peak_52": peak(past),
    }
    features = {"k": k, "reached_in_13": reached(past[:, :13]), "reached_in_52": reached(past)}
    if "calendar" in families:
        around = evidence.around
        references |= {
            "last_year": evidence.season[:, 0],
            "two_years_ago": evidence.season[:, 1],
            "median_year": median(evidence.season),
            "same_weekdays": around[:, 0, 6],
            "median_same_weekdays": median(around[:, :, 6]),
            "week_before": around[:, 0, 5],
            "week_after": around[:, 0, 7],
            "family": evidence.family_season,
            "any_rule": peak(evidence.by_rule[:, :, 0]),
            "same_date": evidence.by_rule[:, 0, 0] * evidence.growths[:, 0],
        }
        features |= {"reached_in_season": reached(evidence.season), "reached_near": reached(peak(around[:, :, 5:8]))}
    features |= {f"{name}_over_k": (values[case] + 0.1) / k for name, values in references.items()}
    features |= {name: values[case] for family in families for name, values in FAMILIES[family](evidence).items()}
    return {name: values.astype(np.float32) for name, values in features.items()}
