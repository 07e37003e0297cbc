"""The rankers of the table `ranker_models`. Only a job has any."""

from dataclasses import asdict, fields
from datetime import datetime
from typing import NamedTuple

from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.errors import UserError
from spark_hashtags.pipeline.stored_models import ModelStore, StoredModel
from spark_hashtags.recommend.ranker.learning import TrainedRanker
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import RANKER_MODELS
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 2  # raise it when the same inputs would give another model


class StoredRanker(NamedTuple):
    as_of: datetime
    model: TrainedRanker

    @classmethod
    def of(cls, stored: StoredModel) -> "StoredRanker":
        return cls(stored.as_of, TrainedRanker(**{one.name: stored.row[one.name] for one in fields(TrainedRanker)}))


def fresh(snapshot: Snapshot, *, same_cutoff: bool = False) -> StoredRanker | None:
    store = _store(snapshot)
    found = store.fresh(snapshot.as_of, same_cutoff=same_cutoff) if store else None
    return StoredRanker.of(found) if found else None


def latest(snapshot: Snapshot) -> StoredRanker:
    """For --no-refit. Format 1 stored trees without a network, which can no longer score."""
    store = _store(snapshot)
    if not (found := store and store.latest(snapshot.as_of, lambda one: one.row["network"])):
        raise UserError(
            f"No ranker is stored for {show_time(snapshot.as_of)} or earlier. Leave out --no-refit to train one."
        )
    return StoredRanker.of(found)


def keep(snapshot: Snapshot, model: TrainedRanker | None) -> None:
    if store := _store(snapshot):
        store.put(snapshot.as_of, asdict(model) if model else None)


def _store(snapshot: Snapshot) -> ModelStore | None:
    if not (task := snapshot.sources.data.task):
        return None
    settings = snapshot.settings
    recipe = [METHOD, settings.seed, settings.max_hashtags, task.options[CoreSettings].model_dump()]
    if settings.ranker_dimensions:
        recipe.append(task.options[DimensionSettings].model_dump())
    return ModelStore(task, RANKER_MODELS, (POSTS, FOLLOWS, USERS), recipe)
