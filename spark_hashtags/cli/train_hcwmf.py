"""`train_hcwmf`, the main job: from an archive or stored posts to forecasts."""

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import HAZARD, HCWMF, ForecasterSettings, ForecastSettings
from spark_hashtags.forecast.stage import ingest_and_forecast
from spark_hashtags.ingest.load.plan import Listing, find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest_workload
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.run import Run
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings

_QUERIES = {
    HAZARD: "SELECT hashtag, user_id, round(probability, 2) AS probability FROM forecast_users WHERE run_id = '{}' "
    "ORDER BY 3 DESC, 1, 2 LIMIT 10",
    HCWMF: "SELECT hashtag, user_id, round(sum(probability), 2) AS expected_bins FROM forecasts WHERE run_id = '{}' "
    "GROUP BY hashtag, user_id ORDER BY 3 DESC, 1, 2 LIMIT 10",
}


def main(options: Options, console: Console) -> None:
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    with writing("train_hcwmf", options, console, ingest_workload(options, listing)) as run:
        train(run, listing)


def train(run: Run, listing: Listing) -> None:
    build = ingest_and_forecast(run, listing)
    run.console.show(build.summary)
    model = HAZARD if HAZARD in run.options[ForecasterSettings].model else HCWMF
    hint = command_line("sql", run.options, _QUERIES[model].format(build.run_id))
    run.console.say(f"Who will post? Try:\n\n  {hint}")


COMMAND = Command(
    "forecast who will post a hashtag, and when",
    (WarehouseSettings, CutoffSettings, ForecastSettings, ForecasterSettings, HcwmfSettings, IngestSettings),
    main,
)
