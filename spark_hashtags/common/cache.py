"""Where files that are slow to fetch or build are kept between runs."""

import os
from pathlib import Path


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "spark-hashtags")
