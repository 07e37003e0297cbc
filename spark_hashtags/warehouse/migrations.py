"""Bringing a warehouse of an older format up to date. Readers need none of this: a missing column reads as null."""

from spark_hashtags.warehouse.store import FORMAT_VERSION, Warehouse
from spark_hashtags.warehouse.tables.ingest import SOURCE_FILES, USERS

_NEW_COLUMNS = {2: (SOURCE_FILES, USERS)}  # by format: the tables that gained columns in it


def migrate(warehouse: Warehouse) -> None:
    """Each step can be repeated, and the version is written last, so the next job finishes a killed migration."""
    for version in range(warehouse.format + 1, FORMAT_VERSION + 1):
        for table in filter(warehouse.exists, _NEW_COLUMNS[version]):
            warehouse.delta(table).add_missing_columns()
    if warehouse.format < FORMAT_VERSION:
        warehouse.write_format()
