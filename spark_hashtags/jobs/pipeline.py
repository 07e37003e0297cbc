"""Every stage in turn, from an archive to the report. Only too little data leaves one out."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.evaluate.job_settings import StudySettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.ingest.load.plan import Listing
from spark_hashtags.ingest.stage import ingest
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.registry import all_stages
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.report.hashtags import unknown_hashtags
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.stored import Stored
from spark_hashtags.report.writing import write_report
from spark_hashtags.settings import Options, Settings
from spark_hashtags.trends import stage as trends

S = TypeVar("S", bound=Settings)
_STUDIES = ("ranking", "forecast", "consistency")


@dataclass
class StageLog:
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    skipped: dict[str, str] = field(default_factory=dict)  # why each was left out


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


def run_pipeline(run: Run, listing: Listing, page: OutputFile) -> StageLog:
    studies, outcome = run.options[StudySettings].study, StageLog()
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
            run.console.show(runner.ensure(stage, runner.as_of - stage.test_window(run.options)).summary)
        except TooLittleDataError as error:
            outcome.skipped[stage.name] = str(error)
            run.console.warn(f"{stage.name} is left out. {error}")
        # Trends come first, so that a wrong --group-by or --hashtag costs little.
        if stage is trends.STAGE and (wanted := run.options[ReportSettings].hashtag):
            unknown_hashtags(Stored(run.warehouse, runner.as_of), wanted)

    timed("ingest", partial(ingest, run, listing))
    runner = Runner(run, stages)
    for stage in stages:
        timed(stage.name, partial(ensure, stage))
    timed("report", partial(write_report, run, runner.as_of, page, outcome.skipped))
    return outcome
