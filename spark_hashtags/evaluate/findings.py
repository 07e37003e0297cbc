"""What a study found, and its layout as a table to print."""

from collections.abc import Sequence

from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.evaluate.study import Metric

_FEW_CASES = 30


class StudyFindings(Findings):
    study: str
    title: str
    cases: str  # what the metrics' `cases` count
    across: str | None
    headlines: list[Metric]  # the table `metrics` has the rest
    is_empty: bool
    cautions: list[str]

    def lines(self) -> Summary:
        if self.is_empty:
            return []
        header, cells = tabulate(self.headlines, self.across)
        return [f"\n{self.study}: {self.title}", [header, *cells], *self._evidence()]

    def warnings(self) -> list[str]:
        if self.is_empty:
            return [*self.cautions, f"the study {self.study} found nothing to measure at this --until."]
        return self.cautions

    def _evidence(self) -> Summary:
        cases = sorted({metric.cases for metric in self.headlines if metric.cases is not None})
        if not cases:
            return []
        extent = f"{cases[0]:,}" + (f" to {cases[-1]:,}" if len(cases) > 1 else "")
        caution = " That is too few to tell the models apart." if cases[-1] < _FEW_CASES else ""
        return [f"These figures rest on {extent} {self.cases}.{caution}"]


def _number(value: float) -> str:
    if abs(value) >= 1000 or (value > 1 and value % 1 == 0):
        return f"{value:,.0f}"
    return f"{value:.1e}" if 0 < abs(value) < 1e-3 else f"{value:.3f}"


def _cell(figure: Metric) -> str:
    if figure.low is None or figure.high is None:
        return _number(figure.value)
    return f"{_number(figure.value)} ({_number(figure.low)} to {_number(figure.high)})"


def tabulate(figures: Sequence[Metric], across: str | None = None) -> tuple[list[str], list[list[str]]]:
    """Return the header and rows, with a column for each metric and each value of the setting `across`.

    Labels that all rows share are left out.
    """
    rows: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
    for figure in figures:
        setting = {name: str(value) for name, value in figure.setting.items()}
        column = f"{figure.metric}, {across} {setting.pop(across)}" if across in setting else figure.metric
        labels = {"scope": figure.scope or "", "hashtag": figure.hashtag or "", "model": figure.model} | setting
        rows.setdefault(tuple(labels.items()), {})[column] = _cell(figure)
    names = dict.fromkeys(name for labels in rows for name, _ in labels)
    shown = [name for name in names if name == "model" or len({dict(labels).get(name) for labels in rows}) > 1]
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    body = [
        [dict(labels).get(name, "") for name in shown] + [cells.get(c, "") for c in columns]
        for labels, cells in rows.items()
    ]
    return [*shown, *columns], body
