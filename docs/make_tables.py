"""Write tables.md from the schemas: python docs/make_tables.py"""

from collections.abc import Iterator
from pathlib import Path

from spark_hashtags.features import FEATURES, module_of
from spark_hashtags.warehouse.tables import gaps, ingest, rollups, runs, tables_in

INTRODUCTION = """# Tables

`python docs/make_tables.py` writes this page from the schemas. A table with `as_of` also has a view `latest_NAME` of
its newest cutoff, unless that is [far past the posts](maintenance.md#cutoffs-that-are-mistakes).
[warehouse.md](warehouse.md) says how tables are stored, and [sql.md](sql.md) has queries.

A run replaces the rows of its own `as_of`. Among those it replaces only its own studies and models, and `train-hcwmf`
only its own hashtags and `bin_seconds`. The rollups, and the tables of `dimensions` without `as_of`, are
replaced by week, where the week's posts have changed.
[ingest.md](ingest.md) says how a file's rows are replaced.
"""


def _row(*cells: str) -> str:
    return "| {} |".format(" | ".join(cell.replace("|", r"\|") for cell in cells))


def _lines() -> Iterator[str]:
    modules = {
        "`ingest`": ingest,
        "`collect`, through `ingest`": gaps,
        "`trends`, `networks` and `build-core`": rollups,
    }
    modules |= {f"`{job}`": module_of(job, "tables") for job in FEATURES} | {"Every job": runs}
    yield from (INTRODUCTION, _row("Job", "Tables"), "|---|---|")
    for job, module in modules.items():
        yield _row(job, ", ".join(f"[`{table.name}`](#{table.name})" for table in tables_in(module)))
    for table in (table for module in modules.values() for table in tables_in(module)):
        partitions = f" Partitioned by `{'`, `'.join(table.partition_by)}`." if table.partition_by else ""
        yield f"\n## {table.name}\n\n{table.comment}.{partitions}\n"
        yield from (_row("Column", "Type", "Meaning"), "|---|---|---|")
        yield from (_row(f"`{column.name}`", f"`{column.type}`", column.comment) for column in table.columns)


def page() -> str:
    return "\n".join(_lines()) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("tables.md").write_text(page(), encoding="utf-8")
