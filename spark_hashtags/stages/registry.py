"""Every stage that stores results at a cutoff, in the order of `pipeline`.

A stage's module is imported only when it is asked for, so that a small job does not load every model.
"""

import importlib
from collections.abc import Collection

from spark_hashtags.stages.stage import Stage

_MODULES = {
    "trends": "trends",
    "networks": "networks",
    "outlook": "outlook",
    "train_hcwmf": "forecast",
    "dimensions": "dimensions",
    "build_core": "core",
    "recommend": "recommend",
    "suggest": "suggest",
    "evaluate": "evaluate",
}


def all_stages(notes: Collection[str] | None = None) -> list[Stage]:
    """With the names of a warehouse's notes, only the stages of the jobs that have left one."""
    wanted = (name for job, name in _MODULES.items() if notes is None or any(note.startswith(job) for note in notes))
    modules = (importlib.import_module(f"spark_hashtags.stages.{name}") for name in wanted)
    return [
        stage
        for module in modules
        for stage in (module.STAGES.values() if hasattr(module, "STAGES") else [module.STAGE])
    ]
