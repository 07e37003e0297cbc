"""The job `build-core`, which also counts how much of the archive the core keeps."""

from dataclasses import replace

from spark_hashtags.data.stage import STAGE, what_it_keeps
from spark_hashtags.jobs.of_stage import job_of
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner, StageResult
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options


def run(options: Options, console: Console) -> StageResult:
    with writing("build_core", options, console) as work:
        runner = Runner(work, [STAGE])
        result = runner.result(STAGE)
        return replace(result, findings=what_it_keeps(runner.freshness.task(runner.as_of, work.options)))


JOB = replace(job_of(STAGE), run=run)
