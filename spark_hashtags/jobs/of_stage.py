"""The job that a feature gets from its stage's declaration, unless `jobs` has a module of its name."""

from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.jobs.job import Job, next_command
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner, StageResult
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def job_of(stage: Stage) -> Job:
    def run(options: Options, console: Console) -> StageResult:
        stage.check(options)
        workload = workload_of(options[WarehouseSettings], spark_models=stage.spark_models(options))
        with writing(stage.job.replace("-", "_"), options, console, workload) as work:
            return Runner(work, [stage]).result(stage)

    def show(result: StageResult, options: Options, console: Console) -> None:
        console.show(result.describe())
        if stage.if_empty and not result.tables:
            raise TooLittleDataError(stage.if_empty)
        console.say(next_command(stage, result.run_id, options))

    return Job(stage.help, (WarehouseSettings, CutoffSettings, *stage.settings), run, show)
