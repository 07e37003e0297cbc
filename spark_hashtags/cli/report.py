"""The job `report`: one HTML file that shows whatever the warehouse holds."""

from spark_hashtags.cli.command import Command
from spark_hashtags.jobs.report import report_alone
from spark_hashtags.pipeline.run import reading
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.writing import destination
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def main(options: Options, console: Console) -> None:
    out = destination(options[ReportSettings])
    with reading("report", options, console) as run:
        report_alone(run, out)


COMMAND = Command("show the results in one HTML file", (WarehouseSettings, CutoffSettings, ReportSettings), main)
