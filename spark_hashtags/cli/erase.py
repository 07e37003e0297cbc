"""The job `erase`: remove people from every table and file, and keep them out of later ingests."""

from typing import ClassVar

from pydantic import Field

from spark_hashtags.cli.command import Command
from spark_hashtags.errors import UserError
from spark_hashtags.jobs.subset import erase_in_subsets
from spark_hashtags.jobs.upkeep import erase
from spark_hashtags.jobs.writing import writing
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, Settings, WarehouseSettings


class EraseSettings(Settings):
    section: ClassVar[str] = "erase"

    # Excluded, so that the record of the run does not name them.
    user: tuple[str, ...] = Field((), exclude=True, description="ids, or handles, of the people to erase for good")


def main(options: Options, console: Console) -> None:
    named = [word for given in options[EraseSettings].user for word in given.replace(",", " ").split()]
    if not named:
        raise UserError("Name the people to erase with --user, by id or by handle.")
    with writing("erase", options, console) as run:
        console.show(erase(run, named))
        console.show(list(erase_in_subsets(run)))


COMMAND = Command("erase people from every table, for good", (WarehouseSettings, EraseSettings), main)
