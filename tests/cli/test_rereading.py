"""Files that are overwritten, moved or read another way. No post is lost, and none is doubled."""

import shutil

import pytest

from tests.cli.project import Project
from tests.cli.test_ingest import numbered
from tests.ingest.samples import lines, table

NEW_YORK = ("--timezone", "America/New_York")


def idless(*texts):
    return table(["user", "date", "text"], *(["ann", "2021-03-01 10:00:00", text] for text in texts))


def hours(project):
    return sorted((text, time.hour) for text, time in project.rows("posts", "text", "created_at"))


def test_an_overwritten_file_keeps_its_earlier_posts_whatever_is_read_again(project):
    project.save("latest.jsonl", lines(*numbered(*range(100, 150))))
    project.ingest()
    project.save("latest.jsonl", lines(*numbered(*range(200, 205))))
    project.ingest()
    project.save("dates.csv", table(["user", "date", "text"], ["bob", "03/04/2021", "hi"]))
    assert "Reading 1 file," in project.ingest("--date-order", "day-first")
    assert len(project.rows("posts", "post_id")) == 56
    assert sorted(project.rows("source_files", "status", "posts")) == [("read", 1), ("read", 5), ("replaced", 50)]
    assert {source for (source,) in project.rows("posts", "source")} == {
        s for (s,) in project.rows("source_files", "source")
    }

    printed = project.ingest("--date-order", "month-first")
    assert "Reading 1 file," in printed and "removed 1 post that their earlier reading gave" in printed
    assert len(project.rows("posts", "post_id")) == 56


@pytest.mark.parametrize(
    "flags", [NEW_YORK, ("--date-order", "day-first"), ("--encoding", "cp1252"), ("--column", "text=body")]
)
def test_a_flag_that_cannot_affect_a_file_reads_nothing_again(project, flags):
    project.save("a.jsonl", lines(*numbered(1, 2)))
    project.ingest()
    assert "Nothing new to read" in project.ingest(*flags)


def test_reading_a_version_again_replaces_only_what_that_version_gave(project):
    project.save("latest.csv", idless("old", "both"))
    project.ingest()
    project.save("latest.csv", idless("both", "newer"))
    project.ingest()
    project.ingest(*NEW_YORK)
    assert hours(project) == [("both", 15), ("newer", 15), ("old", 10)]

    project.save("latest.csv", idless("newer", "the newest"))  # and at the same time another zone
    project.ingest("--timezone", "Europe/Paris")
    assert hours(project) == [("both", 15), ("newer", 9), ("old", 10), ("the newest", 9)]


@pytest.mark.parametrize("again", ["a.csv", "b.csv"])
def test_a_post_that_two_files_share_outlives_the_rereading_of_one(project, again):
    project.save("a.csv", idless("shared", "a"))
    project.save("b.csv", idless("shared", "b"))
    project.ingest()
    project.run("ingest", "--input", project.archive / again, *NEW_YORK)
    assert [hour for text, hour in hours(project) if text == "shared"] == [10, 15]
    project.ingest(*NEW_YORK)
    assert hours(project) == [("a", 15), ("b", 15), ("shared", 15)]


@pytest.mark.parametrize("move", [shutil.move, lambda old, new: shutil.copytree(old, new, copy_function=shutil.copy)])
def test_a_moved_file_is_recognised(project, move):
    project.save("a.csv", idless(*"abcdefghijkl") + "ann,never,bad\r\n")
    project.ingest(*NEW_YORK)
    project.archive = move(project.archive, project.archive.with_name("renamed"))
    assert "1 file had moved" in project.ingest()
    assert hours(project) == [(text, 15) for text in "abcdefghijkl"]
    for name in ("posts", "source_files", "rejects"):
        assert set(project.rows(name, "source")) == {(str(project.archive / "a.csv"),)}


def test_a_copy_beside_its_original_is_read_as_that_was(project):
    project.save("a.csv", idless("one"))
    project.ingest(*NEW_YORK)
    project.save("copy of a.csv", idless("one"))
    assert "1 duplicates" in project.ingest()
    assert hours(project) == [("one", 15)]


def test_users_follow_added_posts_as_if_made_from_all(cli, project, tmp_path):
    def by(number, day, name):
        return [number, "7", name, f"2021-03-{day:02}T10:00:00Z", "hi"]

    header = ["tweet_id", "user_id", "screen_name", "created_at", "text"]
    users = project.save("../users.csv", "user_name,party\nMiddle,Green\nsilent,Red\n")
    for number, day, name in [(1, 2, ""), (2, 3, "Middle"), (3, 1, "Early"), (4, 9, "")]:
        project.save(f"{number}.csv", table(header, by(number, day, name)))
        project.ingest("--users", users)
    whole = Project(cli, tmp_path / "whole")
    whole.run("ingest", "--input", project.archive, "--users", users)
    columns = ("user_id", "user_name", "attributes", "is_author", "named_at")
    assert project.rows("users", *columns) == whole.rows("users", *columns)
    assert project.rows("users", "user_id", "user_name", "is_author") == [
        ("7", "Middle", True),
        ("silent", "silent", False),
    ]
