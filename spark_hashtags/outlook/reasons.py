"""The facts behind each forecast, in words. They describe the history; they are no attribution of the model."""

import numpy as np

from spark_hashtags.outlook.features import Evidence, mean, median


def _users(count: float) -> str:
    return f"{count:,.0f} user{'s' * (round(count) != 1)}"


def _reason(
    last: float, earlier: float, late: float, silence: int, age: int, year: float, years: float, in_season: bool
) -> str:
    lately = f"{_users(last)} last week"
    if in_season and year < 0.5:
        return f"Perhaps in season: about {_users(years)} at this time two years ago, but none last year; {lately}."
    if in_season:
        before = f", and {years:,.0f} the year before" if years >= 0.5 else ""
        return f"In season: about {_users(year)} at this time last year{before}; {lately}."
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
    facts = (
        past[:, 0],
        mean(past[:, 1:5]),
        evidence.days[:, 0],
        evidence.silence,
        evidence.age,
        *years.T[:2],
        in_season,
    )
    return list(map(_reason, *(column.tolist() for column in facts)))
