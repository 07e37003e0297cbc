"""Changes to several tables that take effect together or not at all.

Delta commits one table at a time. So the tables' versions are noted first, and the note is deleted last. A writer that
finds the note knows that the change did not finish, and restores those versions.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables import all_tables

NOTE = "transaction"


@contextmanager
def transaction(warehouse: Warehouse, tables: Sequence[Table]) -> Iterator[None]:
    warehouse.write_note(NOTE, {table.name: warehouse.version(table) for table in tables})
    yield
    warehouse.write_note(NOTE, None)


def is_unfinished(warehouse: Warehouse) -> bool:
    return warehouse.note(NOTE) is not None


def roll_back(warehouse: Warehouse) -> None:
    """Undo the transaction that did not finish."""
    for name, version in warehouse.note(NOTE).items():
        if warehouse.version(table := all_tables()[name]) != version:
            changing = warehouse.changing(table)
            if version is None:
                changing.drop()
            else:
                changing.restore(version)
    warehouse.write_note(NOTE, None)
