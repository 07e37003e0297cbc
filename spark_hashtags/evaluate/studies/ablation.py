"""Measure what each family of features adds to the ranker once recency is known, and what hCWMF adds to `hazard`.

Every variant ranks the same candidates, so a family's part in finding them is not counted.
"""

from collections import defaultdict
from functools import partial

import numpy as np

from spark_hashtags.evaluate import hazard_ablation
from spark_hashtags.evaluate.pooling import mean_of_means
from spark_hashtags.evaluate.snapshots import report_notes, require_window, rolling_cutoffs, sampled_snapshot
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.recommend.accuracy import METRICS, WINDOW, Accuracy
from spark_hashtags.recommend.lists import SCOPES
from spark_hashtags.recommend.ranker.training import Families, RankerTraining
from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.tuning import accuracies, can_fit
from spark_hashtags.settings import show_time

_RECENCY = ("recency", "popularity")  # the user's own, and everyone's
_OTHERS = ("season", "neighbours", "graph", "dimensions", "words")
VARIANTS: dict[str, Families] = {
    "recency": _RECENCY,
    **{family: (*_RECENCY, family) for family in _OTHERS},
    "all": (*_RECENCY, *_OTHERS),
}


def ranker_figures(archive: Archive) -> list[Metric]:
    """Train a ranker for each of VARIANTS at each cutoff, and compare its NDCG with that of recency alone."""
    settings = archive.options[ModelSettings].model_copy(update={"ranker_dimensions": True})
    ranker, seed = MODELS["ranker"], settings.seed
    labels = [(scope, name) for name in VARIANTS for scope in SCOPES]
    wanted = [(scope, {"families": VARIANTS[name]}) for scope, name in labels]
    found: dict[tuple[str, str], list[Accuracy]] = defaultdict(list)
    for cutoff in rolling_cutoffs(archive):
        archive.progress(f"training {len(VARIANTS)} rankers at {show_time(cutoff)}")
        snapshot = sampled_snapshot(archive, cutoff, [ranker], settings=settings)
        if can_fit(snapshot, ranker) and RankerTraining.of(snapshot).model(_RECENCY):
            for label, accuracy in zip(labels, accuracies(snapshot, ranker, wanted), strict=True):
                found[label] += [accuracy] if len(accuracy.keys) else []
        report_notes(archive, snapshot)
    figures = []
    for scope, name in (label for label in sorted(labels, key=lambda label: label[0]) if found[label]):
        pairs = zip(found[scope, name], found[scope, "recency"], strict=True)
        values = [np.column_stack([mine.values[:, 0], (mine.values - base.values)[:, 0]]) for mine, base in pairs]
        keys = [accuracy.keys for accuracy in found[scope, name]]
        ndcg, gain = mean_of_means(keys, values, seed)
        figure = partial(
            Metric, ranker.name, scope=scope, setting={"family": name}, cases=len(np.unique(np.concatenate(keys)))
        )
        figures += [figure(METRICS[0], *ndcg), *([figure(f"{METRICS[0]} gain", *gain)] if name != "recency" else [])]
    return figures


def run(archive: Archive) -> list[Metric]:
    return [*ranker_figures(archive), *hazard_ablation.figures(archive)]


STUDY = Study(
    "ablation",
    "what each family of features adds to the ranker with recency alone, and what hCWMF adds to hazard",
    run,
    partial(require_window, "ablation"),
    lambda figure: figure.model == "ranker" or figure.metric.endswith("added"),
    (ModelSettings, *hazard_ablation.SETTINGS),
    lambda options: max(WINDOW, options[ForecastSettings].horizon_length),
    cases="users (ranker) or events (hazard)",
)
