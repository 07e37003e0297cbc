"""Erasure as a step of a job. `erase` takes it, and so does a subset that inherits an erasure."""

from typing import cast

from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.registry import all_stages
from spark_hashtags.pipeline.run import Run
from spark_hashtags.warehouse import erasure
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import NOTES
from spark_hashtags.warehouse.tables.ingest import POSTS


def erase_buried(run: Run) -> dict[Table, int]:
    """Delete all that is stored of the people who have tombstones, and return the rows that each table lost."""
    warehouse, console = run.warehouse, run.console
    tables = erasure.tables_naming_people(warehouse)
    with console.step("Deleting their rows"):
        _forget_findings(run)
        deleted = erasure.delete_rows(warehouse, tables)
    with console.step("Deleting the files that held them"):
        erasure.delete_files(warehouse, tables)
        warehouse.folder.delete(f"{NOTES}/watch")  # its state names people, and it builds that again from the posts
    return deleted


def _forget_findings(run: Run) -> None:
    """The lists in stored findings name hashtags, which may be an erased person's alone."""
    for stage in all_stages(run.warehouse.note_names()):
        for as_of in builds.recorded_cutoffs(run.warehouse, stage):
            recorded = builds.load(run.warehouse, stage, as_of)
            for build in (build for build in recorded if build.findings):
                findings = cast(builds.Values, build.findings)
                lists: builds.Values = {
                    name: [] for name, value in findings.items() if isinstance(value, list) and name != "notes"
                }
                if any(findings[name] for name in lists):
                    build.findings, build.inputs = findings | lists, build.inputs and build.inputs | {POSTS.name: 0}
            builds.save(run.warehouse, stage, as_of, recorded)
