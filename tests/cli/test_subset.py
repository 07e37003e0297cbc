"""A subset is as if only its posts had been ingested."""

import shutil

import orjson
import pytest

from spark_hashtags.dimensions import parts
from tests.archives import monday, weekly_files
from tests.cli.project import Project
from tests.tables import assert_same_tables, table_names

WEEKS = weekly_files(5, posts_a_week=150, users=30)
USERS = "user_id,Party Name\n" + "".join(f"{10_000_000 + n},{'abc'[n % 3]}\n" for n in range(30))
WHERE = "`party name` != 'c' AND NOT is_repost"


def selected(week):
    lines = ((line, orjson.loads(line)) for line in WEEKS[week].splitlines(True))
    return b"".join(
        line for line, tweet in lines if (tweet["user"]["id"] - 10_000_000) % 3 != 2 and "retweeted_status" not in tweet
    )


@pytest.fixture
def parent(project, tmp_path):
    (tmp_path / "users.csv").write_text(USERS)
    for week in range(4):
        project.save(f"{week}.jsonl", WEEKS[week])
    project.ingest("--users", tmp_path / "users.csv")
    return project


@pytest.mark.parametrize("either_engine", ["embedded", pytest.param("spark", marks=pytest.mark.slow)], indirect=True)
def test_it_equals_an_ingest_of_its_posts_after_a_new_week_and_an_erasure(
    either_engine, parent, cli, tmp_path, monkeypatch
):
    child, direct = Project(cli, tmp_path / "child"), Project(cli, tmp_path / "direct")
    scored, score_posts = [], parts.score_posts
    monkeypatch.setattr(
        parts, "score_posts", lambda posts, lists: scored.append(posts.count()) or score_posts(posts, lists)
    )

    def compare(until):
        for one in (direct, child):
            one.run("dimensions", "--until", until)
            one.run("trends", "--group-by", "party name", "--until", until)
        assert_same_tables(direct.warehouse, child.warehouse, table_names(direct.warehouse) - {"rejects", "tombstones"})

    parent.run("dimensions", "--until", monday(4))
    parent.run("subset", "--where", WHERE, "--into", child.warehouse)
    for week in range(4):
        direct.save(f"{week}.jsonl", selected(week))
    direct.ingest("--users", tmp_path / "users.csv")
    compare(monday(4))
    assert scored[1] > 200 and scored[2] == 0

    for one, content in ((parent, WEEKS[4]), (direct, selected(4))):
        one.save("4.jsonl", content)
        one.ingest()
    compare(monday(5))
    assert set(child.states().values()) == {"current"}

    assert "is erased too" in parent.run("erase", "--user", "10000001")
    assert not any(b"10000001" in file.read_bytes() for file in child.warehouse.glob("[!t]*/**/*.parquet"))
    assert ("10000001",) not in child.rows("spread", "user_id") + child.rows("posts", "user_id")
    direct.run("erase", "--user", "10000001")
    compare(monday(5))
    child.run("report", "--out", tmp_path / "report.html")


def test_an_erasure_names_a_subset_that_it_cannot_reach_and_catches_up_with_it(parent, cli, tmp_path):
    child = Project(cli, tmp_path / "moved")
    parent.run("subset", "--where", "true", "--into", tmp_path / "first")
    shutil.move(tmp_path / "first", child.warehouse)
    assert f"{tmp_path / 'first'} was NOT erased" in parent.run("erase", "--user", "10000001")
    child.run("erase", "--user", "10000002")
    parent.save("4.jsonl", WEEKS[4])
    parent.ingest()
    assert cli("subset", "--into", child.warehouse)[0] == 0
    assert child.rows("posts", "post_id") == sorted(
        (post,) for post, user in parent.rows("posts", "post_id", "user_id") if user != "10000002"
    )
    shutil.rmtree(parent.warehouse)
    assert "this subset stays as it was" in child.run("build-core")


def test_it_says_when_posts_leave_and_does_not_follow_another_archive(parent, cli, tmp_path):
    child = Project(cli, tmp_path / "child")
    parent.run("subset", "--where", "`party name` = 'a'", "--into", child.warehouse)
    before = len(child.rows("posts", "post_id"))
    (tmp_path / "users.csv").write_text(USERS.replace(",a\n", ",b\n", 5))
    parent.ingest("--users", tmp_path / "users.csv")
    printed, kept = cli("subset", "--into", child.warehouse)[1], child.rows("posts", "post_id")
    assert 0 < len(kept) < before and f"{before - len(kept)} of its posts have left" in printed

    shutil.rmtree(parent.warehouse)
    for file in parent.archive.iterdir():
        file.unlink()
    parent.save("4.jsonl", WEEKS[4])
    parent.ingest("--users", tmp_path / "users.csv")
    assert "now has none of its posts" in cli("subset", "--into", child.warehouse)[1]
    assert child.rows("posts", "post_id") == kept


def test_mistakes_say_what_would_work_and_leave_nothing(parent, cli, tmp_path):
    def refused(where, into=tmp_path / "child" / "warehouse"):
        return parent.run("subset", "--where", where, "--into", into, "--engine", "embedded", status=2)

    misspelt = refused("partie = 'a'")
    assert ", party name." in misspelt and misspelt.count("edited_at") == 1
    assert "--where cannot be used" in refused("language = ")
    assert "only reads" in refused("true); DELETE FROM posts WHERE (true")
    assert "No post of" in refused("language = 'xx'")
    assert not (tmp_path / "child").exists()
    assert "already holds other data" in refused("true", parent.archive)
    assert "is a file. Give --into" in refused("true", tmp_path / "users.csv")
    assert "put numbers in quotes" in refused("`party name` = 2")
    assert "outside the warehouse" in refused("true", parent.warehouse)
    child = Project(cli, tmp_path / "child")
    parent.run("subset", "--where", f"created_at >= '{monday(2)}'", "--into", child.warehouse)
    assert "holds another subset" in refused("true")
    assert "Ingest them there" in child.run("ingest", "--input", parent.archive, status=2)
