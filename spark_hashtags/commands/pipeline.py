"""The job `pipeline`: from an archive to the report. A stage that the archive is too small for is left out."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from spark_hashtags.commands import build_core, dimensions, evaluate, recommend, report, train_hcwmf, trends
from spark_hashtags.commands.ingest import Listing, estimated_posts, find_files, prepare
from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.resumption import Resumption
from spark_hashtags.commands.workload import workload_of
from spark_hashtags.dataset.settings import CoreSettings
from spark_hashtags.dimensions.lexicon import load_lexicon
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.errors import user_error_within
from spark_hashtags.evaluate.forward import OriginSettings
from spark_hashtags.evaluate.job_settings import StudySettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.insight.report.hashtags import most_used
from spark_hashtags.insight.report.stored import Stored
from spark_hashtags.insight.settings import ReportSettings, TrendSettings
from spark_hashtags.recommend.accuracy import WINDOW
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.recommend.registry import spark_only
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Settings, WarehouseSettings
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.evaluate import METRICS
from spark_hashtags.warehouse.tables.forecast import FORECASTS
from spark_hashtags.warehouse.tables.ingest import POSTS
from spark_hashtags.warehouse.tables.recommend import RECOMMENDATIONS

S = TypeVar("S", bound=Settings)
_STUDIES = ("ranking", "forecast", "consistency")
_WITHOUT_TEST_WINDOW = ("hcwmf", "consistency", "overlap")
_FLAGS = (WarehouseSettings, CutoffSettings, IngestSettings, TrendSettings, ReportSettings)
_STAGES = (train_hcwmf, dimensions, build_core, recommend, evaluate)
_FROM_FILE = tuple(dict.fromkeys(kind for stage in _STAGES for kind in stage.COMMAND.settings if kind not in _FLAGS))


@dataclass
class _Progress:
    console: Console
    seconds: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def must(self, name: str, work: Callable[[], object]) -> None:
        self.console.progress(f"== {name} ==")
        started = time.monotonic()
        try:
            work()
        finally:
            self.seconds[name] = time.monotonic() - started

    def may(self, name: str, work: Callable[[], object]) -> None:
        try:
            self.must(name, work)
        except Exception as error:
            if not (refusal := user_error_within(error)):
                raise
            self.skipped[name] = str(refusal)
            self.console.warn(f"{name} is left out. {refusal}")


def _given(options: Options, kind: type[S]) -> S | None:
    """The settings if any was given; otherwise a stage keeps those that it last recorded."""
    return options[kind] if options[kind].model_fields_set else None


def _with_defaults(options: Options) -> Options:
    """One backtest of the models that the report shows, and forecasts for the hashtags that get its first pages."""

    def unless_given(kind: type[S], **defaults: object) -> S:
        return kind.model_validate(defaults | options[kind].model_dump(exclude_unset=True))

    forecast = options[ForecastSettings]
    return options.replacing(
        unless_given(StudySettings, study=_STUDIES),
        unless_given(EvaluateSettings, model=options[RecommendSettings].model, cutoffs=1),
        unless_given(OriginSettings, origins=1),
        forecast if forecast.top else unless_given(ForecastSettings, hashtag=options[ReportSettings].hashtag),
    )


def _forecast(run: Run) -> None:
    options, run.options = run.options, run.options.replacing(IngestSettings())  # the files have been read
    try:
        train_hcwmf.summarise(run, train_hcwmf.train(run, {}))
    finally:
        run.options = options


def _test_cutoff(study: str, as_of: datetime, options: Options) -> datetime:
    """As late as leaves the study its test window before the pipeline's cutoff."""
    if study == "forecast":
        grid = options[ForecastSettings]
        return as_of - timedelta(seconds=grid.horizon * grid.bin_seconds)
    return as_of if study in _WITHOUT_TEST_WINDOW else as_of - WINDOW


def _run_all(run: Run, listing: Listing, page: Path) -> _Progress:
    progress, options = _Progress(run.console), run.options

    def say(summary: list[str]) -> None:
        run.console.say("\n".join(summary))

    progress.must("ingest", lambda: prepare(run, options[IngestSettings], listing).commit())
    as_of = run.cutoff(run.warehouse.read(POSTS))
    # Trends come first, so that a wrong --group-by or --hashtag costs little.
    progress.must("trends", lambda: say(trends.ensure(run, as_of, _given(options, TrendSettings))))
    if wanted := options[ReportSettings].hashtag:
        most_used(Stored(run.warehouse, as_of), wanted)
    resumption = Resumption(run, as_of)

    def once(name: str, table: Table, work: Callable[[], object]) -> None:
        def unless_done() -> None:
            if not resumption.once(name, table, work):
                say([f"An earlier run finished {name}."])

        progress.may(name, unless_done)

    once("train-hcwmf", FORECASTS, partial(_forecast, run))
    progress.may("dimensions", lambda: say(dimensions.ensure(run, as_of, _given(options, DimensionSettings))))
    progress.may("build-core", partial(build_core.ensure, run, as_of, _given(options, CoreSettings)))
    once("recommend", RECOMMENDATIONS, partial(recommend.recommend, run, as_of))
    for study in options[StudySettings].study:
        cutoff = _test_cutoff(study, as_of, options)
        once(f"evaluate --study {study}", METRICS, partial(evaluate.evaluate, run, cutoff, [study]))
    run.as_of = as_of
    progress.must("report", partial(report.report, run, as_of, page, progress.skipped))
    resumption.finish()
    return progress


def main(options: Options, console: Console) -> None:
    page = report.destination(options[ReportSettings])
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    load_lexicon(options[DimensionSettings].liwc, options[DimensionSettings].norms)
    options = _with_defaults(options)
    models = [*options[RecommendSettings].model, *options[EvaluateSettings].model]
    workload = workload_of(options[WarehouseSettings], estimated_posts(listing), spark_only(models))
    with writing("pipeline", options, console, workload) as run:
        progress = _run_all(run, listing, page)
    console.say()
    console.table(
        ("stage", "seconds", ""),
        ((name, f"{took:.0f}", "left out" * (name in progress.skipped)) for name, took in progress.seconds.items()),
    )
    console.say(f"\nDone in {console.elapsed:.0f} s. Open {page}.")


COMMAND = Command("run every job, from an archive to the report", _FLAGS, main, file_settings=_FROM_FILE)
