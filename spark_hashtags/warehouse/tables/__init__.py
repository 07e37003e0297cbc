"""Every table's schema. Each module holds one stage's tables, and every `Table` in it is in the warehouse."""

import importlib
import pkgutil

from spark_hashtags.warehouse.schema import Table


def all_tables() -> dict[str, Table]:
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    tables = {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Table)}
    return dict(sorted(tables.items()))
