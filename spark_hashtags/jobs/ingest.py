"""The job `ingest`: read an archive of posts into the warehouse."""

from dataclasses import dataclass

from pydantic import Field

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.load.plan import find_files
from spark_hashtags.ingest.preview import preview
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest, ingest_workload
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.writing import writing
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.stores import without_credentials
from spark_hashtags.settings import Options, Settings, WarehouseSettings
from spark_hashtags.warehouse.tables.ingest import SOURCE_FILES


class DryRunSettings(Settings):
    section = "ingest"

    dry_run: bool = Field(False, description="show how a sample of the files would be read, and write nothing")


@dataclass(frozen=True)
class IngestResult:
    """What became of the records that this run read. The table `source_files` has them by file."""

    run_id: str
    files: int
    records: int
    posts: int
    duplicates: int
    notices: int
    rejects: int


def run(options: Options, console: Console) -> IngestResult | None:
    """A dry run has no result."""
    if not options[IngestSettings].has_files and not options[IngestSettings].names_terms:
        raise UserError("There is nothing to read. Name files or folders of posts with --input.")
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    if options[DryRunSettings].dry_run:
        preview(listing, options[IngestSettings], options[WarehouseSettings].warehouse, console)
        return None
    with writing("ingest", options, console, ingest_workload(options, listing, alone=True)) as work:
        ingest(work, listing)
        warehouse = work.warehouse
        files = warehouse.delta(SOURCE_FILES).read_small() if SOURCE_FILES.name in warehouse.written else []
    read = [row for row in files if row["run_id"] == work.run_id]
    counts = (sum(row[name] for row in read) for name in ("records", "posts", "duplicates", "notices", "rejects"))
    return IngestResult(work.run_id, len(read), *counts)


def show(result: IngestResult | None, options: Options, console: Console) -> None:
    if result:
        console.say(f"The tables are in {without_credentials(options[WarehouseSettings].warehouse)}.")


JOB = Job("read an archive of posts into the warehouse", (WarehouseSettings, IngestSettings, DryRunSettings), run, show)
