"""The job `networks`: topics, communities and coordination."""

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.errors import UserError
from spark_hashtags.jobs.writing import writing
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.networks.stage import STAGE
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def main(options: Options, console: Console) -> None:
    with writing("networks", options, console) as run:
        build = Runner(run, [STAGE]).ensure(STAGE)
    console.show(build.summary)
    if not build.commits:
        raise UserError("The archive is too small to cluster. The warnings above say what each part needs.")
    console.say(f"\nSee it all: {command_line('report', options)}")


COMMAND = Command(
    "find topics, communities, and accounts that act together",
    (WarehouseSettings, CutoffSettings, NetworkSettings),
    main,
)
