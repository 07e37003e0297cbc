"""The facts behind each forecast, in words. They describe the history; they are no attribution of the model."""

import numpy as np

from spark_hashtags.common import anniversaries
from spark_hashtags.outlook.features import Evidence, mean, median

_CALENDARS: dict[anniversaries.Rule, str] = {
    anniversaries.same_date: "on these dates",
    anniversaries.nth_weekday: "on these weekdays of the month",
    anniversaries.nth_last_weekday: "on these weekdays of the month",
    anniversaries.with_easter: "as far from Easter",
    anniversaries.lunar: "on these days of the lunar year",
    anniversaries.lunisolar: "on these days of the lunisolar year",
}


def _users(count: float) -> str:
    return f"{count:,.0f} user{'s' * (round(count) != 1)}"


def _reason(
    last: float, earlier: float, late: float, silence: int, age: int, year: float, years: float, when: str
) -> str:
    lately = f"{_users(last)} last week"
    if when and not year:
        return f"Perhaps in season: {_users(years)} {when} two years ago, but none last year; {lately}."
    if when:
        before = f", and {years:,.0f} the year before" if years else ""
        return f"In season: {_users(year)} {when} last year{before}; {lately}."
    if not last:
        return f"Quiet: no user in the last {f'{silence} weeks' if silence > 1 else 'week'}."
    ending = f", {late:,.0f} of them on the last day" if last >= 3 and late >= last / 2 else ""
    if np.isnan(earlier):
        return f"{lately.capitalize()}{ending}; the archive has no earlier week."
    if age == 1:
        return f"New: its first {lately}{ending}."
    usual = f"{earlier:,.{int(earlier < 10)}f} a week in the month"
    if last >= 2 * earlier + 2:
        return f"Surging: {lately}{ending}, against {usual} before."
    if earlier >= 2 * last + 2:
        return f"Fading: {lately}, against {usual} before."
    return f"{'Steady' if earlier >= 1 else 'Occasional'}: {lately}, and {usual} before."


def reasons(evidence: Evidence) -> list[str]:
    past, years = evidence.past, np.nan_to_num(evidence.same_dates)
    background = np.fmax(median(evidence.around[:, 0]) / evidence.growths[:, 0], 0)
    in_season = years[:, :2].max(1) >= np.maximum(2 * background + 2, evidence.level)
    # The model blends the calendars. A reason quotes the one that gave most of that, so that its counts are true ones.
    counts = np.nan_to_num(evidence.by_rule[:, :, :2])
    rule = (counts.sum(2) * evidence.rule_weights).argmax(1)
    when = np.array([_CALENDARS[one] for one in anniversaries.RULES])[rule]
    facts = (
        past[:, 0],
        mean(past[:, 1:5]),
        evidence.days[:, 0],
        evidence.silence,
        evidence.age,
        *counts[np.arange(len(rule)), rule].T,
        np.where(in_season, when, ""),
    )
    return list(map(_reason, *(column.tolist() for column in facts)))
