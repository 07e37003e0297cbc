"""The stage `recommend`: the hashtags that each user is most likely to post next."""

from collections.abc import Sequence

from pyspark.sql import functions as F

from spark_hashtags.data import stage as core
from spark_hashtags.dimensions import stage as dimensions
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.recommend import results as stage
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.sources import sources
from spark_hashtags.recommend.tables import RANKER_MODELS, RECOMMENDATIONS, RECOMMENDER_FITS
from spark_hashtags.recommend.tuning import Choices, tune
from spark_hashtags.runtime.console import Summary
from spark_hashtags.settings import Options, show_time
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 2  # raise it when the same inputs would give other lists


def _build(task: Task) -> Result:
    wanted, settings, console = task.options[RecommendSettings], task.options[ModelSettings], task.run.console
    models = [MODELS[name] for name in wanted.model]
    snapshot = Snapshot(sources(task), task.as_of, settings, wanted.model)
    with console.step("Gathering who has posted which hashtag"):
        stage.require_data(snapshot, models)
        for model in models:
            model.prepare(snapshot, wanted.request)
    with console.step("Tuning and fitting the models"):
        choices = tune(snapshot.sources, task.as_of, settings, models, console.detail)
        rows = stage.result_rows(snapshot, models, choices, wanted.request, console.detail)
    return Result(rows, lambda: _summary(task, snapshot, models, choices), {"model": wanted.model})


def _summary(task: Task, snapshot: Snapshot, models: Sequence[Model], choices: dict[str, Choices]) -> Summary:
    leaders = task.stored(RECOMMENDATIONS).where("rank = 1 AND scope = 'any'").groupBy("model")
    on_fallback = {row[0]: row[1] for row in leaders.agg(F.count_if("fallback")).collect()}

    def tuned(name: str) -> str:
        found = [(scope, choice.variant) for scope, choice in choices[name].items() if choice.ndcg is not None]
        return "; ".join(f"{scope}: {', '.join(map(' '.join, stage.as_text(variant)))}" for scope, variant in found)

    sizes = f"{snapshot.user_count:,} users, from {len(snapshot.vocabulary):,} hashtags"
    rows = [[model.name, f"{on_fallback.get(model.name, 0):,}", tuned(model.name)] for model in models]
    return [
        f"Lists for {sizes}, as of {show_time(task.as_of)} UTC:",
        [["model", "users on the fallback", "tuned"], *rows],
        *(line for model in models for line in model.summary(snapshot)),
        *(
            f"The {kind} neighbours by {space} are approximate, with a measured recall of {recall:.3f}."
            for (kind, space), recall in snapshot.recall.items()
        ),
        *(f"Warning: {note}" for note in snapshot.notes),
    ]


def _earlier(options: Options) -> tuple[Stage, ...]:
    needs_dimensions = any(MODELS[name].needs_dimensions for name in options[RecommendSettings].model)
    return (dimensions.STAGE, core.STAGE) if needs_dimensions else (core.STAGE,)


def _method(task: Task) -> object:
    """With --no-refit the lists also depend on which stored model is used."""
    if task.options[RecommendSettings].refit:
        return METHOD
    stored = task.run.warehouse.read(RANKER_MODELS).where(F.col("as_of") <= F.lit(task.as_of))
    return METHOD, stored.agg(F.max_by("run_id", "as_of")).collect()[0][0]


STAGE = Stage(
    "recommend",
    inputs=(POSTS, FOLLOWS, USERS),
    settings=(RecommendSettings, ModelSettings),
    outputs=(RECOMMENDATIONS, RECOMMENDER_FITS, *dict.fromkeys(t for model in MODELS.values() for t in model.tables)),
    build=_build,
    method=_method,
    earlier=_earlier,
)
