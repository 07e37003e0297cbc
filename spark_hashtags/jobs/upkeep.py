"""The jobs that take things away: `maintain` and `erase`."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from spark_hashtags.errors import UserError
from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.freshness import Freshness
from spark_hashtags.pipeline.registry import all_stages
from spark_hashtags.pipeline.run import Run
from spark_hashtags.runtime.console import Summary
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse import erasure, upkeep
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.tables.runs import RUNS


def maintain(run: Run, keep: int | None, dropped: Collection[datetime], retain_days: int) -> Summary:
    warehouse, console, tables = run.warehouse, run.console, run.warehouse.tables()
    if not tables:
        raise UserError(f"{warehouse.uri} has no tables. Check --warehouse.")
    summary: Summary = []
    pruned = dict.fromkeys(tables, 0)
    if keep or dropped:
        with console.step("Pruning old cutoffs"):
            span = ArchiveSpan.of(run.post_days.times())
            latest = span.latest_cutoff if span else datetime.max.replace(tzinfo=UTC)
            stored = upkeep.for_each(warehouse, tables, lambda table: upkeep.stored_cutoffs(warehouse, table))
            every = sorted({cutoff for series in stored.values() for cutoffs in series.values() for cutoff in cutoffs})
            if unknown := sorted(set(dropped) - set(every)):
                known = ", ".join(map(show_time, every[-10:])) or "none"
                raise UserError(f"No result has the cutoff {show_time(unknown[0])}. The newest cutoffs are: {known}.")
            pruned = upkeep.for_each(
                warehouse, tables, lambda t: upkeep.prune(warehouse, t, stored, keep, dropped, latest)
            )
            _forget_pruned(run, dropped)
        for cutoff in (cutoff for cutoff in every if cutoff > latest and cutoff not in dropped):
            summary.append(
                f"Warning: {show_time(cutoff)} is far past the posts, so --keep ignores it. --drop-cutoff removes it."
            )
    with console.step("Merging small files"):
        merged = upkeep.for_each(
            warehouse, [t for t in tables if t is not RUNS], lambda t: upkeep.compact(warehouse, t)
        )
        if RUNS in tables:  # apart, since the others' commits may add this run's row to it
            merged[RUNS] = upkeep.compact(warehouse, RUNS)
    with console.step("Deleting unused files"):
        upkeep.vacuum(warehouse, tables, retain_days)
    changed = [[t.name, str(pruned[t]), str(merged[t])] for t in tables if pruned[t] or (merged[t] and t is not RUNS)]
    summary.append(
        [["table", "cutoffs pruned", "files fewer"], *changed] if changed else "There was nothing to prune or merge."
    )
    return [*summary, f"Files that have been out of use for {retain_days:,} days are deleted (--retain-days)."]


def _forget_pruned(run: Run, dropped: Collection[datetime]) -> None:
    """Delete the records of the builds that have no rows left."""
    warehouse, freshness = run.warehouse, Freshness(run)
    for stage in all_stages(warehouse.note_names()):
        cutoffs = builds.recorded_cutoffs(warehouse, stage)
        left = {as_of for as_of, _ in freshness.rows_by_run(stage)} if cutoffs else set()
        for as_of in (cutoff for cutoff in cutoffs if cutoff not in left):
            had_rows = any(
                stage.outputs[0].name in b.commits or not b.run_id for b in builds.load(warehouse, stage, as_of)
            )
            if had_rows or as_of in dropped or as_of < min(left, default=as_of):
                builds.save(warehouse, stage, as_of, [])


def erase_buried(run: Run) -> dict[Table, int]:
    """Delete all that is stored of the people who have tombstones, and return the rows that each table lost."""
    warehouse, console = run.warehouse, run.console
    tables = erasure.tables_naming_people(warehouse)
    with console.step("Deleting their rows"):
        _forget_printed_tables(run)
        deleted = erasure.delete_rows(warehouse, tables)
    with console.step("Deleting the files that held them"):
        erasure.delete_files(warehouse, tables)
    return deleted


def erase(run: Run, named: Sequence[str]) -> Summary:
    with run.console.step("Finding them"):
        erasure.add_tombstones(run.warehouse, named)
    rows = [[table.name, f"{count:,}"] for table, count in erase_buried(run).items() if count]
    return [
        *([[["table", "rows deleted"], *rows]] if rows else []),
        f"Erased {', '.join(named)}, for this and every later ingest.",
        "Your archive files, earlier reports and exports are not changed. Run the jobs again to renew totals.",
    ]


def _forget_printed_tables(run: Run) -> None:
    """The tables in stored summaries name hashtags, which may be an erased person's alone."""
    for stage in all_stages(run.warehouse.note_names()):
        for as_of in builds.recorded_cutoffs(run.warehouse, stage) if not stage.study else ():
            recorded = builds.load(run.warehouse, stage, as_of)
            for build in recorded:
                build.summary = [item for item in build.summary if isinstance(item, str)]
            builds.save(run.warehouse, stage, as_of, recorded)
