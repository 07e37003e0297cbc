"""The features, in the order in which `pipeline` runs them. It is the one list from which all else is found.

A feature is a package with `tables.py`, whose tables join the warehouse, and `stage.py`, whose stages become a command
and a part of `pipeline`. They are imported only when asked for, so that a small job does not load every model.
"""

import importlib
from types import ModuleType

# The job's name, and its package.
FEATURES = {
    "trends": "trends",
    "networks": "networks",
    "alerts": "alerts",
    "outlook": "outlook",
    "train-hcwmf": "forecast",
    "dimensions": "dimensions",
    "build-core": "data",
    "recommend": "recommend",
    "suggest": "suggest",
    "evaluate": "evaluate",
}


def module_of(job: str, name: str) -> ModuleType:
    """The module `tables` or `stage` of a job's feature."""
    return importlib.import_module(f"spark_hashtags.{FEATURES[job]}.{name}")
