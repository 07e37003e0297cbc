"""Every table's schema. Those of the archive and of the runs are here, and each feature has its own `tables.py`."""

from functools import cache
from types import ModuleType

from spark_hashtags.features import FEATURES, module_of
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables import gaps, ingest, rollups, runs


def tables_in(module: ModuleType) -> list[Table]:
    return [value for value in vars(module).values() if isinstance(value, Table)]


@cache
def all_tables() -> dict[str, Table]:
    modules = (ingest, gaps, rollups, runs, *(module_of(job, "tables") for job in FEATURES))
    return dict(sorted((table.name, table) for module in modules for table in tables_in(module)))
