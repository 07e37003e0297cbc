"""The report: one HTML file that shows whatever the warehouse holds."""

from collections.abc import Mapping
from datetime import datetime

from spark_hashtags.common.digest import digest
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.status import stale_builds
from spark_hashtags.report.content import gather
from spark_hashtags.report.hashtags import unknown_hashtags
from spark_hashtags.report.page import is_report, render
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.stored import opened
from spark_hashtags.runtime.stores import without_credentials
from spark_hashtags.settings import WarehouseSettings, show_time
from spark_hashtags.version import __version__
from spark_hashtags.warehouse.tables.runs import RUNS

_LAYOUT = 5  # raise it when the same tables would give another page
_NOTE = "report"  # what the last report showed, and a hash of its file


def destination(settings: ReportSettings) -> OutputFile:
    return OutputFile(settings.out, "a report", is_report)


def write_report(run: Run, as_of: datetime, out: OutputFile, skipped: Mapping[str, str]) -> None:
    """`skipped` says, for a command whose results are missing, why they could not be made."""
    warehouse, wanted = run.warehouse, run.options[ReportSettings].hashtag
    marks = [warehouse.log(table).mark() for table in warehouse.tables() if table is not RUNS]
    location = without_credentials(run.options[WarehouseSettings].warehouse)  # for the commands that the page offers
    shown = digest((__version__, _LAYOUT, as_of.timestamp(), location, out.name, wanted, dict(skipped), marks))
    if warehouse.note(_NOTE) == [shown, digest(out.read())]:
        run.console.say(f"The report in {out.name} is current.")
        return
    with run.console.step("Gathering the report"), opened(warehouse, as_of) as stored:
        for warning in unknown_hashtags(stored, wanted):
            run.console.warn(warning)
        content = gather(stored, warehouse, wanted, run.console.detail)
        stale = list(stale_builds(run, lambda stage: stored.cutoff(stage.outputs[0])))
    content["warehouse"], content["out"] = location, out.name
    content["skipped"] = dict(skipped)
    page = render(content).encode()
    out.write(page)
    warehouse.write_note(_NOTE, [shown, digest(page)])
    run.console.say(
        f"The report is in {out.name} ({len(page) / 1e6:.1f} MB). Open it in a browser; it needs no network."
    )
    if missing := [job for job, cutoff in content["cutoffs"].items() if cutoff is None]:
        run.console.say(f"It has no results of {', '.join(missing)}, and says so.")
    for stage, cutoff, reason in stale:
        run.console.warn(f"it shows stale results of {stage.name} at {show_time(cutoff)}: {reason}.")
