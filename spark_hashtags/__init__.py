"""From a raw tweet archive to Delta tables of who will use which hashtag next.

The jobs and their tables are the product. Only the names exported here are a Python interface.
"""

import os

from spark_hashtags.errors import UserError
from spark_hashtags.interface import run, sql
from spark_hashtags.runtime.garbage import spare_loaded_modules
from spark_hashtags.version import __version__

__all__ = ["UserError", "__version__", "run", "sql"]

if "SPARK_REUSE_WORKER" in os.environ:  # Spark sets it for its Python workers only
    spare_loaded_modules()
