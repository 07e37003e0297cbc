"""On a file path, PyArrow writes Spark's tables and deltalake commits them. Delta's own code is the reference."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyspark.sql import functions as F

from spark_hashtags.runtime import local_delta, time_files
from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.runtime.python_rows import map_batches, with_constants
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.schema import AS_OF, Column, Holds, Table
from spark_hashtags.warehouse.store import Warehouse
from tests.cli.project import Project
from tests.tables import read

_TYPES = {"id": "bigint", "at": "timestamp", "day": "date", "tags": "array<string>", "score": "double"}
_COLUMNS = tuple(Column(name, kind, "", Holds.NOTHING) for name, kind in _TYPES.items())
PLAIN = Table("plain", "", _COLUMNS, laid_out_by="at")
RESULTS = Table("results", "", (AS_OF, Column("model", "string", "", Holds.NOTHING), *_COLUMNS), ("model", "as_of"))
EARLY, LATE = datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 1, 1, 0, 0, 0, 5, tzinfo=UTC)


def made_in_python(spark, first, stop):
    """Three tasks' rows, against the order of time."""
    schema, start = arrow_schema(PLAIN.schema), EARLY

    def kernel(batches):
        for n in (n for batch in batches for n in batch["id"].to_pylist()):
            row = {"id": n, "at": start - timedelta(days=n, microseconds=n), "day": date(2020, 1, 1 + n)}
            yield pa.RecordBatch.from_pylist([row | ({"tags": ["é"] * n, "score": n / 3} if n % 4 else {})], schema)

    return map_batches(spark.range(first, stop, 1, 3), kernel, ", ".join(map(" ".join, _TYPES.items())))


def writers(warehouse, table):
    files = DeltaTable(warehouse.folder.local / table.name).file_uris()
    return {pq.read_metadata(file.replace("%20", " ")).created_by.split()[0] for file in files}


def test_both_ways_store_the_same_rows_and_read_each_others(classic, tmp_path):
    direct, through_delta = (Warehouse(classic, str(tmp_path / name)) for name in ("a [1]", "b"))
    through_delta.scratch = replace(through_delta.scratch, direct=False)
    for warehouse in (direct, through_delta):
        warehouse.append(RESULTS, with_constants(made_in_python(classic, 0, 2), model="my model", as_of=EARLY))
        later = with_constants(checkpoint(made_in_python(classic, 2, 9)), model="ease", as_of=LATE)
        warehouse.replace(RESULTS, later, as_of=LATE)
        if warehouse is direct:
            assert writers(direct, RESULTS) == {"parquet-cpp-arrow"}
        warehouse.replace(RESULTS, later.where("id = 3").withColumn("score", F.lit(-1)), as_of=LATE, id=[3, 4])

    def rows(frame):
        return sorted(frame.toArrow().to_pylist(), key=lambda row: row["id"])

    expected = rows(through_delta.read(RESULTS))
    assert [(row["id"], row["score"]) for row in expected][2:5] == [(2, 2 / 3), (3, -1), (5, 5 / 3)]
    direct.scratch, through_delta.scratch = through_delta.scratch, direct.scratch
    assert rows(direct.read(RESULTS)) == rows(through_delta.read(RESULTS)) == expected
    assert [row["id"] for row in rows(through_delta.delta(RESULTS).read(0))] == [0, 1]
    assert direct.version(RESULTS) == through_delta.version(RESULTS) == 2


@pytest.mark.parametrize("by_python", [True, False])
def test_delta_skips_files_by_their_statistics_and_loses_no_row(classic, tmp_path, monkeypatch, by_python):
    monkeypatch.setattr(local_delta, "LISTED_FILES", 0)
    warehouse, rows = Warehouse(classic, str(tmp_path)), made_in_python(classic, 0, 9)
    warehouse.overwrite(PLAIN, rows if by_python else rows.where("true"))
    assert writers(warehouse, PLAIN) == {"parquet-cpp-arrow" if by_python else "parquet-mr"}
    found = warehouse.read(PLAIN).where(F.col("at") == F.lit(EARLY - timedelta(days=3, microseconds=3)))
    assert [row.id for row in found.collect()] == [3]
    files = pa.table(DeltaTable(tmp_path / "plain").get_add_actions()).to_pylist()
    assert sorted((EARLY - file["max"]["at"]).days for file in files) == [0, 3, 6]


def test_a_tasks_rows_are_cut_into_spans_of_time(monkeypatch):
    monkeypatch.setattr(time_files, "ROWS_A_FILE", 3)
    spans = time_files.in_spans(pa.table({"at": [5, 1, 7, 3, 2, 6, 4]}), "at")
    assert [span["at"].to_pylist() for span in spans] == [[1, 2, 3], [4, 5], [6, 7]]


def test_posts_that_tasks_copy_are_those_that_the_embedded_engine_stores(cli, classic, tmp_path):
    lines = [
        "tweet_id,user_id,created_at,text,party",
        '1366327259417395201,7,2021-03-01 10:00:01,#a https://example.org/1 https://example.org/2,"Gr""ün"',
        "1366327259417395202,8,2021-03-01 09:00:02,@bob #b,",
        "1366327259417395203,9,2021-03-02 10:00:03,short,x",
        "1366327259417395203,9,2021-03-02 10:00:03,short no more #c,x",
    ]
    found = []
    for engine in ("embedded", "spark"):
        project = Project(cli, tmp_path / engine)
        project.save("posts.csv", "\n".join(lines))
        project.ingest("--engine", engine, "--keep", "party")
        found.append(read(project.warehouse / "posts").drop_columns("source").sort_by("post_id").to_pylist())
    assert found[0] == found[1]
    assert [(len(row["links"]), row["hashtags"]) for row in found[1]] == [(2, ["a"]), (0, ["b"]), (0, ["c"])]
    files = (project.warehouse / "posts").glob("*.parquet")
    assert "parquet-cpp-arrow" in {pq.read_metadata(file).created_by.split()[0] for file in files}
