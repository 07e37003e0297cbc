"""Naming and describing a Parquet file so that a Delta commit can add it to a table."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
import pyarrow.parquet as pq
from deltalake.transaction import AddAction
from pyspark.sql.types import StructType, TimestampType

File = Mapping[str, Any]  # as `delta.files_of` gives it
_TIMES = ("DATE", "TIMESTAMP")


def new_file_name(number: int = 0) -> str:
    """In Spark's form, by which a later vacuum knows it for ours."""
    return f"part-{number:05}-{uuid.uuid4()}-c000.snappy.parquet"


def adopt(file: Path, table: Path, schema: StructType, partition: Mapping[str, str], number: int) -> AddAction | None:
    """Move a file into its partition of the table in the folder `table`. None if it has no rows, and is not wanted."""
    if not pq.read_metadata(file).num_rows:
        return None
    values = with_zones(partition, schema)
    return described(file.rename(partition_folder(table, values) / new_file_name(number)), table, values)


def described(file: Path, table: Path, partition: Mapping[str, str]) -> AddAction:
    """The statistics come from the footer. They are of times alone, since the log must hold no name or text."""
    footer = pq.read_metadata(file)
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    lowest, highest, nulls = {}, {}, {}
    for place in range(footer.num_columns):
        column, found = footer.schema.column(place), [group.column(place).statistics for group in groups]
        if column.logical_type.type not in _TIMES or "." in column.path or None in found:
            continue
        nulls[column.name] = sum(one.null_count for one in found)
        if bounded := [one for one in found if one.has_min_max]:
            lowest[column.name] = min(one.min for one in bounded)
            highest[column.name] = max(one.max for one in bounded)
    statistics = {"numRecords": footer.num_rows, "minValues": lowest, "maxValues": highest, "nullCount": nulls}
    text, status = orjson.dumps(statistics, option=orjson.OPT_UTC_Z).decode(), file.stat()
    path = file.relative_to(table).as_posix()
    return AddAction(path, status.st_size, dict(partition), status.st_mtime_ns // 10**6, True, text)


def with_zones(values: Mapping[str, str], schema: StructType) -> dict[str, str]:
    """Partition values with each time spelt as Delta spells it. A time without a zone is in UTC."""

    def in_utc(text: str) -> str:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        return moment.isoformat(timespec="microseconds") + "Z"

    return {k: in_utc(text) if schema[k].dataType == TimestampType() else text for k, text in values.items()}


def partition_folder(table: Path, values: Mapping[str, str]) -> Path:
    """Only the log says which partition a file is in, so the name can avoid characters that need escaping."""
    folder = table.joinpath(*(f"{column}={value.replace(':', '')}" for column, value in values.items()))
    folder.mkdir(parents=True, exist_ok=True)
    return folder
