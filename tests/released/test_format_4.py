"""What the release of format 4 stored still opens, and its faults are mended. `make_format_4.sh` wrote the files."""

import tarfile
from pathlib import Path

import pytest

from spark_hashtags.warehouse.store import Warehouse
from tests import tables
from tests.cli.project import Project
from tests.ingest.samples import lines
from tests.ingest.test_load import of_account, tweet


@pytest.fixture
def project(cli, tmp_path):
    project = Project(cli, tmp_path)
    with tarfile.open(Path(__file__).with_name("format-4.tar.xz")) as files:
        files.extractall(tmp_path, filter="data")
    project.archive = tmp_path / "demo" / "tweets"
    return project


def authors(project):
    return dict(project.rows("posts", "text", "user_id"))


def test_every_table_opens_whole(project, spark):
    warehouse = Warehouse(spark, str(project.warehouse))
    names = {log.parents[1].name for log in project.commits()}
    assert {table.name for table in warehouse.tables()} == names and len(names) > 30
    for table in warehouse.tables():
        stored = tables.read(project.warehouse / table.name)
        found = warehouse.read(table).select(table.column_names).toArrow().select(stored.column_names)
        assert sorted(map(repr, found.cast(stored.schema).to_pylist())) == sorted(map(repr, stored.to_pylist()))


def test_split_identities_are_joined_without_their_files(project, tmp_path, either_engine):
    before = project.rows("posts", "post_id", "text")
    assert authors(project)["by handle"] == "ann"
    project.archive = tmp_path / "archive"
    project.save("new.jsonl", lines(tweet(33, 0, "new")))
    assert "from format 4 to" in project.ingest()
    assert set(before) < set(project.rows("posts", "post_id", "text")) and authors(project)["by handle"] == "11"
    names = dict(project.rows("users", "user_id", "user_name"))
    assert "ann" not in names and names["Cy_2"] == "Cy_2"
    flags = project.rows("posts", "text", "quotable", "indexable")
    assert [row for row in flags if row[1:] != (True, True)] == [("for a list", False, False)]


def test_its_files_are_read_again_and_a_closed_account_can_return(project):
    count = len(project.rows("posts", "post_id"))
    project.ingest()
    assert len(project.rows("posts", "post_id")) == count - 1 and not {"for a list", "closed"} & authors(project).keys()
    project.save("undone.jsonl", lines(of_account("user_undelete", 22, 0)))
    project.ingest()
    assert authors(project)["closed"] == "22"
