"""A backtest of any recommenders, ours or the caller's own."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime

import pandas as pd

from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import to_pandas
from spark_hashtags.errors import UserError
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.snapshots import BASELINES, require_window
from spark_hashtags.evaluate.studies import ranking
from spark_hashtags.evaluate.study import Archive
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.recommend.accuracy import WINDOW
from spark_hashtags.recommend.model import Recommender, RecommenderConfig, require_engine
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.models.own import OwnModel, Scoring, is_scoring
from spark_hashtags.settings import Options, configure, show_time


@dataclass(frozen=True)
class Backtest:
    metrics: pd.DataFrame  # with the columns of the table `metrics`
    warnings: list[str]

    def summary(self, metric: str = "ndcg@10") -> pd.DataFrame:
        """One metric over all cutoffs, with its 95% interval: a row for each scope and model, the best first."""
        pooled = [setting == {"cutoff": ranking.POOLED} for setting in self.metrics.setting]
        rows = self.metrics[(self.metrics.metric == metric) & pd.Series(pooled, dtype=bool)]
        ordered = rows.sort_values(["scope", "value"], ascending=[True, False], ignore_index=True)
        return ordered[["scope", "model", "value", "low", "high", "cases"]]


def backtest(
    data: Dataset,
    models: Mapping[str, Recommender | Scoring],
    until: str | date | datetime | None = None,
    *,
    cutoffs: int = 1,
    sample: int = EvaluateSettings().sample,
    seed: int = 0,
) -> Backtest:
    """Fit each model to the posts before `until`, and measure its lists against the four weeks from then on.

    A model is one of ours, or any object with `fit(train)` and `score(users)`. `train` is a Dataset that holds nothing
    from the cutoff on. `users` are positions in `train.users`, and the scores have a column for each of
    `train.hashtags`. The objects themselves are not changed. Two baselines are always measured too.

    `until` is by default four weeks before the data ends, and `cutoffs` adds earlier ones, four weeks apart. About
    `sample` users are judged, and `seed` is that of the intervals.

    >>> import spark_hashtags as sh
    >>> class Habit:
    ...     def fit(self, train):
    ...         self.counts = train.matrix()
    ...     def score(self, users):
    ...         return self.counts[users].toarray()
    >>> result = sh.backtest(sh.Dataset(sh.synthetic_posts()), {"habit": Habit()}, until="2021-03-01")
    >>> sorted(set(result.summary().model))
    ['bll', 'habit', 'recent-popularity']
    """
    if not isinstance(data, Dataset) or not isinstance(models, Mapping):
        raise UserError('backtest takes a Dataset and models by name, as in backtest(data, {"ranker": sh.Ranker()}).')
    as_of = data.span.end - WINDOW if until is None else data.before(until).as_of
    if as_of >= data.as_of:
        raise UserError(
            f"This dataset ends at {show_time(data.as_of)}, so nothing is left to test on. Give backtest the whole "
            "dataset, and an `until` four weeks before its end; it cuts the training posts itself."
        )
    settings, warnings = configure(EvaluateSettings, {"cutoffs": cutoffs, "sample": sample}), list[str]()
    entrants = {name: Recommender(name) for name in BASELINES} | dict(models)
    if any(not isinstance(entrants[name], Recommender) for name in BASELINES):
        raise UserError(f"The names {' and '.join(BASELINES)} are the baselines'. Call your model something else.")
    results: ranking.Results = {}
    with data.working():
        for options, group in _by_settings(entrants, data):
            archive = Archive.of(data, as_of, options.replacing(settings), warnings.append)
            require_window("ranking", archive)
            results |= ranking.backtest(archive, group)
    for warning in dict.fromkeys(warnings):
        data.console.warn(warning)
    rankers = [name for name, one in entrants.items() if isinstance(one, Recommender) and one.config.model == "ranker"]
    metrics = (metric for metric in ranking.measured(results, seed, rankers) if math.isfinite(metric.value))
    rows = METRICS.as_arrow([metric.as_row("ranking") | {"as_of": as_of} for metric in metrics])
    return Backtest(to_pandas(rows), list(dict.fromkeys(warnings)))


def _by_settings(entrants: Mapping[str, Recommender | Scoring], data: Dataset) -> list[tuple[Options, list[Model]]]:
    """Models with the same settings share their snapshots."""
    groups: dict[str, tuple[Options, list[Model]]] = {}
    for name, entrant in entrants.items():
        model: Model
        if isinstance(entrant, Recommender):
            options, model = entrant.config.options, copy.copy(entrant.algorithm)
            require_engine(model, data)
            model.name = name
        elif is_scoring(entrant) and not isinstance(entrant, type):
            options, model = RecommenderConfig().options, OwnModel(name, entrant)
        else:
            raise UserError(
                f"The model {name} is no Ranker or Recommender, and no instance with fit(train) and score(users). "
                "For a class, give an instance, as in Mine()."
            )
        groups.setdefault(repr(options.as_document()), (options, []))[1].append(model)
    return list(groups.values())
