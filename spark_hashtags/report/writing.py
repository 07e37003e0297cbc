"""The report: one HTML file that shows whatever the warehouse holds."""

from collections.abc import Mapping
from datetime import datetime

from spark_hashtags.common.digest import digest
from spark_hashtags.dimensions import stage as dimensions
from spark_hashtags.networks import stage as networks
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.outlook import stage as outlook
from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.pipeline.status import stale_builds
from spark_hashtags.report.content import gather
from spark_hashtags.report.hashtags import unknown_hashtags
from spark_hashtags.report.page import is_report, render
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.stored import Stored
from spark_hashtags.runtime.stores import without_credentials
from spark_hashtags.settings import WarehouseSettings, show_time
from spark_hashtags.trends import stage as trends
from spark_hashtags.trends.settings import TrendSettings
from spark_hashtags.trends.spread import uses_found_communities
from spark_hashtags.version import __version__
from spark_hashtags.warehouse.origin import Origin
from spark_hashtags.warehouse.tables.ingest import USERS
from spark_hashtags.warehouse.tables.runs import RUNS

_LAYOUT = 4  # raise it when the same tables would give another page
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
    networked = builds.newest_cutoff(warehouse, networks.STAGE, as_of)
    with run.console.step("Gathering the report"):
        stored = Stored(warehouse, as_of)
        for warning in unknown_hashtags(stored, wanted):
            run.console.warn(warning)
        content = gather(stored, wanted, networked, run.console.detail)
    profiled, trended, foreseen = (_shown_build(run, stored, stage.STAGE) for stage in (dimensions, trends, outlook))
    content["profile_notes"] = (
        found.describe() if (found := profiled and profiled.findings_of(dimensions.STAGE)) else []
    )
    content["outlook"]["warnings"] = _warnings(foreseen, outlook.STAGE)
    content["group_by"] = trended and trended.options(trends.STAGE)[TrendSettings].group_by
    content["groups_are_found"] = uses_found_communities(stored.whole(USERS), content["group_by"])
    if networked:
        build = builds.load(warehouse, networks.STAGE, networked)[0]
        settings = build.options(networks.STAGE)[NetworkSettings]
        content["networks"] |= {"within": settings.within_seconds, "weeks": settings.weeks}
        content["networks"]["warnings"] = _warnings(build, networks.STAGE)
    content["subset"] = origin.where if (origin := Origin.of(warehouse)) else None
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
    for stage, cutoff, reason in stale_builds(run, lambda stage: stored.cutoff(stage.outputs[0])):
        run.console.warn(f"it shows stale results of {stage.name} at {show_time(cutoff)}: {reason}.")


def _shown_build(run: Run, stored: Stored, stage: Stage) -> builds.Build | None:
    cutoff = stored.cutoff(stage.outputs[0])
    return next((b for b in builds.load(run.warehouse, stage, cutoff) if not b.refusal), None) if cutoff else None


def _warnings(build: builds.Build | None, stage: Stage) -> list[str]:
    findings = build.findings_of(stage) if build else None
    return [f"Warning: {warning}" for warning in findings.warnings()] if findings else []
