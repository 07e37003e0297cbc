"""The job `suggest`: hashtags for a text, for a file of drafts, or for the archive's posts that have none."""

import sys
from typing import ClassVar

from pydantic import Field

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.errors import UserError
from spark_hashtags.ingest import summary
from spark_hashtags.ingest.drafts import read_drafts, typed_draft
from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.settings import ReadSettings
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.run import reading
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, Settings, WarehouseSettings
from spark_hashtags.suggest.drafts import as_csv, current_suggester, is_our_csv, suggestions
from spark_hashtags.suggest.settings import SuggestSettings
from spark_hashtags.suggest.stage import LABELS, MODEL

_QUERY = (
    "SELECT text, hashtag, probability FROM suggestions JOIN posts USING (post_id) WHERE run_id = '{}' "
    "ORDER BY 3 DESC LIMIT 10"
)


class DraftSettings(Settings):
    section: ClassVar[str] = "suggest"

    # Excluded, so that the record of a run names nobody.
    user: str | None = Field(
        None, exclude=True, description="id or handle of the author of TEXT, or of drafts that name none"
    )
    drafts: tuple[str, ...] = Field((), exclude=True, description="files of texts, in any format that ingest reads")
    untagged: bool = Field(False, description="suggest for every stored post that has no hashtag, into a table")
    out: str | None = Field(None, exclude=True, description="CSV file to write (default: print)")


def main(options: Options, console: Console) -> None:
    wanted = options[DraftSettings]
    if sum(map(bool, (options.argument.strip(), wanted.drafts, wanted.untagged))) != 1:
        raise UserError('Give one of a text in quotes, --drafts FILE and --untagged, as in: suggest "Polls open at 7".')
    if not wanted.untagged:
        _answer(options, console)
    elif wanted.out or wanted.user:
        raise UserError("--untagged writes the table suggestions for every author, so it takes no --out or --user.")
    else:
        with writing("suggest", options, console) as run:
            build = Runner(run, [LABELS]).ensure(LABELS)
        console.show(build.summary)
        console.say(f"Try: {command_line('sql', options, _QUERY.format(build.run_id))}")


def _answer(options: Options, console: Console) -> None:
    wanted, files = options[DraftSettings], list_files(options[DraftSettings].drafts)
    out = OutputFile(wanted.out, "a file of suggestions", is_our_csv) if wanted.out else None
    # The work is the driver's however large the archive, so its size is no reason to start Spark.
    with reading("suggest", options, console, workload_of(options[WarehouseSettings])._replace(posts=0)) as run:
        runner = Runner(run, [MODEL])
        if wanted.drafts:
            drafts, accounts = read_drafts(files, options[ReadSettings].read_options, wanted.user, runner.as_of)
            for line in summary.warnings(accounts):
                console.progress(f"Warning: {line}")
        else:
            drafts = [typed_draft(options.argument, wanted.user, runner.as_of)]
        suggester = current_suggester(runner)
        if not suggester.is_trained:
            console.progress(
                "Warning: too few posts have hashtags to learn from. Trust the order, and not the chances."
            )
        with console.step("Suggesting"):
            found = list(suggestions(run, suggester, drafts, runner.as_of, options[SuggestSettings].n))
    if out:
        out.write(as_csv(found).encode())
        console.say(f"The suggestions for {len(drafts):,} draft{'s' * (len(drafts) > 1)} are in {out.name}.")
    elif wanted.drafts:
        sys.stdout.write(as_csv(found))
    elif not len(found[0]):
        console.say("There is nothing to suggest besides the hashtags that the text has.")
    else:
        rows = ([f"#{row['hashtag']}", f"{row['probability']:.1%}", row["reason"]] for row in found[0].to_pylist())
        console.table(("hashtag", "chance", "why"), rows)


COMMAND = Command(
    "suggest hashtags for a text",
    (WarehouseSettings, CutoffSettings, SuggestSettings, DraftSettings, ReadSettings),
    main,
    argument="[TEXT]",
)
