"""The job `trends`: what is trending, how it spread, and whether that was influence."""

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings
from spark_hashtags.trends.settings import TrendSettings
from spark_hashtags.trends.stage import STAGE


def main(options: Options, console: Console) -> None:
    with writing("trends", options, console) as run:
        console.show(Runner(run, [STAGE]).ensure(STAGE).summary)
    console.say(f"See it all: {command_line('report', options)}")


COMMAND = Command(
    "find what is trending, who started it and how it spread", (WarehouseSettings, CutoffSettings, TrendSettings), main
)
