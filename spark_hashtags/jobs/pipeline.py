"""The job `pipeline`: every stage in turn, from an archive to the report. Only too little data leaves one out."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from typing import ClassVar, TypeVar

from pydantic import Field, field_validator

from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.evaluate.job_settings import StudySettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.ingest.load.plan import Listing, find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest, ingest_workload
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.writing import writing
from spark_hashtags.outlook.settings import OutlookJobSettings
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.registry import all_stages
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.runner import Runner, StageResult
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.recommend import stage as recommend
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.report.hashtags import unknown_hashtags
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.stored import opened
from spark_hashtags.report.writing import destination, write_report
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.threads import together
from spark_hashtags.settings import CutoffSettings, Options, Settings, WarehouseSettings, names_among
from spark_hashtags.trends import spread
from spark_hashtags.trends import stage as trends
from spark_hashtags.trends.settings import TrendSettings
from spark_hashtags.warehouse.tables.ingest import USERS

S = TypeVar("S", bound=Settings)
_REPORT = "report"
_PEERS = ("ease", "tifu-knn")  # the strongest simple rivals of the ranker
_LANES = 2  # each one more would add its stages' memory
_STUDIES = ("ranking", "forecast", "consistency")


class PipelineSettings(Settings):
    section: ClassVar[str] = "pipeline"
    alternatives: ClassVar[frozenset[str]] = frozenset({"only", "skip"})

    only: tuple[str, ...] = Field((), description="run just these jobs, and those that they rest on")
    skip: tuple[str, ...] = Field((), description="leave out these jobs, unless another rests on them")
    refit: bool = Field(
        False, description="train the ranker and the outlook, and repeat the studies, even if they are fresh"
    )

    @field_validator("only", "skip")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        jobs = dict.fromkeys(stage.job for stage in all_stages() if stage.in_pipeline)
        return names_among(names, [*jobs, _REPORT], "job of the pipeline") if names else ()

    def wants(self, job: str) -> bool:
        """The report is written unless it is skipped by name."""
        return job not in self.skip and (not self.only or job in (*self.only, _REPORT))


@dataclass
class PipelineResult:
    """Each dict is by stage."""

    report: str | None  # where it is
    results: dict[str, StageResult] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why each was left out
    seconds: dict[str, float] = field(default_factory=dict)


def with_pipeline_defaults(options: Options) -> Options:
    """One backtest of the report's recommenders, and forecasts for the hashtags that get its first pages."""

    def unless_given(kind: type[S], **defaults: object) -> S:
        return kind.model_validate(defaults | options[kind].model_dump(exclude_unset=True))

    forecast, models = options[ForecastSettings], options[RecommendSettings].model
    peers = _PEERS if "ranker" in models else ()
    if options[PipelineSettings].refit:
        options = options.replacing(unless_given(RecommendSettings, refit=True), OutlookJobSettings(refit=True))
    return options.replacing(
        unless_given(StudySettings, study=_STUDIES),
        unless_given(EvaluateSettings, model=tuple(dict.fromkeys([*models, *peers])), cutoffs=1),
        forecast if forecast.top else unless_given(ForecastSettings, hashtag=options[ReportSettings].hashtag),
    )


def wanted_stages(options: Options) -> list[Stage]:
    stages = [stage for stage in all_stages() if stage.study is None and stage.in_pipeline]
    stages += [stage for study in options[StudySettings].study for stage in all_stages() if stage.study == study]
    return [stage for stage in stages if options[PipelineSettings].wants(stage.job)]


def in_lanes(stages: Sequence[Stage], options: Options) -> list[list[Stage]]:
    """Groups that share no earlier stage, and so can run at the same time. The one with the recommenders is first.

    In it the studies come before `recommend`, which can then score with the ranker that the backtest has trained.
    """
    lanes: list[list[Stage]] = []
    for stage in stages:
        needed = set(stage.with_earlier(options))
        joined = [lane for lane in lanes if any(needed.intersection(one.with_earlier(options)) for one in lane)]
        lanes = [lane for lane in lanes if lane not in joined] + [[*chain.from_iterable(joined), stage]]
    lanes = [sorted(lane, key=lambda stage: (stage is recommend.STAGE, stages.index(stage))) for lane in lanes]
    return sorted(lanes, key=lambda lane: (recommend.STAGE not in lane, stages.index(lane[0])))


class Pipeline:
    """The wanted stages of a run, and its report if there is a `page` for it."""

    def __init__(self, run: Run, page: OutputFile | None) -> None:
        self._run, self._page, self._stages = run, page, wanted_stages(run.options)
        self._numbers, self._showing, self._failed = count(1), threading.Lock(), threading.Event()
        self.outcome = PipelineResult(page.name if page else None)

    def run(self, listing: Listing) -> None:
        run = self._run
        self._timed("ingest", partial(ingest, run, listing))
        runner = Runner(run, self._stages)
        self._check_groups()
        waiting = deque(in_lanes(self._stages, run.options))
        # A small job's stages spend their time in one interpreter, and Spark already spreads a stage over its cores.
        if is_embedded(run.spark) and run.warehouse.scratch.workers > 1:
            together(run.spark, *(partial(self._take_lanes, runner.for_thread(), waiting) for _ in range(_LANES)))
        else:
            waiting.rotate(-1)  # the quick results first
            self._take_lanes(runner, waiting)
        if self._page:
            self._timed(_REPORT, partial(write_report, run, runner.as_of, self._page, self.outcome.skipped))

    def _check_groups(self) -> None:
        """A wrong --group-by is refused before any stage has taken time."""
        run = self._run
        users, group_by = run.warehouse.read(USERS), run.options[TrendSettings].group_by
        if group_by and trends.STAGE in self._stages and not spread.uses_found_communities(users, group_by):
            spread.user_groups(users, None, group_by)

    def _take_lanes(self, runner: Runner, waiting: deque[list[Stage]]) -> None:
        try:
            while lane := _next_lane(waiting):
                for stage in lane:
                    if not self._failed.is_set():
                        self._timed(stage.name, partial(self._ensure, runner, stage))
        except BaseException:
            self._failed.set()
            raise

    def _ensure(self, runner: Runner, stage: Stage) -> None:
        options, console = self._run.options, self._run.console
        # A study's cutoff is as late as leaves it its test window before the pipeline's.
        as_of = runner.as_of - stage.test_window(options)
        if stage.study and not options[PipelineSettings].refit:
            as_of = runner.recent_cutoff(stage, as_of)
        try:
            result = self.outcome.results[stage.name] = runner.result(stage, as_of)
        except TooLittleDataError as error:
            self.outcome.skipped[stage.name] = str(error)
            console.warn(f"{stage.name} is left out. {error}")
        else:
            with self._showing:
                console.show(result.describe())
        # Trends come first, so that a wrong --hashtag costs little.
        if stage is trends.STAGE and (wanted := options[ReportSettings].hashtag):
            with opened(self._run.warehouse, as_of) as stored:
                unknown_hashtags(stored, wanted)

    def _timed(self, name: str, work: Callable[[], object]) -> None:
        steps = len(self._stages) + 1 + bool(self._page)
        self._run.console.progress(f"== {name} ({next(self._numbers)} of {steps}) ==")
        started = time.monotonic()
        work()
        self.outcome.seconds[name] = time.monotonic() - started


def _next_lane(waiting: deque[list[Stage]]) -> list[Stage]:
    try:
        return waiting.popleft()
    except IndexError:  # another thread may have taken the last
        return []


def run(options: Options, console: Console) -> PipelineResult:
    options = with_pipeline_defaults(options)
    page = destination(options[ReportSettings]) if options[PipelineSettings].wants(_REPORT) else None
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    for stage in (stages := wanted_stages(options)):
        stage.check(options)
    spark_models = [name for stage in stages for name in stage.spark_models(options)]
    with writing("pipeline", options, console, ingest_workload(options, listing, spark_models)) as work:
        pipeline = Pipeline(work, page)
        pipeline.run(listing)
    return pipeline.outcome


def show(result: PipelineResult, _: Options, console: Console) -> None:
    rows = (
        (name, f"{took:.0f}", "left out" if name in result.skipped else "") for name, took in result.seconds.items()
    )
    console.say()
    console.table(("stage", "seconds", ""), rows)
    console.say(f"\nDone in {console.elapsed:.0f} s." + (f" Open {result.report}." if result.report else ""))


_FLAGS = (WarehouseSettings, CutoffSettings, IngestSettings, TrendSettings, ReportSettings, PipelineSettings)
_OF_STAGES = [kind for stage in all_stages() if stage.in_pipeline for kind in stage.settings] + [StudySettings]
_FROM_FILE = tuple(kind for kind in dict.fromkeys(_OF_STAGES) if kind not in _FLAGS)
JOB = Job("run every job, from an archive to the report", _FLAGS, run, show, file_settings=_FROM_FILE)
