"""The job `pipeline`: from an archive to the report. A stage that the archive is too small for is left out."""

from spark_hashtags.cli import alerts, build_core, dimensions, evaluate, networks, outlook, recommend, train_hcwmf
from spark_hashtags.cli.command import Command
from spark_hashtags.dimensions.stage import lexicons_of
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.ingest.load.plan import find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest_workload
from spark_hashtags.jobs.pipeline import run_pipeline, with_pipeline_defaults
from spark_hashtags.jobs.writing import writing
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.recommend.registry import spark_only
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.writing import destination
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings
from spark_hashtags.trends.settings import TrendSettings

_FLAGS = (WarehouseSettings, CutoffSettings, IngestSettings, TrendSettings, ReportSettings)
_JOBS = (networks, alerts, outlook, train_hcwmf, dimensions, build_core, recommend, evaluate)
_FROM_FILE = tuple(dict.fromkeys(kind for job in _JOBS for kind in job.COMMAND.settings if kind not in _FLAGS))


def main(options: Options, console: Console) -> None:
    options, page = with_pipeline_defaults(options), destination(options[ReportSettings])
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    lexicons_of(options)  # a bad file is refused before an engine starts
    spark_models = spark_only([*options[RecommendSettings].model, *options[EvaluateSettings].model])
    with writing("pipeline", options, console, ingest_workload(options, listing, spark_models)) as run:
        outcome = run_pipeline(run, listing, page)
    console.say()
    console.table(
        ("stage", "seconds", ""),
        ((name, f"{took:.0f}", "left out" * (name in outcome.skipped)) for name, took in outcome.seconds.items()),
    )
    console.say(f"\nDone in {console.elapsed:.0f} s. Open {page.name}.")


COMMAND = Command("run every job, from an archive to the report", _FLAGS, main, file_settings=_FROM_FILE)
