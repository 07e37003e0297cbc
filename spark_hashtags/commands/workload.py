"""What can be known of a job's size and needs before an engine starts, so that the right one is chosen."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from spark_hashtags.runtime.engines import Workload
from spark_hashtags.runtime.files import local_path
from spark_hashtags.settings import WarehouseSettings
from spark_hashtags.warehouse.tables.ingest import POSTS

_STORED_POST_BYTES = 100  # in Parquet


def workload_of(place: WarehouseSettings, new_posts: int = 0, spark_models: Iterable[str] = ()) -> Workload:
    """`spark_models` are the wanted models that only Spark can fit."""
    folder = local_path(place.warehouse)
    if folder is None:
        return Workload(needs_spark=f"The warehouse {place.warehouse} is not a local folder")
    reasons = [f"The model {name} is MLlib's" for name in spark_models]
    if place.catalog_schema:
        reasons.append("--schema registers the tables in Spark's catalog")
    if re.search(r"%[0-9A-Fa-f]{2}|\\", str(folder.resolve()).replace(os.sep, "/")):  # deltalake would decode it
        reasons.append(f"The path {folder} has a percent code or a backslash")
    return Workload(max(new_posts, _stored_posts(folder / POSTS.name)), needs_spark=next(iter(reasons), None))


def _stored_posts(table: Path) -> int:
    return sum(file.stat().st_size for file in table.glob("*.parquet")) // _STORED_POST_BYTES
