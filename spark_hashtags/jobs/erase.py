"""The job `erase`: remove people from every table and file, and keep them out of later ingests."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import Field

from spark_hashtags.errors import UserError
from spark_hashtags.jobs.erasing import erase_buried
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.subsets import erase_in_subsets
from spark_hashtags.jobs.writing import writing
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, Settings, WarehouseSettings
from spark_hashtags.warehouse.tombstones import add_tombstones


class EraseSettings(Settings):
    section: ClassVar[str] = "erase"

    # Excluded, so that the record of the run does not name them.
    user: tuple[str, ...] = Field((), exclude=True, description="ids, or handles, of the people to erase for good")


@dataclass(frozen=True)
class ErasureResult:
    people: list[str]  # as they were named
    deleted: dict[str, int]  # rows, by table
    subsets: dict[str, str | None]  # for each subset, why it could not be erased; None if it was


def run(options: Options, console: Console) -> ErasureResult:
    named = [word for given in options[EraseSettings].user for word in given.replace(",", " ").split()]
    if not named:
        raise UserError("Name the people to erase with --user, by id or by handle.")
    with writing("erase", options, console) as work:
        with console.step("Finding them"):
            add_tombstones(work.warehouse, named)
        deleted = {table.name: count for table, count in erase_buried(work).items() if count}
        return ErasureResult(named, deleted, erase_in_subsets(work))


def show(result: ErasureResult, _: Options, console: Console) -> None:
    if result.deleted:
        console.table(("table", "rows deleted"), ((name, f"{count:,}") for name, count in result.deleted.items()))
    console.say(f"Erased {', '.join(result.people)}, for this and every later ingest.")
    console.say("Your archive files, earlier reports and exports are not changed. Run the jobs again to renew totals.")
    for uri, cause in result.subsets.items():
        if cause:
            console.warn(f"the subset {uri} was NOT erased. {cause} If it still exists anywhere, run `erase` on it.")
        else:
            console.say(f"The subset {uri} is erased too.")


JOB = Job("erase people from every table, for good", (WarehouseSettings, EraseSettings), run, show)
