"""The job `maintain`: prune old results, merge small files and free the disk."""

from typing import ClassVar

from pydantic import Field

from spark_hashtags.commands.job import Command, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.errors import UserError
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Settings, WarehouseSettings
from spark_hashtags.warehouse import upkeep


class MaintainSettings(Settings):
    section: ClassVar[str] = "maintain"

    keep: int | None = Field(None, ge=1, description="newest cutoffs to keep in each result table (default: all)")
    retain_days: int = Field(
        7, ge=0, le=36_500, description="days for which replaced files stay, for running queries and time travel"
    )


def main(options: Options, console: Console) -> None:
    settings = options[MaintainSettings]
    with writing("maintain", options, console) as run:
        warehouse, tables = run.warehouse, run.warehouse.tables()
        if not tables:
            raise UserError(f"{warehouse.uri} has no tables. Check --warehouse.")
        pruned = dict.fromkeys(tables, 0)
        if keep := settings.keep:
            with console.step("Pruning old cutoffs"):
                pruned = upkeep.for_each(warehouse, tables, lambda table: upkeep.prune(warehouse, table, keep))
        with console.step("Merging small files"):
            merged = upkeep.for_each(warehouse, tables, lambda table: upkeep.compact(warehouse, table))
        with console.step("Deleting unused files"):
            upkeep.vacuum(warehouse, tables, 24 * settings.retain_days)

    if changed := [(table.name, pruned[table], merged[table]) for table in tables if pruned[table] or merged[table]]:
        console.table(("table", "cutoffs pruned", "files fewer"), changed)
    else:
        console.say("There was nothing to prune or merge.")
    console.say(f"Files that have been out of use for {settings.retain_days:,} days are deleted (--retain-days).")


COMMAND = Command("prune old results, and compact the tables", (WarehouseSettings, MaintainSettings), main)
