"""The job `maintain`: prune old results, merge small files and free the disk."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from pydantic import Field

from spark_hashtags.errors import UserError
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.freshness import Freshness
from spark_hashtags.pipeline.registry import all_stages
from spark_hashtags.pipeline.run import Run
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Instant, Options, Settings, WarehouseSettings, show_time
from spark_hashtags.warehouse import upkeep
from spark_hashtags.warehouse.latest import Latest, forget_cutoffs
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.runs import RUNS


class MaintainSettings(Settings):
    section: ClassVar[str] = "maintain"

    keep: int | None = Field(
        None, ge=1, description="newest cutoffs to keep of each study, model and bin width (default: all)"
    )
    drop_cutoff: tuple[Instant, ...] = Field((), description="cutoffs whose results to delete from every table")
    retain_days: int = Field(
        7, ge=0, le=36_500, description="days for which replaced files stay, for running queries and time travel"
    )


@dataclass(frozen=True)
class MaintenanceResult:
    pruned: dict[str, int]  # by table, the cutoffs that lost rows
    merged: dict[str, int]  # by table, how many fewer files it has
    ignored_cutoffs: list[datetime]  # they are far past the posts, so --keep does not count them


def run(options: Options, console: Console) -> MaintenanceResult:
    settings = options[MaintainSettings]
    with writing("maintain", options, console) as work:
        return maintain(work, settings.keep, settings.drop_cutoff, settings.retain_days)


def maintain(run: Run, keep: int | None, dropped: Collection[datetime], retain_days: int) -> MaintenanceResult:
    warehouse, console, tables = run.warehouse, run.console, run.warehouse.tables()
    if not tables:
        raise UserError(f"{warehouse.uri} has no tables. Check --warehouse.")
    pruned, ignored = dict[Table, int](), list[datetime]()
    if keep or dropped:
        with console.step("Pruning old cutoffs"):
            pruned, ignored = _prune(run, keep, dropped)
    with console.step("Merging small files"):
        others = [table for table in tables if table is not RUNS]
        merged = upkeep.for_each(warehouse, others, lambda table: upkeep.compact(warehouse, table))
        if RUNS in tables:  # apart, since the others' commits may add this run's row to it
            upkeep.compact(warehouse, RUNS)
    with console.step("Deleting unused files"):
        upkeep.vacuum(warehouse, tables, retain_days)
    by_name = ({table.name: count for table, count in counts.items() if count} for counts in (pruned, merged))
    return MaintenanceResult(next(by_name), next(by_name), ignored)


def _prune(run: Run, keep: int | None, dropped: Collection[datetime]) -> tuple[dict[Table, int], list[datetime]]:
    warehouse, tables = run.warehouse, run.warehouse.tables()
    rule = Latest.of(warehouse.note, run.post_days.times())
    stored = upkeep.for_each(warehouse, tables, lambda table: upkeep.stored_runs(warehouse, table))
    every = sorted({one.as_of for runs in stored.values() for one in runs})
    if unknown := sorted(set(dropped) - set(every)):
        known = ", ".join(map(show_time, every[-10:])) or "none"
        raise UserError(f"No result has the cutoff {show_time(unknown[0])}. The newest cutoffs are: {known}.")
    pruned = upkeep.for_each(warehouse, tables, lambda t: upkeep.prune(warehouse, t, stored, keep, dropped, rule))
    _forget_pruned(run, dropped)
    forget_cutoffs(warehouse, dropped)
    return pruned, [cutoff for cutoff in every if rule.is_far(cutoff) and cutoff not in dropped]


def _forget_pruned(run: Run, dropped: Collection[datetime]) -> None:
    """Delete the records of the builds that have no rows left."""
    warehouse, freshness = run.warehouse, Freshness(run)
    for stage in all_stages(warehouse.note_names()):
        cutoffs = builds.recorded_cutoffs(warehouse, stage)
        left = {as_of for as_of, _ in freshness.rows_by_run(stage)} if cutoffs else set()
        if cutoffs and stage.outputs[0].cutoffs_from:  # its main table may be empty at every cutoff
            sources = warehouse.cutoff_sources(stage.outputs[0])
            left |= {one.as_of for table in sources for one in upkeep.stored_runs(warehouse, table)}
        for as_of in (cutoff for cutoff in cutoffs if cutoff not in left):
            had_rows = any(
                stage.outputs[0].name in b.commits or not b.run_id for b in builds.load(warehouse, stage, as_of)
            )
            if had_rows or as_of in dropped or as_of < min(left, default=as_of):
                builds.save(warehouse, stage, as_of, [])


def show(result: MaintenanceResult, options: Options, console: Console) -> None:
    for cutoff in result.ignored_cutoffs:
        console.warn(f"{show_time(cutoff)} is far past the posts, so --keep ignores it. --drop-cutoff removes it.")
    if changed := sorted(result.pruned | result.merged):
        rows = ((name, result.pruned.get(name, 0), result.merged.get(name, 0)) for name in changed)
        console.table(("table", "cutoffs pruned", "files fewer"), rows)
    else:
        console.say("There was nothing to prune or merge.")
    days = options[MaintainSettings].retain_days
    console.say(f"Files that have been out of use for {days:,} days are deleted (--retain-days).")


JOB = Job("prune old results, and compact the tables", (WarehouseSettings, MaintainSettings), run, show)
