"""The rankers of the table `ranker_models`, and the rule by which a stored one is used again."""

from dataclasses import asdict, fields
from datetime import datetime, timedelta
from typing import NamedTuple

from pyspark.sql import functions as F

from spark_hashtags.common.digest import digest
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.errors import UserError
from spark_hashtags.pipeline.stage import Task
from spark_hashtags.recommend.ranker.learning import TrainedRanker
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import RANKER_MODELS
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 1  # raise it when the same inputs would give another model
# A model is stale once it is five weeks old, or has missed a twentieth of the archive's length.
LONGEST_USE, _SHARE_MISSED = timedelta(weeks=5), 0.05


class StoredRanker(NamedTuple):
    as_of: datetime
    model: TrainedRanker


def fresh(snapshot: Snapshot, *, same_cutoff: bool = False) -> StoredRanker | None:
    """The latest stored ranker that is not stale, and whose posts, lists and settings are still what they were."""
    if not (task := snapshot.sources.data.task):
        return None
    age = min(LONGEST_USE, _SHARE_MISSED * (snapshot.as_of - snapshot.sources.data.span.first))
    for as_of, fingerprint, model in _between(
        task, snapshot.as_of - (timedelta(0) if same_cutoff else age), snapshot.as_of
    ):
        if fingerprint == _fingerprint(task, snapshot, as_of):
            return StoredRanker(as_of, model)
    return None


def latest(snapshot: Snapshot) -> StoredRanker:
    """For --no-refit, however old or stale it is."""
    task = snapshot.sources.data.task
    found = _between(task, None, snapshot.as_of, limit=1) if task else []
    if not found:
        raise UserError(
            f"No ranker is stored for {show_time(snapshot.as_of)} or earlier. Leave out --no-refit to train one."
        )
    return StoredRanker(found[0][0], found[0][2])


def store(snapshot: Snapshot, model: TrainedRanker | None) -> None:
    """Keep what a job has trained at the snapshot's cutoff. Without a model, any earlier one of that cutoff goes."""
    if not (task := snapshot.sources.data.task):
        return
    warehouse, as_of = task.run.warehouse, snapshot.as_of
    stamps = {"as_of": as_of, "run_id": task.run.run_id, "fingerprint": _fingerprint(task, snapshot, as_of)}
    rows = warehouse.rows(RANKER_MODELS, [asdict(model) | stamps] if model else [])
    warehouse.replace(RANKER_MODELS, rows, as_of=as_of)


def _between(
    task: Task, first: datetime | None, last: datetime, limit: int = 50
) -> list[tuple[datetime, int | None, TrainedRanker]]:
    """Newest first."""
    if not task.run.warehouse.exists(RANKER_MODELS):
        return []
    rows = task.run.warehouse.read(RANKER_MODELS).where((F.col("as_of") <= F.lit(last)) & F.col("network").isNotNull())
    rows = rows.where(F.col("as_of") >= F.lit(first)) if first else rows
    found = rows.orderBy(F.desc("as_of")).limit(limit).toArrow().to_pylist(maps_as_pydicts="strict")
    names = [field.name for field in fields(TrainedRanker)]
    return [(row["as_of"], row["fingerprint"], TrainedRanker(**{name: row[name] for name in names})) for row in found]


def _fingerprint(task: Task, snapshot: Snapshot, as_of: datetime) -> int:
    settings = snapshot.settings
    used = [settings.seed, settings.max_hashtags, task.options[CoreSettings].model_dump()]
    if settings.ranker_dimensions:
        used.append(task.options[DimensionSettings].model_dump())
    return digest((METHOD, used, task.hashes((POSTS, FOLLOWS, USERS), as_of)))
