"""The job `recommend`: the hashtags that each user is most likely to post next."""

from spark_hashtags.cli.command import Command, command_line
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.recommend.registry import spark_only
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.stage import STAGE
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings


def main(options: Options, console: Console) -> None:
    models = options[RecommendSettings].model
    with writing("recommend", options, console, workload_of(options[WarehouseSettings], 0, spark_only(models))) as run:
        console.show(Runner(run, [STAGE]).ensure(STAGE).summary)
    query = (
        "SELECT user_id, rank, hashtag, reason FROM latest_recommendations "
        f"WHERE model = '{models[0]}' AND scope = 'new' ORDER BY user_id, rank LIMIT 10"
    )
    console.say(f"Try: {command_line('sql', options, query)}")


COMMAND = Command(
    "list the hashtags that each user is most likely to post next",
    (WarehouseSettings, CutoffSettings, RecommendSettings, ModelSettings),
    main,
)
