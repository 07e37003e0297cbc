"""The job `ingest`: read an archive of posts into the warehouse."""

from pydantic import Field

from spark_hashtags.cli.command import Command
from spark_hashtags.errors import UserError
from spark_hashtags.ingest.load.plan import find_files
from spark_hashtags.ingest.preview import preview
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest, ingest_workload
from spark_hashtags.jobs.writing import writing
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, Settings, WarehouseSettings


class DryRunSettings(Settings):
    section = "ingest"

    dry_run: bool = Field(False, description="show how a sample of the files would be read, and write nothing")


def main(options: Options, console: Console) -> None:
    if not options[IngestSettings].has_files:
        raise UserError("There is nothing to read. Name files or folders of posts with --input.")
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    if options[DryRunSettings].dry_run:
        preview(listing, options[IngestSettings], console)
        return
    with writing("ingest", options, console, ingest_workload(options, listing, alone=True)) as run:
        ingest(run, listing)
        console.say(f"The tables are in {run.warehouse.uri}.")


COMMAND = Command(
    "read an archive of posts into the warehouse", (WarehouseSettings, IngestSettings, DryRunSettings), main
)
