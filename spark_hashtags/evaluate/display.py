"""Lay out a study's figures as a table to print."""

from collections.abc import Sequence

from spark_hashtags.evaluate.study import Metric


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
