"""The job `evaluate`: backtests, and the experiments of both papers."""

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.evaluate.job_settings import StudySettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.stage import STAGES, archive_of
from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.recommend.registry import spark_only
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def main(options: Options, console: Console) -> None:
    names, models = options[StudySettings].study, options[EvaluateSettings].model
    workload = workload_of(options[WarehouseSettings], spark_models=spark_only(models))
    workload = workload._replace(prefers_spark="ranking" in names and not models)  # one of its usual models is MLlib's
    with writing("evaluate", options, console, workload) as run:
        runner = Runner(run, [STAGES[name] for name in names])
        for name in names:  # every refusal comes before any study's work
            STUDIES[name].check(archive_of(runner.freshness.task(runner.as_of, run.options), []))
        for name in names:
            console.show(runner.ensure(STAGES[name]).summary)
    query = f"SELECT * FROM metrics WHERE study = '{names[0]}' LIMIT 20"
    console.say("\nBrackets hold 95% intervals. The table metrics has these figures and more.")
    console.say(f"Try: {command_line('sql', options, query)}")


_OF_STUDIES = dict.fromkeys(kind for study in STUDIES.values() for kind in study.settings)
COMMAND = Command(
    "test the models against later posts, and repeat the papers' experiments",
    (WarehouseSettings, CutoffSettings, StudySettings, EvaluateSettings, *_OF_STUDIES),
    main,
)
