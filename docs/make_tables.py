"""Write tables.md from the schemas: python docs/make_tables.py"""

import importlib
import pkgutil
from collections.abc import Iterator
from pathlib import Path

from spark_hashtags.warehouse import tables
from spark_hashtags.warehouse.schema import Table

# For each module of schemas: who writes its tables, and which rows a new run replaces.
WRITERS = {
    "ingest": ("`ingest`", "See [ingest](ingest.md)"),
    "outlook": ("`outlook`", "Those of its `as_of`"),
    "forecast": ("`train_hcwmf`", "Those of its `as_of`, hashtags and `bin_seconds`"),
    "dimensions": ("`dimensions`", "Those of its `as_of`; in the tables without one, the weeks whose posts changed"),
    "dataset": ("`build_core`", "Those of its `as_of`"),
    "recommend": ("`recommend`", "Those of its `as_of` and models"),
    "suggest": ("`suggest`", "Those of its `as_of`"),
    "evaluate": ("`evaluate`", "Those of its `as_of`, studies and models"),
    "insight": ("`trends`", "Those of its `as_of`"),
    "networks": ("`networks`", "Those of its `as_of`"),
    "runs": ("Every job", "None"),
}
INTRODUCTION = """# Tables

`python docs/make_tables.py` writes this page from the schemas. A table with `as_of` also has a view `latest_NAME` of
its newest cutoff, unless that is [far past the posts](maintenance.md#cutoffs-that-are-mistakes).
[warehouse.md](warehouse.md) says how tables are stored, and [sql.md](sql.md) has queries.
"""


def _tables_of(module: str) -> list[Table]:
    values = vars(importlib.import_module(f"{tables.__name__}.{module}")).values()
    return [value for value in values if isinstance(value, Table)]


def _row(*cells: str) -> str:
    return "| {} |".format(" | ".join(cell.replace("|", r"\|") for cell in cells))


def _lines() -> Iterator[str]:
    modules = sorted((module.name for module in pkgutil.iter_modules(tables.__path__)), key=list(WRITERS).index)
    yield from (INTRODUCTION, _row("Job", "Tables", "Rows that a new run replaces"), "|---|---|---|")
    for module in modules:
        job, replaced = WRITERS[module]
        yield _row(job, ", ".join(f"[`{table.name}`](#{table.name})" for table in _tables_of(module)), replaced)
    for table in (table for module in modules for table in _tables_of(module)):
        partitions = f" Partitioned by `{'`, `'.join(table.partition_by)}`." if table.partition_by else ""
        yield f"\n## {table.name}\n\n{table.comment}.{partitions}\n"
        yield from (_row("Column", "Type", "Meaning"), "|---|---|---|")
        yield from (_row(f"`{column.name}`", f"`{column.type}`", column.comment) for column in table.columns)


def page() -> str:
    return "\n".join(_lines()) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("tables.md").write_text(page(), encoding="utf-8")
