"""The job as a user runs it, week after week."""

import gzip

import pytest

from spark_hashtags.ingest.load import splits
from spark_hashtags.ingest.load.file_records import FileRecords
from tests.ingest.samples import HEADER, IDS, LONG, ROWS, TIMES, V1, lines, table, v1


def deletion(post_id):
    return {"delete": {"status": {"id_str": post_id}}}


def numbered(*numbers):
    return [v1(0, "Ann", f"post {number}") | {"id_str": str(number)} for number in numbers]


def test_an_archive_that_grows_and_changes(project):
    project.save("a.csv", table(HEADER, [*ROWS[0][:4], "Tea…"], ROWS[2]))
    project.save("b.json", lines(V1[1], V1[1], deletion("7")) + "{broken}\n" + lines(*numbered(*range(10, 20))))
    project.save("notes.txt", "Collected in March.")
    follows = project.save("../follows.csv", "follower,followee\n@Bob,ann\n22,11\n33,di\n")
    users = project.save("../users.csv", "user_id,party\n11,Green\n")
    printed = project.ingest("--follows", follows, "--users", users)
    assert "13 posts, 1 duplicates, 1 notices, 1 rejects" in printed and "Skipped" in printed
    assert project.accounts() == {
        "a.csv": (2, 2, 0, 0, 0),
        "b.json": (14, 11, 1, 1, 1),
        "notes.txt": (0, 0, 0, 0, 0),
        "follows.csv": (3, 0, 0, 3, 0),
        "users.csv": (1, 0, 0, 1, 0),
    }
    assert project.rows("rejects", "source", "position") == [(str(project.archive / "b.json"), 4)]
    assert project.rows("follows", "follower_id", "followee_id") == [("22", "11"), ("33", "di")]

    commits = project.commits()
    assert "Nothing new to read" in project.ingest("--follows", follows, "--users", users)
    assert project.commits() == commits

    # b is mended and longer. c has a fuller copy of a's post, a post deleted earlier, a deletion and a new author.
    project.save("b.json", lines(V1[1], deletion("7"), *numbered(*range(10, 21))))
    newcomer = numbered(30)[0] | {"user": {"id_str": "44", "screen_name": "Di"}}
    project.save("c.json.gz", gzip.compress(lines(V1[0], *numbered(7), deletion(IDS[2]), newcomer).encode()))
    assert "Reading 2 files" in project.ingest()
    texts = project.rows("posts", "post_id", "text")
    assert [post_id for post_id, _ in texts] == sorted([*IDS[:2], *map(str, range(10, 21)), "30"])
    assert dict(texts)[IDS[0]] == LONG
    accounts = project.accounts()
    assert (accounts["b.json"], accounts["c.json.gz"], len(accounts)) == ((13, 12, 0, 1, 0), (4, 2, 1, 1, 0), 6)
    assert project.rows("rejects", "source") == []
    assert project.rows("tombstones", "kind", "id") == [("post", IDS[2]), ("post", "7")]
    assert project.rows("follows", "follower_id", "followee_id") == [("22", "11"), ("33", "44")]
    assert project.rows("users", "user_id", "attributes") == [("11", [("party", "Green")]), ("22", None), ("44", None)]


def test_a_run_that_dies_before_its_last_commit_doubles_nothing(project, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    # Without ids, and with the zone forgotten at first: the second reading gives other ids.
    project.save("a.csv", table(["user", "date", "text"], *[["ann", "2021-03-14 11:09:26", "hi"]] * 2))
    project.save("b.json", lines(*numbered(*range(10, 20)), deletion("10")) + "{broken}\n")
    with monkeypatch.context() as patch:
        patch.setattr(FileRecords, "write_source_files", die)
        project.ingest(status=130)
    assert len(project.rows("posts", "post_id")) == 10 and "was killed" in project.run("status")

    assert "read as America/New_York" in project.ingest("--timezone", "America/New_York")
    assert project.rows("posts", "created_at") == [(TIMES[0],)] * 10
    assert project.accounts() == {"a.csv": (2, 1, 1, 0, 0), "b.json": (12, 10, 0, 1, 1)}
    assert (project.rows("rejects", "position"), project.rows("tombstones", "id")) == ([(12,)], [("10",)])


def test_a_split_file_a_cut_file_and_a_delta_table(project, spark, monkeypatch):
    monkeypatch.setattr(splits, "_MIN_TASK_BYTES", 1)
    sound = lines(*numbered(*range(1, 301)))
    project.save("large.json", sound + "{broken}\n" + sound)
    project.save("cut.json", lines(*numbered(400, 401))[:-30])
    for rows in (ROWS[:1], ROWS[1:]):  # the first version's file stays in the folder
        spark.createDataFrame(rows, HEADER).write.format("delta").mode("overwrite").save(str(project.archive / "delta"))
    assert "cut.json is truncated" in project.ingest()
    assert project.accounts() == {
        "large.json": (601, 300, 300, 0, 1),
        "cut.json": (2, 1, 0, 0, 1),
        "delta": (2, 2, 0, 0, 0),
    }
    assert project.rows("rejects", "position") == [(2,), (301,)]
    assert len(project.rows("posts", "post_id")) == 303


@pytest.mark.parametrize(
    ("content", "causes"),
    [
        ("Dear diary", ["holds no posts", "neither JSON nor a table"]),
        (lines(*V1) + "{broken}\n", ["1 of 4 records", "line 4", "--max-rejects"]),
        (table(HEADER, *ROWS).encode("cp1252"), ["is not UTF-8", "--encoding"]),
        (table(["user", "date", "text"], ["ann", "03/04/2021", "hi"]), ["03/04/2021", "--date-order"]),
    ],
    ids=["no posts", "rejects", "encoding", "date order"],
)
def test_a_refusal_names_file_and_remedy_and_writes_nothing(project, content, causes):
    path = project.save("posts.txt", content)
    printed = project.ingest(status=2)
    assert all(cause in printed for cause in [str(path), *causes]), printed
    assert project.commits() == []


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--input", "missing"], "no file at missing"),
        (["--timezone", "New York"], "America/New_York?"),
        (["--encoding", "ansi-ish"], "cp1252"),
        (["--column", "txet=body"], "text"),
    ],
)
def test_a_wrong_flag_is_refused_before_the_warehouse_is_touched(project, flags, remedy):
    project.save("a.json", lines(*V1))
    assert remedy in project.ingest(*flags, status=2)
    assert not project.warehouse.exists()
