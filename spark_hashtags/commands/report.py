"""The job `report`: one HTML file that shows whatever the warehouse holds."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile

from spark_hashtags.commands import dimensions, trends
from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.errors import UserError
from spark_hashtags.insight.report import gather
from spark_hashtags.insight.report.page import is_report, render
from spark_hashtags.insight.report.stored import Stored
from spark_hashtags.insight.settings import ReportSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, WarehouseSettings
from spark_hashtags.warehouse.tables.dimensions import USER_WEEKS
from spark_hashtags.warehouse.tables.ingest import POSTS


def destination(settings: ReportSettings) -> Path:
    """The file to write. It needs no Spark, so a job can call it first and fail at once."""
    if "://" in settings.out:
        raise UserError(f"The report is written on the driver's machine, so --out cannot be the URI {settings.out}.")
    path = Path(settings.out).expanduser()
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Give --out a file's name, such as {path / 'report.html'}.")
        if path.is_file() and path.stat().st_size and not is_report(path):
            raise UserError(f"{path} exists and is not a report. Remove it, or choose another --out.")
        TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise _unwritable(path, error) from None
    return path


def _unwritable(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot write {path}: {error.strerror}. Choose another --out.")


def report(run: Run, as_of: datetime, path: Path, skipped: Mapping[str, str]) -> None:
    """`skipped` says, for a command whose results are missing, why they could not be made."""
    trends.ensure(run, as_of)
    with run.console.step("Gathering the report"):
        stored = Stored(run.warehouse, as_of)
        content = gather(stored, run.options[ReportSettings].hashtag, run.console.detail)
    profiled = stored.cutoff(USER_WEEKS)
    content["profile_notes"] = dimensions.recorded_summary(run, profiled) if profiled else []
    content["group_by"] = trends.recorded_settings(run, as_of).group_by
    content["skipped"] = dict(skipped)
    page = render(content).encode()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page)
    except OSError as error:
        raise _unwritable(path, error) from None
    run.console.say(f"The report is in {path} ({len(page) / 1e6:.1f} MB). Open it in a browser; it needs no network.")
    if missing := [job for job, cutoff in content["cutoffs"].items() if cutoff is None]:
        run.console.say(f"It has no results of {', '.join(missing)}, and says so.")


def main(options: Options, console: Console) -> None:
    path = destination(options[ReportSettings])
    with writing("report", options, console) as run:
        report(run, run.cutoff(run.warehouse.read(POSTS)), path, {})


COMMAND = Command("show the results in one HTML file", (WarehouseSettings, CutoffSettings, ReportSettings), main)
