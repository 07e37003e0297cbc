"""The job `maintain`: prune old results, merge small files and free the disk."""

from typing import ClassVar

from pydantic import Field

from spark_hashtags.cli.command import Command
from spark_hashtags.jobs.upkeep import maintain
from spark_hashtags.jobs.writing import writing
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Instant, Options, Settings, WarehouseSettings


class MaintainSettings(Settings):
    section: ClassVar[str] = "maintain"

    keep: int | None = Field(
        None, ge=1, description="newest cutoffs to keep of each study, model and bin width (default: all)"
    )
    drop_cutoff: tuple[Instant, ...] = Field((), description="cutoffs whose results to delete from every table")
    retain_days: int = Field(
        7, ge=0, le=36_500, description="days for which replaced files stay, for running queries and time travel"
    )


def main(options: Options, console: Console) -> None:
    settings = options[MaintainSettings]
    with writing("maintain", options, console) as run:
        console.show(maintain(run, settings.keep, settings.drop_cutoff, settings.retain_days))


COMMAND = Command("prune old results, and compact the tables", (WarehouseSettings, MaintainSettings), main)
