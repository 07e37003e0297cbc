"""`status`: each stage's cutoffs, and whether its results there are current."""

from spark_hashtags.cli.command import Command
from spark_hashtags.errors import UserError
from spark_hashtags.pipeline.run import reading
from spark_hashtags.pipeline.status import statuses
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, WarehouseSettings, show_time
from spark_hashtags.warehouse.origin import Origin, lags_parent
from spark_hashtags.warehouse.transaction import is_unfinished


def main(options: Options, console: Console) -> None:
    with reading("status", options, console, brief=True) as run:
        if not run.warehouse.tables():
            raise UserError(f"{run.warehouse.uri} has no tables. Check --warehouse, or run `ingest` or `demo` first.")
        rows = [(one.stage.name, show_time(one.as_of), one.state, one.run_id, one.reason) for one in statuses(run)]
        if rows:
            console.table(("stage", "cutoff", "state", "run_id", "why"), rows)
        else:
            console.say("No stage has stored results yet.")
        if origin := Origin.of(run.warehouse):
            state = "The next job looks for the parent's changes" if lags_parent(run.warehouse) else "It is up to date"
            console.say(f"This is the subset of {origin.parent} where {origin.where}. {state}.")
        if is_unfinished(run.warehouse):
            console.warn("an ingest is running, or was killed. If it was killed, the next job undoes it.")


COMMAND = Command("show each stage's cutoffs, and whether they are current", (WarehouseSettings,), main)
