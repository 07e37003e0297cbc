"""DuckDB over Parquet files, with the warehouse's tables as views."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pyarrow as pa

from spark_hashtags.report.sources import DataFile
from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.warehouse.schema import Table

_MEMORY = "2GB"  # beyond this it spills, so that it fits beside a Spark driver


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "memory_limit": _MEMORY,
            "temp_directory": str(scratch),
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true")
    # Periods by their number since 1970. `//` rounds towards zero, which is wrong for earlier times.
    connection.execute("CREATE MACRO period(moment, seconds) AS floor(epoch(moment) / seconds)::BIGINT")
    connection.execute("CREATE MACRO week_of(moment) AS floor((epoch(moment) / 86400 + 3) / 7)::BIGINT")
    return connection


def literal(value: object) -> str:
    """For the definition of a view, which cannot take parameters."""
    match value:
        case None:
            return "NULL"
        case datetime():
            return f"TIMESTAMP '{naive(value)}'"
        case date():
            return f"DATE '{value}'"
        case int():
            return str(value)
    return "'" + str(value).replace("'", "''") + "'"


def naive(moment: datetime) -> datetime:
    """Times are in UTC without a zone here, since DuckDB's arithmetic with zones is many times slower."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def select(cursor: duckdb.DuckDBPyConnection, table: Table, files: Iterable[DataFile], names: Sequence[str]) -> str:
    """A query for these columns of the files. One that an older format lacks is null."""
    schema = arrow_schema(table.schema)
    types = dict(zip(schema.names, cursor.from_arrow(schema.empty_table()).types, strict=True))
    by_partition = defaultdict(list)
    for file in files:
        by_partition[tuple(pair for pair in file.partition.items() if pair[0] in names)].append(file.path)

    def column(name: str, stored: Sequence[str], partition: dict[str, object]) -> str:
        is_time = pa.types.is_timestamp(schema.field(name).type)
        if name in partition or name not in stored:
            return f'{literal(partition.get(name))}::{"TIMESTAMP" if is_time else types[name]} AS "{name}"'
        return f'make_timestamp(epoch_us("{name}")) AS "{name}"' if is_time else f'"{name}"'

    parts = []
    for partition, paths in by_partition.items():
        listed = ", ".join(literal(glob.escape(path)) for path in paths)
        scan = f"read_parquet([{listed}], hive_partitioning = false, union_by_name = true)"
        stored = cursor.sql(f"FROM {scan}").columns
        parts.append(f"SELECT {', '.join(column(name, stored, dict(partition)) for name in names)} FROM {scan}")
    return " UNION ALL ".join(parts) or f"SELECT {', '.join(column(name, (), {}) for name in names)} WHERE false"
