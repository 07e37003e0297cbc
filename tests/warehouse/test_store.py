from datetime import UTC, datetime
from pathlib import Path

import pytest
from deltalake import DeltaTable
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.warehouse.schema import AS_OF, Column, Holds, Table
from spark_hashtags.warehouse.store import FORMAT_VERSION, MARKER, Warehouse

NOTES = Table(
    "notes", "", (AS_OF, Column("tag", "string", "A tag", Holds.NOTHING), Column("value", "int", "A value")), ("as_of",)
)
EARLY, LATE = datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 1, 1, 0, 0, 0, 5, tzinfo=UTC)
AWKWARD = "o'\\\" OR 1=1 -- ${x} é"


def notes(warehouse, *rows):
    return warehouse.rows(NOTES, [dict(zip(NOTES.column_names, row, strict=True)) for row in rows])


def test_replacing_is_one_commit_that_touches_only_its_own_keys(either_engine, tmp_path):
    warehouse = Warehouse(either_engine, str(tmp_path / "my warehouse"))
    warehouse.append(
        NOTES, notes(warehouse, (EARLY, AWKWARD, 1), (LATE, AWKWARD, 2), (LATE, "gone", 3), (LATE, "b", 4))
    )
    warehouse.replace(NOTES, notes(warehouse, (LATE, AWKWARD, 5)), as_of=LATE, tag=[AWKWARD, "gone"])
    with pytest.raises(Exception, match="boom"):
        warehouse.replace(
            NOTES, notes(warehouse, (LATE, "b", 6)).withColumn("value", F.raise_error("boom")), as_of=LATE
        )

    table = DeltaTable(tmp_path / "my warehouse" / "notes")
    assert table.version() == warehouse.version(NOTES) == 1
    rows = sorted(tuple(row.values()) for row in table.to_pyarrow_dataset().to_table().to_pylist())
    assert rows == [(EARLY, AWKWARD, 1), (LATE, "b", 4), (LATE, AWKWARD, 5)]
    assert table.schema().fields[1].metadata == {"comment": "A tag"}
    assert all(field.nullable for field in table.schema().fields)
    assert table.protocol().min_reader_version == 1
    assert (tmp_path / "my warehouse" / MARKER).read_text() == f'{{"format_version": {FORMAT_VERSION}}}\n'


def test_a_table_that_was_never_written_is_empty_and_leaves_no_trace(warehouse, tmp_path):
    assert warehouse.read(NOTES).collect() == []
    assert warehouse.read(NOTES).columns == NOTES.column_names
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("marker", "message"), [('{"format_version": 99}', "version 99.*Upgrade"), ("[", "damaged")])
def test_an_unreadable_format_is_refused(spark, tmp_path, marker, message):
    Path(tmp_path, MARKER).write_text(marker)
    with pytest.raises(UserError, match=message):
        Warehouse(spark, str(tmp_path))


def test_an_unknown_file_system_is_explained(classic):
    with pytest.raises(UserError, match=r"nowhere.*connector"):
        Warehouse(classic, "nowhere:///tables")
