"""The job `evaluate`: backtests, and the experiments of both papers."""

from spark_hashtags.evaluate.job_settings import StudySettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.stage import STAGES, archive_of
from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.jobs.job import Job, next_command
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner, StageResult
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.recommend.registry import spark_only
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def run(options: Options, console: Console) -> list[StageResult]:
    names, models = options[StudySettings].study, options[EvaluateSettings].model
    workload = workload_of(options[WarehouseSettings], spark_models=spark_only(models))
    workload = workload._replace(prefers_spark="ranking" in names and not models)  # one of its usual models is MLlib's
    results = []
    with writing("evaluate", options, console, workload) as work:
        runner = Runner(work, [STAGES[name] for name in names])
        for name in names:  # every refusal comes before any study's work
            STUDIES[name].check(archive_of(runner.freshness.task(runner.as_of, work.options), []))
        for name in names:
            results.append(runner.result(STAGES[name]))
            console.show(results[-1].describe())  # at once, since the next study may take minutes
    return results


def show(results: list[StageResult], options: Options, console: Console) -> None:
    console.say("\nBrackets hold 95% intervals. The table metrics has these figures and more.")
    console.say(next_command(STAGES[options[StudySettings].study[0]], results[0].run_id, options))


_OF_STUDIES = dict.fromkeys(kind for study in STUDIES.values() for kind in study.settings)
JOB = Job(
    "test the models against later posts, and repeat the papers' experiments",
    (WarehouseSettings, CutoffSettings, StudySettings, EvaluateSettings, *_OF_STUDIES),
    run,
    show,
)
