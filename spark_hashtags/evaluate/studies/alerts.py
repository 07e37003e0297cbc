"""Judge the early warnings beside simple rules, each at the threshold that suits it best in hindsight.

A warning is true if a surge follows within a day, and then earns the share of the bar that was still to come.
"""

from datetime import timedelta
from functools import partial
from itertools import pairwise

import numpy as np

from spark_hashtags.alerts.detector import Detector, Scan
from spark_hashtags.alerts.events import Events
from spark_hashtags.alerts.features import COLUMN
from spark_hashtags.alerts.library import replay_of
from spark_hashtags.alerts.model import probabilities
from spark_hashtags.alerts.replay import Known
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.data.coverage import DAY, second_of
from spark_hashtags.evaluate.hours_ahead import JudgedSettings, judged_since, ratio
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.runtime.scratch import Shared

MODEL = "alerts"
_WINDOW = timedelta(days=1)
_THRESHOLDS = {
    "share-of-bar": np.linspace(0.2, 0.99, 60),
    "share-and-pace": np.linspace(0.4, 2.9, 60),
    "mastodon-trend": np.geomspace(5, 10_000, 60),
}
_BANDS = (0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1)
Counts = dict[str, np.ndarray]  # the last axis is the day


def _rules(detector: Detector, scan: Scan) -> dict[str, np.ndarray]:
    """Mastodon scores the day's users against yesterday's: (today - yesterday)^2 / yesterday, from five users on."""
    share, last_hour = (scan.features[:, COLUMN[name]] for name in ("share", "last_hour"))
    counts = detector.window.at(scan.candidates.tag, scan.candidates.clock)
    elapsed = scan.candidates.clock % DAY + 1
    today = counts.daily_users(elapsed)
    yesterday = np.maximum(counts.daily_users(DAY, elapsed), 1)
    trend = np.where(today >= np.maximum(5, yesterday), (today - yesterday) ** 2 / yesterday, 0)
    return {"share-of-bar": share, "share-and-pace": share + 2 * last_hour, "mastodon-trend": trend}


def _count(known: Shared[Known], since: int, until: int, block: tuple[Detector, Scan]) -> Counts:
    detector, scan = block
    tag, second = scan.candidates.tag, scan.candidates.second
    is_true = detector.surges.around(tag, second)[1] <= DAY
    earned = is_true * (1 - scan.features[:, COLUMN["share"]])
    days = -(-(until - since) // DAY)

    def by_day(seconds: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        inside = (since <= seconds) & (seconds < until)
        return np.bincount((seconds[inside] - since) // DAY, None if weights is None else weights[inside], days)

    def raised(score: np.ndarray, threshold: float) -> np.ndarray:
        rows = np.flatnonzero((score >= threshold) & (second >= since - 3 * DAY))
        return rows[Events().spaced(tag[rows], second[rows], DAY)]

    def judged(rows: np.ndarray, *more: np.ndarray) -> np.ndarray:
        """Warnings, true ones, and what they earned. Shape (3 + more, days)."""
        return np.array([by_day(second[rows], values[rows]) for values in (np.ones(len(tag)), is_true, earned, *more)])

    chance = probabilities(known.value.schedule, second, scan.features)
    warnings = raised(chance, detector.settings.min_probability)
    band = np.digitize(chance[warnings], _BANDS[1:-1])
    rules = _rules(detector, scan)
    return {
        "surges": by_day(scan.surges.second),
        MODEL: np.array([judged(warnings[band == number], chance) for number in range(len(_BANDS) - 1)]),
        **{name: np.array([judged(raised(rules[name], one)) for one in grid]) for name, grid in _THRESHOLDS.items()},
    }


def _figures(model: str, counts: np.ndarray, surges: np.ndarray) -> list[Metric]:
    warnings, true, earned = counts[:3]
    return [
        *ratio(model, "head_start", earned, surges, int(surges.sum())),
        *ratio(model, "come_true", true, warnings, int(warnings.sum())),
        Metric(model, "false_warnings", float(warnings.sum() - true.sum())),
    ]


def run(archive: Archive) -> list[Metric]:
    settings = archive.options[AlertSettings].model_copy(update={"since": None})
    replay = replay_of(archive.sources.data.before(archive.as_of + _WINDOW), settings)
    since = min(archive.options[AlertSettings].since or judged_since(archive), archive.as_of - _WINDOW)
    count = partial(_count, replay.known, second_of(since), second_of(archive.as_of))
    counts = replay.scanned.map(count).reduce(lambda one, other: {name: one[name] + other[name] for name in one})
    surges = counts["surges"]
    if not surges.any():
        return []
    own = counts[MODEL].sum(axis=0)
    figures = [*_figures(MODEL, own, surges), *ratio(MODEL, "forecast_over_seen", own[3], own[1], int(own[0].sum()))]
    for (low, high), (warnings, true, _, chances) in zip(pairwise(_BANDS), counts[MODEL], strict=True):
        for metric, top in {"forecast_rate": chances, "seen_rate": true}.items():
            figures += ratio(MODEL, metric, top, warnings, int(warnings.sum()), {"band": f"{low:g} to {high:g}"})
    for name in _THRESHOLDS:
        warnings, true, earned = counts[name].sum(axis=2).T
        is_allowed = warnings - true <= own[0].sum() - own[1].sum()
        if is_allowed.any():
            figures += _figures(name, counts[name][np.argmax(np.where(is_allowed, earned, -1))], surges)
    return figures


STUDY = Study(
    "alerts",
    "the share of its bar that a surge still lacked when it was warned of, beside rules with no more false warnings",
    run,
    check=lambda archive: archive.require_future("alerts", _WINDOW, "day"),
    headline=lambda found: not found.setting,
    settings=(JudgedSettings, AlertSettings),
    test_window=lambda _: _WINDOW,
    cases="surges or warnings",
)
