"""Who will use which hashtag next, when, and why. docs/python.md is the guide to these names.

Each is imported when it is first used, so that the command line starts quickly.
"""

import importlib
import os
from typing import Any

from spark_hashtags.errors import NotFittedError, UserError
from spark_hashtags.interface import load, run, sql
from spark_hashtags.interface import open as open
from spark_hashtags.runtime.garbage import spare_loaded_modules
from spark_hashtags.version import __version__

_EXPORTS = {
    "Dataset": "data.dataset",
    "Forecaster": "forecast.model",
    "Outlook": "outlook.model",
    "Ranker": "recommend.model",
    "Recommender": "recommend.model",
    "Suggester": "suggest.model",
    "backtest": "evaluate.backtest",
    "find_alerts": "alerts.library",
    "find_dimensions": "dimensions.library",
    "find_networks": "networks.library",
    "find_trends": "trends.library",
    "synthetic_posts": "synthetic.sample",
}
# Without `open`, so that `import *` leaves Python's own alone.
__all__ = ["NotFittedError", "UserError", "__version__", "load", "run", "sql", *_EXPORTS]


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "open"])


if "SPARK_REUSE_WORKER" in os.environ:  # Spark sets it for its Python workers only
    spare_loaded_modules()
