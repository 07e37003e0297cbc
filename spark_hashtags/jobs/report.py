"""The job `report`: one HTML file that shows whatever the warehouse holds."""

from contextlib import ExitStack

from spark_hashtags.errors import UserError
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.subsets import follow_parent
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.run import Run, locked, reading
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.writing import destination, write_report
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings, show_time
from spark_hashtags.trends import stage as trends
from spark_hashtags.warehouse.origin import lags_parent


def report_alone(run: Run, out: OutputFile) -> None:
    """The job `report`. It renews the trends if they need it and it may write; otherwise it reads what is there."""
    with ExitStack() as stack:
        runner = Runner(run, [trends.STAGE])
        if lags_parent(run.warehouse) or not runner.freshness.is_stored(trends.STAGE, runner.as_of, run.options):
            try:
                stack.enter_context(locked(run))
            except UserError as error:
                run.console.warn(
                    f"the trends at {show_time(runner.as_of)} are missing or stale, and are left so. {error}"
                )
            else:
                if follow_parent(run):
                    runner = Runner(run, [trends.STAGE])
                runner.ensure(trends.STAGE)
        write_report(run, runner.as_of, out, {})


def run(options: Options, console: Console) -> str:
    """Returns where the report is."""
    out = destination(options[ReportSettings])
    with reading("report", options, console) as work:
        report_alone(work, out)
    return out.name


JOB = Job("show the results in one HTML file", (WarehouseSettings, CutoffSettings, ReportSettings), run)
