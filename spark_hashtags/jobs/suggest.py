"""The job `suggest`: hashtags for a text, for a file of drafts, or for the archive's posts that have none."""

import sys
from typing import ClassVar

import pandas as pd
from pydantic import Field

from spark_hashtags.errors import UserError
from spark_hashtags.ingest import summary
from spark_hashtags.ingest.drafts import NOBODY, read_drafts, typed_draft
from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.load.accounting import counted
from spark_hashtags.ingest.settings import ReadSettings
from spark_hashtags.jobs.job import Job, next_command
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.run import locked, reading
from spark_hashtags.pipeline.runner import Runner, StageResult
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, Settings, WarehouseSettings
from spark_hashtags.suggest.model import Suggester
from spark_hashtags.suggest.output import as_csv, is_our_csv
from spark_hashtags.suggest.settings import SuggestSettings
from spark_hashtags.suggest.stage import LABELS, MODEL
from spark_hashtags.warehouse.reader import Reader


class DraftSettings(Settings):
    section: ClassVar[str] = "suggest"

    # Excluded, so that the record of a run names nobody.
    user: str | None = Field(
        None, exclude=True, description="id or handle of the author of TEXT, or of drafts that name none"
    )
    drafts: tuple[str, ...] = Field((), exclude=True, description="files of texts, in any format that ingest reads")
    untagged: bool = Field(False, description="suggest for every stored post that has no hashtag, into a table")
    out: str | None = Field(None, exclude=True, description="CSV file to write (default: print)")


def run(options: Options, console: Console) -> pd.DataFrame | StageResult:
    """The suggestions for a text or for drafts, or else the stage's result."""
    wanted = options[DraftSettings]
    if sum(map(bool, (options.argument.strip(), wanted.drafts, wanted.untagged))) != 1:
        raise UserError('Give one of a text in quotes, --drafts FILE and --untagged, as in: suggest "Polls open at 7".')
    if not wanted.untagged:
        return _answer(options, console)
    if wanted.out or wanted.user:
        raise UserError("--untagged writes the table suggestions for every author, so it takes no --out or --user.")
    with writing("suggest", options, console) as work:
        return Runner(work, [LABELS]).result(LABELS)


def _answer(options: Options, console: Console) -> pd.DataFrame:
    wanted, files = options[DraftSettings], list_files(options[DraftSettings].drafts)
    out = OutputFile(wanted.out, "a file of suggestions", is_our_csv) if wanted.out else None
    # The work is the driver's however large the archive, so its size is no reason to start Spark.
    with reading("suggest", options, console, workload_of(options[WarehouseSettings])._replace(posts=0)) as work:
        runner = Runner(work, [MODEL])
        if wanted.drafts:
            drafts, accounts = read_drafts(files, options[ReadSettings].read_options, wanted.user, runner.as_of)
            for line in summary.warnings(accounts):
                console.progress(f"Warning: {line}")
        else:
            drafts = [typed_draft(options.argument, wanted.user, runner.as_of)]
        suggester = _current_suggester(runner)
    if suggester.notes:
        console.progress("Warning: too few posts have hashtags to learn from. Trust the order, and not the chances.")
    if unknown := sorted({one.user_id for one in drafts if not suggester.author(one.user_id)} - {NOBODY}):
        others = f" or {len(unknown) - 1:,} others" if unknown[1:] else ""
        console.progress(f"Warning: the archive has no user {unknown[0]}{others}, so only the text counts.")
    with console.step("Suggesting"):
        rows = suggester.suggest_posts(drafts, options[SuggestSettings].n)
    if out:
        out.write(as_csv(rows).encode())
        console.say(f"The suggestions for {counted(len(drafts), 'draft')} are in {out.name}.")
    return rows


def _current_suggester(runner: Runner) -> Suggester:
    """It takes the warehouse's lock only if the model has to be built."""
    work = runner.run
    if not runner.freshness.is_stored(MODEL, runner.as_of, work.options):
        with locked(work):
            runner.ensure(MODEL)
    with work.console.step("Loading the model"):
        return Suggester.stored(Reader.through(work.warehouse), runner.as_of)


def show(result: pd.DataFrame | StageResult, options: Options, console: Console) -> None:
    wanted = options[DraftSettings]
    if isinstance(result, StageResult):
        console.say("The table suggestions has hashtags for each post that had none.")
        console.say(next_command(LABELS, result.run_id, options))
    elif wanted.out:
        return
    elif wanted.drafts:
        sys.stdout.write(as_csv(result))
    elif result.empty:
        console.say("There is nothing to suggest besides the hashtags that the text has.")
    else:
        rows = ([f"#{row.hashtag}", f"{row.probability:.1%}", row.reason] for row in result.itertuples())
        console.table(("hashtag", "chance", "why"), rows)


JOB = Job(
    "suggest hashtags for a text",
    (WarehouseSettings, CutoffSettings, SuggestSettings, DraftSettings, ReadSettings),
    run,
    show,
    argument="[TEXT]",
)
