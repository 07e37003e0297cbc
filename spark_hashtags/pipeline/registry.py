"""Every stage that stores results at a cutoff, found from the list of features."""

from collections.abc import Collection

from spark_hashtags.features import FEATURES, module_of
from spark_hashtags.pipeline.stage import Stage


def stages_of(job: str) -> list[Stage]:
    """A feature's `stage.py` declares `STAGE`, or `STAGES` by name if it has several."""
    module = module_of(job, "stage")
    return list(module.STAGES.values()) if hasattr(module, "STAGES") else [module.STAGE]


def all_stages(notes: Collection[str] | None = None) -> list[Stage]:
    """In the order of `pipeline`. With the names of a warehouse's notes, only those of the jobs that have left one."""
    jobs = (job for job in FEATURES if notes is None or any(note.startswith(job.replace("-", "_")) for note in notes))
    return [stage for job in jobs for stage in stages_of(job)]
