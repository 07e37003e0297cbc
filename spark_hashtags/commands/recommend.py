"""The job `recommend`: the hashtags that each user is most likely to post next."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.sources import sources
from spark_hashtags.errors import UserError
from spark_hashtags.recommend import stage
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.ranker.learning import Learned
from spark_hashtags.recommend.ranker.results import lists_and_audiences, places_of
from spark_hashtags.recommend.ranker.training import Training
from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.settings import ModelSettings, RecommendSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tuning import Choices, tune
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, WarehouseSettings, show_time
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import key_predicate
from spark_hashtags.warehouse.tables.ingest import POSTS
from spark_hashtags.warehouse.tables.recommend import (
    AUDIENCES,
    MTLT_PARAMETERS,
    NEIGHBOURS,
    RANKER_MODELS,
    RECOMMENDATIONS,
    RECOMMENDER_FITS,
)

RANKER = "ranker"


def recommend(run: Run, as_of: datetime) -> None:
    """Build what the models need, tune and fit them, store their lists and print a summary."""
    wanted, settings, console = run.options[RecommendSettings], run.options[ModelSettings], run.console
    models, run.as_of = [MODELS[name] for name in wanted.model], as_of
    past = Snapshot(sources(run, as_of), as_of, settings, wanted.model)
    if RANKER not in wanted.model and (wanted.audience or not wanted.refit):
        raise UserError("--audience and --no-refit are for the ranker. Add ranker to --model, or leave them out.")
    stored = None if wanted.refit else _stored_ranker(run, as_of)
    with console.step("Gathering who has posted which hashtag"):
        stage.require_data(past, models)
        named = places_of(past, wanted.audience)
        if RANKER in wanted.model:
            Training.of(past, stored)
    if any(model.patterns for model in models) or (RANKER in wanted.model and Training.of(past).plan.window):
        past.sources.hashtag_patterns(as_of)  # builds the dimensions, under their own steps
    with console.step("Tuning and fitting the models"):
        choices = tune(past.sources, as_of, settings, models, console.detail)
        results = _results(run, past, models, choices, named)
    with console.step("Writing the lists"):
        run.warehouse.together(*(partial(_store, run, as_of, table, rows) for table, rows in results.items()))
    _summarise(run, past, models, choices)
    past.release()


def _stored_ranker(run: Run, as_of: datetime) -> Learned:
    earlier = run.warehouse.read(RANKER_MODELS).where(F.col("as_of") <= F.lit(as_of))
    rows = earlier.orderBy(F.desc("as_of")).drop("as_of", "run_id").head(1)
    if not rows:
        raise UserError(f"No ranker is stored for {show_time(as_of)} or earlier. Leave out --no-refit to train one.")
    run.uses(RANKER_MODELS)
    return Learned(**rows[0].asDict())


def _ranker_results(run: Run, past: Snapshot, named: list[int]) -> dict[Table, DataFrame]:
    """Without a model it gives no lists, and the other two tables are emptied of this cutoff's rows."""
    wanted, learned = run.options[RecommendSettings], Training.of(past).model()
    results = {AUDIENCES: run.warehouse.empty(AUDIENCES)}
    if wanted.refit:
        rows = [asdict(learned) | {"importance": list(learned.importance.items())}] if learned else []
        results[RANKER_MODELS] = run.warehouse.rows(RANKER_MODELS, rows)
    run.console.detail("scoring the users")
    if scored := lists_and_audiences(past, wanted.n, named):
        results[RECOMMENDATIONS], results[AUDIENCES] = scored
    return results


def _results(
    run: Run, past: Snapshot, models: Sequence[Model], choices: dict[str, Choices], named: list[int]
) -> dict[Table, DataFrame]:
    results: dict[Table, DataFrame] = {}
    lists = []
    for model in models:
        run.console.detail(f"fitting {model.name}")
        if model.name == RANKER:
            results = _ranker_results(run, past, named)
        if RECOMMENDATIONS in results:
            lists.append(results.pop(RECOMMENDATIONS))
        else:
            lists.append(stage.recommendations(past, model, choices[model.name], run.options[RecommendSettings].n))
    fits = [
        {"model": name, "scope": scope, "setting": _as_text(choice.variant), "tuning_ndcg": choice.ndcg}
        for name, by_scope in choices.items()
        for scope, choice in by_scope.items()
    ]
    results |= {RECOMMENDATIONS: stage.union(lists), RECOMMENDER_FITS: run.warehouse.rows(RECOMMENDER_FITS, fits)}
    if searched := [stage.neighbour_rows(past, model) for model in models if model.neighbours]:
        results[NEIGHBOURS] = stage.union(searched)
    if any(model.uses_mtlt for model in models):
        results[MTLT_PARAMETERS] = stage.mtlt_parameters(past)
    return results


def _as_text(variant: dict[str, object]) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, value in variant.items()]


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
        return "; ".join(f"{scope}: {', '.join(map(' '.join, _as_text(variant)))}" for scope, variant in found)

    console.table(("model", "users on the fallback", "tuned"), [(n, f"{fallen.get(n, 0):,}", tuned(n)) for n in names])
    if RANKER in names and (learned := Training.of(past).model()):
        console.say(
            f"The ranker learned from {learned.examples:,} examples at {learned.cutoffs} earlier times. "
            "The table audiences has each leading hashtag's likeliest adopters."
        )
    for (kind, space), recall in past.recall.items():
        console.say(f"The {kind} neighbours by {space} are approximate, with a measured recall of {recall:.3f}.")
    for note in past.notes:
        console.warn(note)


def main(options: Options, console: Console) -> None:
    with writing("recommend", options, console) as run:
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
