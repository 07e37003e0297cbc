"""The job `dimensions`: weekly profiles of users and hashtags, and their patterns."""

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.dimensions.stage import STAGE, lexicons_of
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings

_QUERY = "SELECT hashtag, week, posts, users, sentiment FROM latest_hashtag_weeks ORDER BY hotness DESC, 1, 2 LIMIT 10"


def main(options: Options, console: Console) -> None:
    lexicons_of(options)  # a bad file is refused before an engine starts
    with writing("dimensions", options, console) as run:
        console.show(Runner(run, [STAGE]).ensure(STAGE).summary)
    console.say(f"Try: {command_line('sql', options, _QUERY)}")


COMMAND = Command(
    "profile each user and hashtag week by week", (WarehouseSettings, CutoffSettings, DimensionSettings), main
)
