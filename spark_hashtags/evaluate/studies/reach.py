"""Judge the forecast of a hashtag's distinct posters at thousands of origins, beside two tuned rules."""

from itertools import pairwise, product

import numpy as np

from spark_hashtags.data.coverage import second_of
from spark_hashtags.data.gaps import gaps_before
from spark_hashtags.evaluate.forward import require_future
from spark_hashtags.evaluate.hours_ahead import JudgedSettings, judged_since, ratio
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.forecast.reach.distributed import archive_examples
from spark_hashtags.forecast.reach.examples import Examples
from spark_hashtags.forecast.reach.features import COLUMN, SMOOTHING
from spark_hashtags.forecast.reach.model import learn
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.warehouse.tables.gaps import GAPS

MODEL = "reach"
_FITS = 3  # over the judged period
_FEWEST_USERS = 3
_BURST_USERS = 5  # in the last hour, and half of the day's
_SHARES = np.linspace(0, 1.2, 13)


def _count(examples: Examples, name: str) -> np.ndarray:
    return np.exp(examples.features[:, COLUMN[name]] + examples.features[:, COLUMN["level"]]).round(3) - SMOOTHING


def _weights(examples: Examples) -> np.ndarray:
    """They undo the sampling, so that every origin counts alike."""
    return examples.draws / (examples.users + 1) * (examples.users >= _FEWEST_USERS)


def _rules(train: Examples, test: Examples) -> dict[str, np.ndarray]:
    """A share of the last period's users, alone and with a multiple of its latest ones. Both are tuned for error."""
    weights = _weights(train)
    latest = {name: _count(train, name) for name in ("users_1h", "users_4h")}

    def tuned(multiples: np.ndarray) -> np.ndarray:
        def error(choice: tuple[float, str, float]) -> float:
            share, name, multiple = choice
            return float(weights @ np.abs(share * train.users + multiple * latest[name] - train.posters))

        share, name, multiple = min(product(_SHARES, latest, multiples), key=error)
        return share * test.users + multiple * _count(test, name)

    return {"last-period": tuned(np.zeros(1)), "last-hours": tuned(2 * _SHARES)}


def run(archive: Archive) -> list[Metric]:
    settings = archive.options[ForecastSettings]
    end = archive.as_of + settings.horizon_length
    examples = archive_examples(archive.posts, end, settings, gaps_before(archive.sources.data.read(GAPS), end))
    horizon = settings.horizon * settings.bin_seconds
    if not len(examples.origin):
        return []
    since = max(second_of(judged_since(archive)), (examples.origin[0] + examples.origin[-1]) // 2)
    tests: list[Examples] = []
    parts = []
    for start, stop in pairwise(np.linspace(since, second_of(archive.as_of) + 1, _FITS + 1)):
        archive.progress(f"fit {len(tests) + 1} of {_FITS}")
        train = examples.take(examples.origin + horizon <= start)
        tests.append(examples.take((start <= examples.origin) & (examples.origin < stop)))
        parts.append(learn(train, horizon).estimate(tests[-1].features)._asdict() | _rules(train, tests[-1]))
    test = Examples.joined(tests)
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    guesses = {MODEL: found["median_posters"], **{name: found[name] for name in ("last-period", "last-hours")}}
    holds = (found["low"] <= test.posters) & (test.posters <= found["high"])
    period = (test.origin - since) // max(horizon, 86_400)
    in_burst = _count(test, "users_1h") >= np.maximum(_BURST_USERS, test.users / 2)

    figures = []
    for origins, weights in {"all": _weights(test), "in a burst": _weights(test) * in_burst}.items():
        ratios = {(model, "error"): (np.abs(guess - test.posters), test.posters) for model, guess in guesses.items()}
        ratios[MODEL, "forecast_over_seen"] = found["posters"], test.posters
        ratios[MODEL, "interval_holds"] = holds, np.ones(len(holds))
        for (model, metric), sums in ratios.items():
            top, bottom = (np.bincount(period, weights * values) for values in sums)
            figures += ratio(model, metric, top, bottom, int(np.count_nonzero(weights)), {"origins": origins})
    return figures


STUDY = Study(
    "reach",
    "a hashtag's distinct posters over the horizon: error over the posters seen, and how often the 80% interval held",
    run,
    check=require_future,
    settings=(JudgedSettings, ForecastSettings),
    test_window=lambda options: options[ForecastSettings].horizon_length,
    cases="forecasts of a hashtag",
)
