"""The job `outlook`: which hashtags will be big in the coming weeks."""

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.jobs.writing import writing
from spark_hashtags.outlook.settings import OutlookSettings
from spark_hashtags.outlook.stage import STAGE
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings

_QUERY = (
    "SELECT hashtag, weeks_ahead, median_users, round(rise_probability, 2) AS rise, reason FROM outlook "
    "WHERE run_id = '{}' ORDER BY rise_probability DESC, hashtag LIMIT 20"
)


def main(options: Options, console: Console) -> None:
    with writing("outlook", options, console) as run:
        build = Runner(run, [STAGE]).ensure(STAGE)
    console.show(build.summary)
    console.say(
        f"What will rise in the later weeks? Try:\n\n  {command_line('sql', options, _QUERY.format(build.run_id))}"
    )


COMMAND = Command(
    "forecast which hashtags will be big in the coming weeks",
    (WarehouseSettings, CutoffSettings, OutlookSettings),
    main,
)
