"""The job `alerts`: what is rising, what has surged, and what looks staged."""

from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.stage import STAGE
from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def main(options: Options, console: Console) -> None:
    with writing("alerts", options, console) as run:
        build = Runner(run, [STAGE]).ensure(STAGE)
    console.show(build.summary)
    console.say(f"See it all: {command_line('report', options)}")


COMMAND = Command(
    "warn of hashtags that are taking off, and mark staged surges",
    (WarehouseSettings, CutoffSettings, AlertSettings),
    main,
)
