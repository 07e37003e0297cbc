"""`status`: each stage's cutoffs, and whether its results there are current."""

from dataclasses import dataclass

from spark_hashtags.errors import UserError
from spark_hashtags.jobs.job import Job
from spark_hashtags.pipeline.run import reading
from spark_hashtags.pipeline.status import Status, statuses
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, WarehouseSettings, show_time
from spark_hashtags.warehouse.origin import Origin, lags_parent
from spark_hashtags.warehouse.transaction import is_unfinished


@dataclass(frozen=True)
class WarehouseStatus:
    results: list[Status]
    origin: Origin | None  # if it is a subset
    lags_parent: bool
    unfinished_ingest: bool


def run(options: Options, console: Console) -> WarehouseStatus:
    with reading("status", options, console, brief=True) as work:
        warehouse = work.warehouse
        if not warehouse.tables():
            raise UserError(f"{warehouse.uri} has no tables. Check --warehouse, or run `ingest` or `demo` first.")
        return WarehouseStatus(
            list(statuses(work)), Origin.of(warehouse), lags_parent(warehouse), is_unfinished(warehouse)
        )


def show(status: WarehouseStatus, _: Options, console: Console) -> None:
    if rows := [(one.stage.name, show_time(one.as_of), one.state, one.run_id, one.reason) for one in status.results]:
        console.table(("stage", "cutoff", "state", "run_id", "why"), rows)
    else:
        console.say("No stage has stored results yet.")
    if origin := status.origin:
        state = "The next job looks for the parent's changes" if status.lags_parent else "It is up to date"
        console.say(f"This is the subset of {origin.parent} where {origin.where}. {state}.")
    if status.unfinished_ingest:
        console.warn("an ingest is running, or was killed. If it was killed, the next job undoes it.")


JOB = Job("show each stage's cutoffs, and whether they are current", (WarehouseSettings,), run, show)
