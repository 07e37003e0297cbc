"""The stages of `evaluate`, one for each study."""

import math
from dataclasses import asdict
from functools import partial

from spark_hashtags.data import stage as core
from spark_hashtags.dimensions import stage as dimensions
from spark_hashtags.evaluate.display import tabulate
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.sources import sources
from spark_hashtags.runtime.console import Summary
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 3  # raise it when the same inputs would give other figures
_FEW_CASES = 30


def archive_of(task: Task, warnings: list[str]) -> Archive:
    span = ArchiveSpan.of(task.run.post_days.all())
    assert span
    return Archive(
        sources(task), task.as_of, span.first, span.end, task.options, task.run.console.detail, warnings.append
    )


def _build(study: Study, task: Task) -> Result:
    warnings: list[str] = []
    archive = archive_of(task, warnings)
    study.check(archive)
    with task.run.console.step(f"Running the study {study.name}"):
        figures = [figure for figure in study.run(archive) if math.isfinite(figure.value)]
    summary: Summary = [f"Warning: {warning}" for warning in dict.fromkeys(warnings)]
    if not figures:
        summary.append(f"Warning: the study {study.name} found nothing to measure at this --until.")
        return Result({METRICS: task.run.warehouse.empty(METRICS)}, lambda: summary, {"model": [""]})
    rows = [asdict(f) | {"study": study.name, "setting": [(k, str(v)) for k, v in f.setting.items()]} for f in figures]
    headlines = [figure for figure in figures if study.headline(figure)]
    header, cells = tabulate(headlines, study.across)
    summary += [f"\n{study.name}: {study.title}", [header, *cells], *_evidence(study, headlines)]
    models = sorted({figure.model for figure in figures})
    return Result({METRICS: task.run.warehouse.rows(METRICS, rows)}, lambda: summary, {"model": models})


def _evidence(study: Study, figures: list[Metric]) -> Summary:
    cases = sorted({figure.cases for figure in figures if figure.cases is not None})
    if not cases:
        return []
    extent = f"{cases[0]:,}" + (f" to {cases[-1]:,}" if len(cases) > 1 else "")
    caution = " That is too few to tell the models apart." if cases[-1] < _FEW_CASES else ""
    return [f"These figures rest on {extent} {study.cases}.{caution}"]


def _method(study: Study, task: Task) -> object:
    """Whether the archive covers the test window can change with posts that lie beyond it."""
    span = ArchiveSpan.of(task.run.post_days.all())
    return METHOD, span and min(span.end, task.as_of + study.test_window(task.options)).timestamp()


def _stage(study: Study) -> Stage:
    uses_recommenders = ModelSettings in study.settings
    return Stage(
        "evaluate",
        inputs=(POSTS, FOLLOWS, USERS) if uses_recommenders else (POSTS,),
        settings=(EvaluateSettings, *study.settings),
        outputs=(METRICS,),
        build=partial(_build, study),
        method=partial(_method, study),
        earlier=lambda _: (dimensions.STAGE, core.STAGE) if uses_recommenders else (),
        test_window=study.test_window,
        study=study.name,
    )


STAGES = {name: _stage(study) for name, study in STUDIES.items()}
