"""Choose each model's settings, for each scope, on the window that ends at the cutoff."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from spark_hashtags.recommend.accuracy import WINDOW, Accuracy, block_accuracy, ground_truth, merge_accuracy
from spark_hashtags.recommend.lists import SCOPES, ListBuilder
from spark_hashtags.recommend.models.base import Model, Variant
from spark_hashtags.recommend.models.popularity import fit_popularity
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.sources import Sources
from spark_hashtags.runtime.blocks import Blocks

TUNING_USERS = 5_000


class Choice(NamedTuple):
    """The variant (the hyperparameters) chosen for one model and scope."""

    variant: Variant
    ndcg: float | None  # on the tuning window; None if there was nothing to choose, or nothing to choose on


Choices = dict[str, Choice]  # by scope


def can_fit(snapshot: Snapshot, model: Model) -> bool:
    return bool(snapshot.vocabulary.core_size if model.needs_core else len(snapshot.vocabulary))


def list_builders(snapshot: Snapshot, model: Model, variants: Sequence[Variant]) -> Blocks[ListBuilder]:
    return model.scorers(snapshot, variants).map(
        partial(ListBuilder, needs_core=model.needs_core), fit_popularity(snapshot)
    )


def accuracies(snapshot: Snapshot, model: Model, wanted: Sequence[tuple[str, Variant]]) -> list[Accuracy]:
    """Measure the accuracy of each wanted (scope, variant) on the window after the snapshot.

    The snapshot must serve a sample, since each user's figures reach the driver.
    """
    fitted = list_builders(snapshot, model, [variant for _, variant in wanted])
    evaluated = fitted.map(partial(block_accuracy, wanted=wanted), ground_truth(snapshot, snapshot.as_of))
    return [merge_accuracy(parts) for parts in zip(*evaluated.collect(), strict=True)]


def every_variant(model: Model, settings: ModelSettings) -> list[tuple[str, Variant]]:
    return [(scope, variant) for variant in model.variants(settings) for scope in SCOPES]


def untuned(model: Model, settings: ModelSettings) -> Choices:
    """Choose the model's first variant in every scope."""
    return dict.fromkeys(SCOPES, Choice(model.variants(settings)[0], None))


def best(model: Model, settings: ModelSettings, found: Sequence[Accuracy]) -> Choices:
    """Choose each scope's variant by NDCG; ties go to the first. `found` is in the order of `every_variant`."""
    choices = untuned(model, settings)
    for (scope, variant), accuracy in zip(every_variant(model, settings), found, strict=True):
        if len(accuracy.keys):
            ndcg, leader = round(float(accuracy.values[:, 0].mean()), 9), choices[scope].ndcg
            if leader is None or ndcg > leader:
                choices[scope] = Choice(variant, ndcg)
    return choices


def tune(
    sources: Sources, as_of: datetime, settings: ModelSettings, models: Sequence[Model], report: Callable[[str], None]
) -> dict[str, Choices]:
    """Fit every variant one window before `as_of`, and choose by the accuracy in that window."""
    choices = {model.name: untuned(model, settings) for model in models}
    tunable = [model for model in models if len(model.variants(settings)) > 1]
    snapshot = Snapshot(sources, as_of - WINDOW, settings, [model.name for model in tunable], sample=TUNING_USERS)
    for model in tunable:
        if can_fit(snapshot, model):
            report(f"tuning {model.name}")
            choices[model.name] = best(model, settings, accuracies(snapshot, model, every_variant(model, settings)))
    return choices
