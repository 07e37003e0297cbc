"""Backtest top-N lists over all hashtags against the next four weeks, at rolling cutoffs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_hashtags.evaluate.intervals import ratio_interval
from spark_hashtags.evaluate.pooling import mean_of_means
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.snapshots import chosen_models, report_notes, require_window, sampled_snapshot
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.recommend.accuracy import BANDS, METRICS, NDCG_DEPTH, WINDOW, Accuracy
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.results import require_data
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.tuning import accuracies, best, can_fit, every_variant, untuned
from spark_hashtags.settings import show_time

USUAL = ("ranker", "integrated", "top-popularity", "tifu-knn", "ease", "als")
REFERENCE = "bll"
POOLED = "all"


class _Result(NamedTuple):
    accuracy: Accuracy
    coverage: float


Results = dict[tuple[str, str], dict[datetime, _Result]]  # by (scope, model) and cutoff


def backtest(archive: Archive, models: Sequence[Model]) -> Results:
    """Each cutoff's window tunes the next, as in `recommend`."""
    settings = archive.options[ModelSettings]
    count, last = archive.options[EvaluateSettings].cutoffs, sampled_snapshot(archive, archive.as_of, models)
    require_data(last, models)
    choices = {model.name: untuned(model, settings) for model in models}
    results: Results = defaultdict(dict)
    for windows_back in range(count, -1, -1):
        if (cutoff := archive.as_of - windows_back * WINDOW) <= archive.start:
            continue
        wanted = [model for model in models if windows_back < count or len(model.variants(settings)) > 1]
        snapshot = sampled_snapshot(archive, cutoff, wanted) if windows_back else last
        for model in (model for model in wanted if can_fit(snapshot, model)):
            archive.progress(f"{model.name} at {show_time(cutoff)}")
            chosen = [(scope, choice.variant) for scope, choice in choices[model.name].items()]
            tried = every_variant(model, settings) if windows_back else chosen
            found = accuracies(snapshot, model, tried)
            for scope, variant in chosen if windows_back < count else ():
                if len((accuracy := found[tried.index((scope, variant))]).keys):
                    results[scope, model.name][cutoff] = _Result(
                        accuracy, len(accuracy.listed) / len(snapshot.vocabulary)
                    )
                    if scope == "any" and (share := _on_fallback(accuracy)) > 0.5:
                        archive.warn(
                            f"{model.name} made no pick for {share:.0%} of the users at {show_time(cutoff)}. Their "
                            f"lists are {REFERENCE}'s, so its figures say little about it."
                        )
            if windows_back:
                choices[model.name] = best(model, settings, found)
        report_notes(archive, snapshot)
    return results


def _on_fallback(accuracy: Accuracy) -> float:
    """The share of the users for whom the model made no pick of its own."""
    return float(np.mean(accuracy.bands[:, 0].sum(axis=1) == 0))


def _figures(
    model: str, scope: str, label: str, results: list[_Result], reference: list[_Result], seed: int
) -> Iterator[Metric]:
    keys = [result.accuracy.keys for result in results]
    users = len(np.unique(np.concatenate(keys)))
    figure = partial(Metric, model, scope=scope, setting={"cutoff": label}, cases=users)
    values = [
        np.column_stack([mine.accuracy.values, mine.accuracy.values[:, 0] - theirs.accuracy.values[:, 0]])
        for mine, theirs in zip(results, reference, strict=True)
    ]
    for metric, interval in zip(
        (*METRICS, f"{METRICS[0]} minus {REFERENCE}"), mean_of_means(keys, values, seed), strict=True
    ):
        yield figure(metric, *interval)
    yield figure(f"coverage@{NDCG_DEPTH}", float(np.mean([result.coverage for result in results])))
    yield figure("users", users, cases=None)
    yield figure("users_on_fallback", float(np.mean([_on_fallback(result.accuracy) for result in results])), cases=None)


def _reliability(model: str, scope: str, results: Iterable[_Result], seed: int) -> Iterator[Metric]:
    """The ranker's chances against what happened, in each band. Users are resampled, at each cutoff on their own."""
    bands = np.concatenate([result.accuracy.bands for result in results])
    _, expected, seen = bands.sum(axis=2).T
    total = partial(Metric, model, scope=scope, setting={"cutoff": POOLED})
    yield from (total("expected_hits", float(expected.sum())), total("hits", float(seen.sum())))
    for (picks, chances, hits), low, high in zip(bands.transpose(2, 1, 0), BANDS, (*BANDS[1:], 1), strict=True):
        if (some := picks > 0).any():
            setting = {"cutoff": POOLED, "probability": f"{low} to {high}"}
            figure = partial(Metric, model, scope=scope, setting=setting, cases=int(some.sum()))
            yield figure("predicted", chances.sum() / picks.sum())
            yield figure("observed", *ratio_interval(hits[some, None], picks[some, None], seed)[0])


def run(archive: Archive) -> list[Metric]:
    return measured(backtest(archive, chosen_models(archive, USUAL)), archive.options[ModelSettings].seed, ["ranker"])


def measured(results: Results, seed: int, rankers: Collection[str]) -> list[Metric]:
    """`rankers` are the models whose scores are chances."""
    figures: list[Metric] = []
    for scope, model in sorted(results, key=lambda pair: pair[0]):
        mine, theirs = results[scope, model], results[scope, REFERENCE]
        # Models are comparable only over the cutoffs at which all of them could be fitted.
        common = [cutoff for cutoff in mine if all(cutoff in by for (s, _), by in results.items() if s == scope)]
        for label, cutoffs in [*((show_time(cutoff), [cutoff]) for cutoff in mine), (POOLED, common)]:
            if cutoffs:
                figures += _figures(model, scope, label, [mine[c] for c in cutoffs], [theirs[c] for c in cutoffs], seed)
        if model in rankers:
            figures += _reliability(model, scope, mine.values(), seed)
    return figures


def _headline(figure: Metric) -> bool:
    return figure.metric in (*METRICS, f"coverage@{NDCG_DEPTH}") and figure.setting["cutoff"] == POOLED


STUDY = Study(
    "ranking",
    "lists over all hashtags against the next four weeks, as a mean over the cutoffs",
    run,
    partial(require_window, "ranking"),
    _headline,
    (ModelSettings,),
)
