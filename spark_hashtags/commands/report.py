"""The job `report`: one HTML file that shows whatever the warehouse holds."""

from spark_hashtags.commands.job import Command
from spark_hashtags.insight.settings import ReportSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings
from spark_hashtags.stages.report import destination, report_alone
from spark_hashtags.stages.run import reading


def main(options: Options, console: Console) -> None:
    out = destination(options[ReportSettings])
    with reading("report", options, console) as run:
        report_alone(run, out)


COMMAND = Command("show the results in one HTML file", (WarehouseSettings, CutoffSettings, ReportSettings), main)
