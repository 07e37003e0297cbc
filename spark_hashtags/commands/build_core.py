"""The job `build_core`: the users and hashtags that have enough in common to learn from."""

from spark_hashtags.commands.job import Command
from spark_hashtags.dataset.settings import CoreSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings
from spark_hashtags.stages.core import STAGE, what_it_keeps
from spark_hashtags.stages.runner import Runner
from spark_hashtags.stages.writing import writing


def main(options: Options, console: Console) -> None:
    with writing("build_core", options, console) as run:
        runner = Runner(run, [STAGE])
        runner.ensure(STAGE)
        console.show(what_it_keeps(runner.currency.task(runner.as_of, run.options)))


COMMAND = Command(
    "keep the users and hashtags that have at least k of each other",
    (WarehouseSettings, CutoffSettings, CoreSettings),
    main,
)
