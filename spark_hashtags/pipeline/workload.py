"""What can be known of a job's size and needs before an engine starts, so that the right one is chosen."""

from collections.abc import Iterable
from pathlib import Path

from spark_hashtags.runtime.delta import list_files
from spark_hashtags.runtime.delta_log import suits_deltalake
from spark_hashtags.runtime.engines import Workload
from spark_hashtags.runtime.stores import local_path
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
    if not suits_deltalake(folder / POSTS.name):
        reasons.append(
            f"{folder} has a percent code or a backslash in its path, or Delta features such as deletion vectors"
        )
    return Workload(new_posts + stored_posts(folder), needs_spark=next(iter(reasons), None))


def stored_posts(warehouse: Path) -> int:
    """As the table's log counts them, or as the size of a file suggests. Replaced files do not count."""
    table = warehouse / POSTS.name
    if not any(table.glob("_delta_log/*.json")) or not suits_deltalake(table):
        return 0
    return sum(file["num_records"] or file["size_bytes"] // _STORED_POST_BYTES for file in list_files(table))
