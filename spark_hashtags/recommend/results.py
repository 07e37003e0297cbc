"""Fit the chosen models, and turn their scores into the rows of the result tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame

from spark_hashtags.common.frames import union
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.recommend import lists
from spark_hashtags.recommend.models.base import Model, Request, Variant
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.sources import Sources
from spark_hashtags.recommend.tables import RECOMMENDATIONS, RECOMMENDER_FITS
from spark_hashtags.recommend.tuning import Choices, can_fit, list_builders, tune
from spark_hashtags.runtime.python_rows import with_constants
from spark_hashtags.settings import Options, show_time
from spark_hashtags.warehouse.schema import Table


def require_data(snapshot: Snapshot, models: Sequence[Model], *, core: bool = False) -> None:
    """Raise a UserError if a model has nothing to learn from. `core` asks for a core even if none needs one."""
    if not len(snapshot.vocabulary):
        raise TooLittleDataError(
            f"No post before {show_time(snapshot.as_of)} has a hashtag. Choose a later --until, or ingest more."
        )
    unfit = [model.name for model in models if not can_fit(snapshot, model)]
    if unfit or (core and not snapshot.vocabulary.core_size):
        other = "" if core else f" {unfit[0]} learns from the core; ranker and bll need none."
        raise TooLittleDataError(
            f"The {snapshot.sources.k}-core of the {snapshot.sources.weeks} weeks "
            f"before {show_time(snapshot.as_of)} is empty. "
            f"Run `build-core` with a smaller --k or more --weeks, or choose another --until.{other}"
        )


class Recommended(NamedTuple):
    snapshot: Snapshot
    choices: dict[str, Choices]  # by model
    rows: dict[Table, DataFrame]


def recommend(data: Dataset, models: Sequence[Model], options: Options, request: Request) -> Recommended:
    """Tune and fit the models at the dataset's cutoff, and make every user's lists."""
    console, settings = data.console, options[ModelSettings]
    snapshot = Snapshot(Sources(data, options), data.as_of, settings, [model.name for model in models])
    with console.step("Gathering who has posted which hashtag"):
        require_data(snapshot, models)
        for model in models:
            model.prepare(snapshot, request)
    with console.step("Tuning and fitting the models"):
        choices = tune(snapshot.sources, data.as_of, settings, models, console.detail)
        return Recommended(snapshot, choices, result_rows(snapshot, models, choices, request, console.detail))


def recommendations(snapshot: Snapshot, model: Model, choices: Choices, n: int) -> DataFrame:
    """Fit one model, and return its top-n lists in both scopes."""
    chosen, names = [(scope, choice.variant) for scope, choice in choices.items()], snapshot.names
    fitted = list_builders(snapshot, model, [variant for _, variant in chosen])
    return fitted.to_frame(lambda builder: builder.rows(chosen, n, names.value), lists.COLUMNS)


def result_rows(
    snapshot: Snapshot,
    models: Sequence[Model],
    choices: dict[str, Choices],
    request: Request,
    report: Callable[[str], None],
) -> dict[Table, DataFrame]:
    """Return this cutoff's rows of every table that the models fill."""
    frames: dict[Table, list[DataFrame]] = defaultdict(list)
    for number, model in enumerate(models, 1):
        report(f"fitting {model.name}, model {number} of {len(models)}")
        own = model.extra_rows(snapshot, request)
        assert own.keys() <= {RECOMMENDATIONS, *model.tables}
        if RECOMMENDATIONS not in own:
            own[RECOMMENDATIONS] = recommendations(snapshot, model, choices[model.name], request.n)
        for table, rows in own.items():
            if "model" in table.column_names:
                frames[table].append(with_constants(rows, model=model.name))
            else:  # models that share such a table give the same rows
                frames[table] = [rows]
    fits = [
        {
            "model": model.name,
            "scope": scope,
            "setting": as_text(choice.variant),
            "tuning_ndcg": choice.ndcg,
            "trained_until": model.trained_until(snapshot),
        }
        for model in models
        for scope, choice in choices[model.name].items()
    ]
    frames[RECOMMENDER_FITS] = [RECOMMENDER_FITS.rows(snapshot.spark, fits)]
    return {table: union(parts) for table, parts in frames.items()}


def as_text(variant: Variant) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, value in variant.items()]
