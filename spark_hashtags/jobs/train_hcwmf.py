"""`train_hcwmf`, the main job: from an archive or stored posts to forecasts."""

from spark_hashtags.forecast.settings import HAZARD, HCWMF, ForecasterSettings
from spark_hashtags.forecast.stage import STAGE, ingest_and_forecast
from spark_hashtags.ingest.load.plan import find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest_workload
from spark_hashtags.jobs.job import Job, command_line
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import StageResult
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings

_QUERIES = {
    HAZARD: "SELECT hashtag, user_id, round(probability, 2) AS probability FROM forecast_users WHERE run_id = '{}' "
    "ORDER BY 3 DESC, 1, 2 LIMIT 10",
    HCWMF: "SELECT hashtag, user_id, round(sum(probability), 2) AS expected_bins FROM forecasts WHERE run_id = '{}' "
    "GROUP BY hashtag, user_id ORDER BY 3 DESC, 1, 2 LIMIT 10",
}


def run(options: Options, console: Console) -> StageResult:
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    with writing("train_hcwmf", options, console, ingest_workload(options, listing)) as work:
        return ingest_and_forecast(work, listing)


def show(result: StageResult, options: Options, console: Console) -> None:
    console.show(result.describe())
    model = HAZARD if HAZARD in options[ForecasterSettings].model else HCWMF
    console.say(f"Who will post? Try:\n\n  {command_line('sql', options, _QUERIES[model].format(result.run_id))}")


JOB = Job(STAGE.help, (WarehouseSettings, CutoffSettings, *STAGE.settings, IngestSettings), run, show)
