"""The stage `recommend`: the hashtags that each user is most likely to post next."""

from pyspark.sql import functions as F

from spark_hashtags.data import stage as core
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.dimensions import stage as dimensions
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.recommend.findings import ModelFit, RankerFit, RecommendFindings
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.recommend.ranker.training import RankerTraining
from spark_hashtags.recommend.registry import MODELS, model_named, own_sources, spark_only
from spark_hashtags.recommend.results import as_text, recommend
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import RANKER_MODELS, RECOMMENDATIONS, RECOMMENDER_FITS
from spark_hashtags.recommend.tuning import Choices
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 3  # raise it when the same inputs would give other lists


def _build(task: Task) -> Result:
    wanted = task.options[RecommendSettings]
    models = list(map(model_named, wanted.model))
    snapshot, choices, rows = recommend(Dataset.of_task(task), models, task.options, wanted.request)
    return Result(rows, lambda: _findings(task, snapshot, choices), {"model": wanted.model})


def _findings(task: Task, snapshot: Snapshot, choices: dict[str, Choices]) -> RecommendFindings:
    leaders = task.stored(RECOMMENDATIONS).where("rank = 1 AND scope = 'any'").groupBy("model")
    on_fallback = {row[0]: row[1] for row in leaders.agg(F.count_if("fallback")).collect()}

    def fit(name: str) -> ModelFit:
        tuned = {scope: dict(as_text(one.variant)) for scope, one in choices[name].items() if one.ndcg is not None}
        return ModelFit(model=name, users_on_fallback=on_fallback.get(name, 0), tuned=tuned)

    learned = RankerTraining.of(snapshot).model() if "ranker" in choices else None
    return RecommendFindings(
        as_of=task.as_of,
        users=snapshot.user_count,
        hashtags=len(snapshot.vocabulary),
        models=list(map(fit, choices)),
        ranker=RankerFit(
            as_of=MODELS["ranker"].trained_until(snapshot), examples=learned.examples, cutoffs=learned.cutoffs
        )
        if learned
        else None,
        search_recall=[(*search, recall) for search, recall in snapshot.recall.items()],
        notes=tuple(snapshot.notes),
    )


def _earlier(options: Options) -> tuple[Stage, ...]:
    models = (MODELS[name] for name in options[RecommendSettings].model if name in MODELS)
    needs_dimensions = any(model.needs_dimensions(options[ModelSettings]) for model in models)
    return (dimensions.STAGE, core.STAGE) if needs_dimensions else (core.STAGE,)


def _method(task: Task) -> object:
    """With --no-refit the lists also depend on which stored model is used."""
    method = METHOD, own_sources(task.options[RecommendSettings].model)
    if task.options[RecommendSettings].refit is not False:
        return method
    stored = task.run.warehouse.read(RANKER_MODELS).where(F.col("as_of") <= F.lit(task.as_of))
    return method, stored.agg(F.max_by("run_id", "as_of")).collect()[0][0]


STAGE = Stage(
    "recommend",
    inputs=(POSTS, FOLLOWS, USERS),
    settings=(RecommendSettings, ModelSettings),
    outputs=(RECOMMENDATIONS, RECOMMENDER_FITS, *dict.fromkeys(t for model in MODELS.values() for t in model.tables)),
    build=_build,
    method=_method,
    help="list the hashtags that each user is most likely to post next",
    findings=RecommendFindings,
    query="SELECT model, user_id, rank, hashtag, reason FROM recommendations WHERE run_id = '{run_id}' "
    "AND scope = 'new' ORDER BY model, user_id, rank LIMIT 10",
    spark_models=lambda options: spark_only(options[RecommendSettings].model),
    earlier=_earlier,
)
