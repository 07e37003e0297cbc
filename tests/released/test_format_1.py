"""What the first release stored and offered still works. `make_format_1.sh` wrote the archive of files."""

import json
import re
import tarfile
from pathlib import Path

import pytest

from spark_hashtags.cli.main import execute
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.warehouse.store import FORMAT_VERSION, Warehouse
from tests import tables
from tests.archives import monday, weekly_files
from tests.cli.project import Project


@pytest.fixture
def project(cli, tmp_path):
    project = Project(cli, tmp_path)
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as files:
        files.extractall(tmp_path, filter="data")
    project.archive = tmp_path / "demo" / "tweets"
    return project


def test_every_flag_is_still_there(project, capsys):
    lines = (project.warehouse.parent / "flags.txt").read_text().splitlines()
    assert len(lines) == 14
    for name, *flags in map(str.split, lines):
        with pytest.raises(SystemExit):
            execute([name, "--help"])
        assert flags and set(flags) <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out)), name


def test_every_table_opens_whole(project, either_engine):
    warehouse = Warehouse(either_engine, str(project.warehouse))
    names = {log.parents[1].name for log in project.commits()}
    assert {table.name for table in warehouse.tables()} == names and len(names) == 33
    for table in (
        warehouse.tables()
        if is_embedded(either_engine)
        else [t for t in warehouse.tables() if t.name in ("users", "core")]
    ):
        stored = tables.read(project.warehouse / table.name)
        found = warehouse.read(table).select(table.column_names).toArrow().select(stored.column_names)
        assert sorted(map(repr, found.cast(stored.schema).to_pylist())) == sorted(map(repr, stored.to_pylist()))


def test_it_takes_another_week_and_keeps_its_settings(project, cli, tmp_path):
    assert set(project.states().values()) == {"unknown"}
    lists, posts = project.rows("recommendations", "user_id", "rank", "hashtag"), len(project.rows("posts", "post_id"))
    project.save("week.jsonl", week := weekly_files(11, 50, 20)[10])
    printed = project.pipeline("--until", monday(11), settings=(tmp_path / "settings.toml").read_text())
    assert "3 files had moved" in printed and "k = 3" in printed and "group_by = community" in printed
    assert len(project.rows("posts", "post_id")) == posts + week.count(b"\n")
    assert json.loads((project.warehouse / "_warehouse.json").read_text()) == {"format_version": FORMAT_VERSION}
    assert project.cutoffs("recommendations") == [(monday(10),), (monday(11),)]
    assert set(lists) <= set(project.rows("recommendations", "user_id", "rank", "hashtag"))
    assert {is_author for (is_author,) in project.rows("users", "is_author")} == {True}


def test_reading_one_of_its_files_again_loses_nothing(project):
    """Format 1 kept neither the versions of latest.csv apart, nor that file's copy of the shared post."""
    project.ingest()
    project.run("ingest", "--input", project.archive / "latest.csv", "--timezone", "Asia/Tokyo")
    found = {
        (text, time.hour)
        for user, text, time in project.rows("posts", "user_id", "text", "created_at")
        if user == "ann"
    }
    assert found == {("old", 10), ("own", 10), ("shared", 10), ("shared", 1)}


def test_its_posts_gain_the_new_columns_without_their_files(project):
    before = project.rows("posts", "post_id", "text")
    assert "from format 1 to" in project.run("maintain")
    assert project.rows("posts", "post_id", "text") == before
    found = project.rows("posts", "text", "is_repost", "links")
    assert all(is_repost == text.startswith("RT @") and links == [] for text, is_repost, links in found)
    assert ("en",) in tables.read(project.warehouse / "posts").select(["language"]).to_pandas().itertuples(False, None)


def test_posts_that_it_misread_are_corrected_and_not_doubled(project):
    before = project.rows("posts", "post_id")
    assert "Reading" in project.ingest() and project.rows("posts", "post_id") == before
    synthetic = [row for row in project.rows("posts", "post_id", "language") if row[0].isdigit()]
    assert {language for _, language in synthetic} == {"en"}  # as the files state, which the text does not always show
    assert "Nothing new to read" in project.ingest()
