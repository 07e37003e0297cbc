"""The job `build_core`: the users and hashtags that have enough in common to learn from."""

from spark_hashtags.cli.command import Command
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.data.stage import STAGE, what_it_keeps
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def main(options: Options, console: Console) -> None:
    with writing("build_core", options, console) as run:
        runner = Runner(run, [STAGE])
        runner.ensure(STAGE)
        console.show(what_it_keeps(runner.freshness.task(runner.as_of, run.options)))


COMMAND = Command(
    "keep the users and hashtags that have at least k of each other",
    (WarehouseSettings, CutoffSettings, CoreSettings),
    main,
)
