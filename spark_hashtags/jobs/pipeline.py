"""The job `pipeline`: every stage in turn, from an archive to the report. Only too little data leaves one out."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.evaluate.job_settings import StudySettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.ingest.load.plan import Listing, find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest, ingest_workload
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.registry import all_stages
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.runner import Runner, StageResult
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.report.hashtags import unknown_hashtags
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.stored import opened
from spark_hashtags.report.writing import destination, write_report
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, Settings, WarehouseSettings
from spark_hashtags.trends import stage as trends
from spark_hashtags.trends.settings import TrendSettings

S = TypeVar("S", bound=Settings)
_STUDIES = ("ranking", "forecast", "consistency")


@dataclass
class PipelineResult:
    """Each dict is by stage."""

    report: str  # where it is
    results: dict[str, StageResult] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why each was left out
    seconds: dict[str, float] = field(default_factory=dict)


def with_pipeline_defaults(options: Options) -> Options:
    """One backtest of the report's recommenders, and forecasts for the hashtags that get its first pages."""

    def unless_given(kind: type[S], **defaults: object) -> S:
        return kind.model_validate(defaults | options[kind].model_dump(exclude_unset=True))

    forecast = options[ForecastSettings]
    return options.replacing(
        unless_given(StudySettings, study=_STUDIES),
        unless_given(EvaluateSettings, model=options[RecommendSettings].model, cutoffs=1),
        forecast if forecast.top else unless_given(ForecastSettings, hashtag=options[ReportSettings].hashtag),
    )


def run_pipeline(run: Run, listing: Listing, page: OutputFile) -> PipelineResult:
    studies, outcome = run.options[StudySettings].study, PipelineResult(page.name)
    stages = [stage for stage in all_stages() if stage.study is None and stage.in_pipeline]
    stages += [stage for study in studies for stage in all_stages() if stage.study == study]

    def timed(name: str, work: Callable[[], object]) -> None:
        run.console.progress(f"== {name} ({len(outcome.seconds) + 1} of {len(stages) + 2}) ==")
        started = time.monotonic()
        work()
        outcome.seconds[name] = time.monotonic() - started

    def ensure(stage: Stage) -> None:
        try:
            # A study's cutoff is as late as leaves it its test window before the pipeline's.
            outcome.results[stage.name] = runner.result(stage, runner.as_of - stage.test_window(run.options))
            run.console.show(outcome.results[stage.name].describe())
        except TooLittleDataError as error:
            outcome.skipped[stage.name] = str(error)
            run.console.warn(f"{stage.name} is left out. {error}")
        # Trends come first, so that a wrong --group-by or --hashtag costs little.
        if stage is trends.STAGE and (wanted := run.options[ReportSettings].hashtag):
            with opened(run.warehouse, runner.as_of) as stored:
                unknown_hashtags(stored, wanted)

    timed("ingest", partial(ingest, run, listing))
    runner = Runner(run, stages)
    for stage in stages:
        timed(stage.name, partial(ensure, stage))
    timed("report", partial(write_report, run, runner.as_of, page, outcome.skipped))
    return outcome


def run(options: Options, console: Console) -> PipelineResult:
    options, page = with_pipeline_defaults(options), destination(options[ReportSettings])
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    for stage in all_stages():
        stage.check(options)
    spark_models = [name for stage in all_stages() for name in stage.spark_models(options)]
    with writing("pipeline", options, console, ingest_workload(options, listing, spark_models)) as work:
        return run_pipeline(work, listing, page)


def show(result: PipelineResult, _: Options, console: Console) -> None:
    rows = (
        (name, f"{took:.0f}", "left out" if name in result.skipped else "") for name, took in result.seconds.items()
    )
    console.say()
    console.table(("stage", "seconds", ""), rows)
    console.say(f"\nDone in {console.elapsed:.0f} s. Open {result.report}.")


_FLAGS = (WarehouseSettings, CutoffSettings, IngestSettings, TrendSettings, ReportSettings)
_OF_STAGES = [kind for stage in all_stages() if stage.in_pipeline for kind in stage.settings] + [StudySettings]
_FROM_FILE = tuple(kind for kind in dict.fromkeys(_OF_STAGES) if kind not in _FLAGS)
JOB = Job("run every job, from an archive to the report", _FLAGS, run, show, file_settings=_FROM_FILE)
