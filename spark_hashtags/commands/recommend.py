"""The job `recommend`: the hashtags that each user is most likely to post next."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.sources import sources
from spark_hashtags.commands.workload import workload_of
from spark_hashtags.recommend import stage
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.registry import MODELS, spark_only
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tuning import Choices, tune
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, WarehouseSettings, show_time
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import key_predicate
from spark_hashtags.warehouse.tables.ingest import POSTS
from spark_hashtags.warehouse.tables.recommend import (
    RECOMMENDATIONS,
)


def recommend(run: Run, as_of: datetime) -> None:
    """Build what the models need, tune and fit them, store their lists and print a summary."""
    wanted, settings, console = run.options[RecommendSettings], run.options[ModelSettings], run.console
    models, run.as_of = [MODELS[name] for name in wanted.model], as_of
    past = Snapshot(sources(run, as_of), as_of, settings, wanted.model)
    with console.step("Gathering who has posted which hashtag"):
        stage.require_data(past, models)
    for model in models:
        model.prepare(past, wanted.request)
    with console.step("Tuning and fitting the models"):
        choices = tune(past.sources, as_of, settings, models, console.detail)
        results = stage.result_rows(past, models, choices, wanted.request, console.detail)
    with console.step("Writing the lists"):
        run.warehouse.together(*(partial(_store, run, as_of, table, rows) for table, rows in results.items()))
    _summarise(run, past, models, choices)


def _store(run: Run, as_of: datetime, table: Table, rows: DataFrame) -> None:
    models = {"model": run.options[RecommendSettings].model} if "model" in table.column_names else {}
    run.warehouse.replace(table, run.stamp(rows), as_of=as_of, **models)


def _summarise(run: Run, past: Snapshot, models: Sequence[Model], choices: dict[str, Choices]) -> None:
    console, names = run.console, [model.name for model in models]
    stored = run.warehouse.read(RECOMMENDATIONS).where(key_predicate({"model": names, "as_of": past.as_of}))
    leaders = stored.where("rank = 1 AND scope = 'any'").groupBy("model").agg(F.count_if("fallback"))
    fallen = {row[0]: row[1] for row in leaders.collect()}
    sizes = f"{past.user_count:,} users, from {len(past.vocabulary):,} hashtags"
    console.say(f"Lists for {sizes}, as of {show_time(past.as_of)} UTC:")

    def tuned(name: str) -> str:
        found = [(scope, choice.variant) for scope, choice in choices[name].items() if choice.ndcg is not None]
        return "; ".join(f"{scope}: {', '.join(map(' '.join, stage.as_text(variant)))}" for scope, variant in found)

    console.table(("model", "users on the fallback", "tuned"), [(n, f"{fallen.get(n, 0):,}", tuned(n)) for n in names])
    for line in (line for model in models for line in model.summary(past)):
        console.say(line)
    for (kind, space), recall in past.recall.items():
        console.say(f"The {kind} neighbours by {space} are approximate, with a measured recall of {recall:.3f}.")
    for note in past.notes:
        console.warn(note)


def main(options: Options, console: Console) -> None:
    workload = workload_of(options[WarehouseSettings], spark_models=spark_only(options[RecommendSettings].model))
    with writing("recommend", options, console, workload) as run:
        recommend(run, run.cutoff(run.warehouse.read(POSTS)))
    query = (
        "SELECT user_id, rank, hashtag, reason FROM latest_recommendations "
        f"WHERE model = '{options[RecommendSettings].model[0]}' AND scope = 'new' ORDER BY user_id, rank LIMIT 10"
    )
    console.say(f'Try: spark-hashtags sql --warehouse {shlex.quote(options[WarehouseSettings].warehouse)} "{query}"')


COMMAND = Command(
    "list the hashtags that each user is most likely to post next",
    (WarehouseSettings, CutoffSettings, RecommendSettings, ModelSettings),
    main,
)
