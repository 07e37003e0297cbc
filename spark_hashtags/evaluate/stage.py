"""The stages of `evaluate`, one for each study."""

import math
from functools import partial

from spark_hashtags.data import stage as core
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.dimensions import stage as dimensions
from spark_hashtags.evaluate.findings import StudyFindings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.evaluate.study import Archive, Study
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.recommend.registry import own_sources, spark_only
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 5  # raise it when the same inputs would give other figures


def archive_of(task: Task, warnings: list[str]) -> Archive:
    return Archive.of(Dataset.of_task(task, whole=True), task.as_of, task.options, warnings.append)


def _build(study: Study, task: Task) -> Result:
    warnings: list[str] = []
    archive = archive_of(task, warnings)
    study.check(archive)
    with task.run.console.step(f"Running the study {study.name}"):
        figures = [figure for figure in study.run(archive) if math.isfinite(figure.value)]
    findings = StudyFindings(
        study=study.name,
        title=study.title,
        cases=study.cases,
        across=study.across,
        headlines=[figure.plain() for figure in figures if study.headline(figure)],
        is_empty=not figures,
        cautions=list(dict.fromkeys(warnings)),
    )
    rows = task.run.warehouse.rows(METRICS, [figure.as_row(study.name) for figure in figures])
    return Result({METRICS: rows}, lambda: findings, {"model": sorted({figure.model for figure in figures}) or [""]})


def _method(study: Study, task: Task) -> object:
    """Whether the archive covers the test window can change with posts that lie beyond it."""
    span = ArchiveSpan.of(task.run.post_days.all())
    covered = span and min(span.end, task.as_of + study.test_window(task.options)).timestamp()
    return METHOD, covered, own_sources(task.options[EvaluateSettings].model)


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
        findings=StudyFindings,
        query=f"SELECT * FROM metrics WHERE study = '{study.name}' AND run_id = '{{run_id}}' LIMIT 20",
        spark_models=lambda options: spark_only(options[EvaluateSettings].model),
    )


STAGES = {name: _stage(study) for name, study in STUDIES.items()}
