"""The paper's second experiment: train on two months and test on each of the next eight, for head and tail apart.

A month is four weeks, and the eighth starts at the cutoff, so that one --until serves every study.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.evaluate.hits import HitTest, TargetRanks, target_ranks
from spark_hashtags.evaluate.intervals import mean_interval
from spark_hashtags.evaluate.pooling import weighted_means
from spark_hashtags.evaluate.snapshots import chosen_models, report_notes, require_window, sampled_snapshot
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.recommend.accuracy import WINDOW
from spark_hashtags.recommend.results import require_data
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.tuning import tune
from spark_hashtags.settings import show_time

USUAL = ("knn-user-dwt", "knn-hashtag-dwt", "integrated", "top-popularity")
TRAINING_WEEKS, MONTHS, HEAD_SHARE, DEPTH = 8, 8, 0.33, 20
_TREND = f"hit@{DEPTH} change a month"


def short_head(uses: np.ndarray) -> np.ndarray:
    """Mark the fewest hashtags that make up HEAD_SHARE of the adoptions. Shape (hashtags,)."""
    order = np.argsort(-uses, kind="stable")
    head = np.zeros(len(uses), bool)
    head[order[np.cumsum(uses[order]) - uses[order] < HEAD_SHARE * uses.sum()]] = True
    return head


def check(archive: Archive) -> None:
    needed = (MONTHS + 1) * WINDOW
    if archive.as_of - needed + WINDOW / 4 < archive.start:
        earliest = (archive.start + needed).replace(hour=0, minute=0, second=0)
        remedy = f"Use --until {show_time(earliest)} or later" if earliest + WINDOW <= archive.end else "Leave it out"
        raise TooLittleDataError(
            f"The study horizon needs {needed.days // 7} weeks of posts before --until and 4 after, "
            f"but the posts run from {show_time(archive.start)} to {show_time(archive.end)}. {remedy}."
        )
    require_window("horizon", archive)


def _figures(model: str, part: str, by_month: list[TargetRanks], seed: int) -> Iterator[Metric]:
    figure = partial(Metric, model, scope="any")
    evaluated = {month: found for month, found in enumerate(by_month, 1) if len(found.keys)}
    hits = [found.hits(DEPTH)[:, None] for found in evaluated.values()]
    for month, values in zip(evaluated, hits, strict=True):
        yield figure(
            f"hit@{DEPTH}", *mean_interval(values, seed)[0], setting={"part": part, "month": month}, cases=len(values)
        )
    if len(evaluated) > 1:
        centred = np.array(list(evaluated)) - np.mean(list(evaluated))
        keys = [found.keys for found in evaluated.values()]
        slope = weighted_means(keys, hits, centred / (centred @ centred), seed)
        yield figure(_TREND, *slope[0], setting={"part": part}, cases=len(np.unique(np.concatenate(keys))))


def run(archive: Archive) -> list[Metric]:
    models, settings = chosen_models(archive, USUAL), archive.options[ModelSettings]
    cutoff, sources = archive.as_of - (MONTHS - 1) * WINDOW, archive.sources.over_weeks(TRAINING_WEEKS)
    snapshot = sampled_snapshot(archive, cutoff, models, sources)
    require_data(snapshot, models, core=True)
    choices = tune(sources, cutoff, settings, models, archive.progress)
    head = short_head(snapshot.vocabulary.core_uses[: snapshot.vocabulary.core_size])
    tests = [HitTest("any", cutoff + month * WINDOW, targets) for targets in (head, ~head) for month in range(MONTHS)]
    figures: list[Metric] = []
    for model in models:
        archive.progress(f"testing {model.name}")
        found = target_ranks(snapshot, model, choices[model.name], tests)
        figures += _figures(model.name, "head", found[:MONTHS], settings.seed)
        figures += _figures(model.name, "tail", found[MONTHS:], settings.seed)
    report_notes(archive, snapshot)
    return figures


STUDY = Study(
    "horizon",
    "models trained on 8 weeks and tested in each of the 8 months after, for the short head and the long tail",
    run,
    check,
    lambda figure: figure.setting.get("month", 1) in (1, 4, MONTHS),
    (ModelSettings,),
    across="month",
)
