"""The steps that the studies of recommenders share."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.study import Archive
from spark_hashtags.recommend.accuracy import WINDOW
from spark_hashtags.recommend.findings import WORDING
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.registry import model_named, spark_only
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.sources import Sources
from spark_hashtags.runtime.engines import is_classic

BASELINES = ("recent-popularity", "bll")  # measured beside whatever is asked for
_QUIET_END = timedelta(days=1)  # an archive's last hours may simply have no posts


def require_window(study: str, archive: Archive) -> None:
    archive.require_future(study, WINDOW, "four weeks", _QUIET_END)


def chosen_models(archive: Archive, usual: Sequence[str]) -> list[Model]:
    """Return the requested models, or else the study's usual ones that this engine can fit, and the baselines."""
    names = archive.options[EvaluateSettings].model
    if not names:
        left_out = [] if is_classic(archive.posts.sparkSession) else spark_only(usual)
        for name in left_out:
            archive.warn(f"the model {name} is left out, since it is MLlib's. Name it in --model to run Spark for it.")
        names = tuple(name for name in usual if name not in left_out)
    return [model_named(name) for name in dict.fromkeys([*names, *BASELINES])]


def sampled_snapshot(
    archive: Archive,
    cutoff: datetime,
    models: Sequence[Model],
    sources: Sources | None = None,
    settings: ModelSettings | None = None,
) -> Snapshot:
    """Make a snapshot that serves a bounded sample, since each evaluated user's metrics reach the driver."""
    names, sample = [model.name for model in models], archive.options[EvaluateSettings].sample
    return Snapshot(
        sources or archive.sources, cutoff, settings or archive.options[ModelSettings], names, sample=sample
    )


def rolling_cutoffs(archive: Archive) -> list[datetime]:
    """Return the backtest's cutoffs, one test window apart and oldest first."""
    cutoffs = (
        archive.as_of - windows_back * WINDOW
        for windows_back in reversed(range(archive.options[EvaluateSettings].cutoffs))
    )
    return [cutoff for cutoff in cutoffs if cutoff > archive.start]


def report_notes(archive: Archive, snapshot: Snapshot) -> None:
    """Pass the snapshot's warnings on to the user."""
    for note in snapshot.notes:
        archive.warn(note.worded(WORDING))
