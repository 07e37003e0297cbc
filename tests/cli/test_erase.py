import os
from datetime import UTC, datetime

import pytest
from deltalake import DeltaTable
from pyspark.sql import functions as F

from spark_hashtags.recommend.tables import NEIGHBOURS
from spark_hashtags.runtime.sessions import configured
from spark_hashtags.suggest.tables import SUGGEST_INDEX
from spark_hashtags.warehouse.erased import Erased
from spark_hashtags.warehouse.erased_names import ErasedNames, seal
from spark_hashtags.warehouse.schema import Column, Holds
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables import all_tables
from spark_hashtags.warehouse.tables.ingest import POSTS, TOMBSTONES
from tests.cli.project import Project
from tests.ingest.samples import IDS, V1, lines, table, v1
from tests.tables import files_holding

ANN = "1100110011"


def test_an_id_or_a_bare_handle_is_erased_and_an_account_that_took_over_the_handle_is_not(warehouse):
    stones = [("user", "11"), ("user", "ann"), ("user", "di"), ("handle", "di"), ("post", "22")]
    erased = Erased.of(warehouse.rows(TOMBSTONES, [{"kind": kind, "id": one} for kind, one in stones]))
    people = [("11", None), ("ann", "Ann"), ("44", "Di"), ("99", "Ann"), ("22", None)]
    rows = [{"user_id": one, "user_name": name, "text": "own", "interactions": []} for one, name in people]
    for kind, one, name in [("repost", "11", None), ("mention", None, "ann"), ("reply", "99", "ann")]:
        edge = {"kind": kind, "user_id": one, "user_name": name}
        rows.append({"user_id": "33", "text": kind, "interactions": [edge]})
    left = erased.drop(warehouse.rows(POSTS, rows)).withColumns(erased.redactions()).collect()
    assert sorted((row.user_id, row.text, len(row.interactions)) for row in left) == [
        ("22", "own", 0),
        ("33", "", 0),
        ("33", "mention", 0),
        ("33", "reply", 1),
        ("99", "own", 0),
    ]


def test_erased_people_leave_every_table_and_file_and_stay_out(cli, spark, tmp_path):
    def by(number, user_id, name, text):
        return v1(0, "Ann", text) | {"id_str": str(number), "user": {"id_str": user_id, "screen_name": name}}

    def erase(*people):
        return cli("erase", "--warehouse", project.warehouse, "--user", *people)

    project = Project(cli, tmp_path)
    tweets = lines(*V1, by(1, "11", "Ann", "#secret"), by(2, "5", "Twin", "a"), by(3, "6", "Twin", "b"))
    tweets = tweets.replace('"11"', f'"{ANN}"')
    project.save("a.json", tweets)
    project.save("b.csv", table(["user", "date", "text"], ["ANN", "2021-03-01", "Tea"], ["di", "2021-03-01", "Tea"]))
    follows = project.save("../follows.csv", f"follower,followee\n22,{ANN}\nann,33\n22,33\n")
    project.ingest("--follows", follows)
    warehouse, keys = Warehouse(spark, str(project.warehouse)), {"model": "m", "as_of": datetime.now(UTC)}
    pairs = [{"user_id": "22", "neighbour_user_id": other} for other in (ANN, "33")]
    pairs += [{"hashtag": "soon", "neighbour_hashtag": other} for other in ("secret", "harbour")]
    warehouse.append(NEIGHBOURS, warehouse.rows(NEIGHBOURS, [keys | pair for pair in pairs]))
    assert files_holding(project.warehouse, "Tea", "secret", ANN) == {
        "posts",
        "users",
        "user_names",
        "follows",
        "neighbours",
    }

    commits = project.commits()
    for people, cause in [(["@twin"], "5, 6"), (["22", "nobody"], "no user nobody")]:
        status, printed = erase(*people)
        assert (status, project.commits()) == (2, commits) and cause in printed

    def assert_erased():
        assert files_holding(project.warehouse, "Tea", "secret") == set()
        assert files_holding(project.warehouse, ANN) == {"tombstones", "_builds"}
        assert project.rows("posts", "post_id", "text", "hashtags", "interactions") == [
            (IDS[1], "", ["café", "harbour"], []),
            (IDS[2], "@Ann see you there #soon", ["soon"], []),
            ("2", "a", [], []),
            ("3", "b", [], []),
        ]
        assert project.rows("users", "user_id") == [("22",), ("33",), ("5",), ("6",)]
        assert project.rows("follows", "follower_id", "followee_id") == [("22", "33")]

    status, printed = erase("@Ann", "di")
    assert status == 0 and "posts 4" in " ".join(printed.split())
    assert_erased()
    assert project.rows("neighbours", "neighbour_user_id", "neighbour_hashtag") == [("33", None), (None, "harbour")]

    # The same posts in another file, and an id for the person who had only a handle.
    project.save("c.json", tweets + lines(by(4, "44", "Di", "Tea")))
    follows.write_text(follows.read_text() + "di,22\n")
    assert "erasures removed 3 posts" in project.ingest("--follows", follows)
    assert_erased()


@pytest.mark.parametrize("named", ["@Ann", ANN])
def test_someone_who_was_only_reposted_is_erased(project, named):
    for name in ("a.json", "b.json"):  # so that post_copies has the repost too
        project.save(name, lines(V1[1]).replace('"11"', f'"{ANN}"') + "\n" * len(name.strip("a")))
    project.ingest()
    assert files_holding(project.warehouse, "Tea", ANN) == {"posts", "post_copies"}
    project.run("erase", "--user", named)
    assert files_holding(project.warehouse, "Tea", ANN) == {"tombstones", "_builds"}
    assert project.rows("posts", "text", "interactions") == [("", [])]


def test_erasure_is_true_where_the_platform_turns_deletion_vectors_on(project, classic):
    warehouse = Warehouse(classic, str(project.warehouse))
    with configured(classic, {"spark.databricks.delta.properties.defaults.enableDeletionVectors": "true"}):
        posts = [
            {"post_id": str(n), "user_id": user, "text": text}
            for n, (user, text) in enumerate([(ANN, "secret"), ("2", "b")])
        ]
        warehouse.append(POSTS, warehouse.rows(POSTS, posts))
        assert DeltaTable(project.warehouse / "posts").protocol().min_reader_version == 1
        classic.sql(
            f"ALTER TABLE delta.`{warehouse.path(POSTS)}` SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
        )
        assert "needs Spark" in project.run("erase", "--user", ANN, "--engine", "embedded", status=2)
        (mine := project.warehouse / "posts" / "2021.csv").write_text("mine")
        os.utime(mine, (0, 0))
        project.run("erase", "--user", ANN)
    assert mine.read_text() == "mine"
    assert files_holding(project.warehouse, "secret", ANN) == {"tombstones", "_builds"}
    assert [row.text for row in warehouse.read(POSTS).collect()] == ["b"]


def test_a_column_of_text_must_say_what_it_holds_and_a_name_means_one_thing():
    with pytest.raises(TypeError):
        Column("nickname", "array<string>", "Undeclared")
    columns = [column for table in all_tables().values() for column in table.columns]
    people = {column.name: column.holds for column in columns if column.holds in (Holds.USER, Holds.HANDLE)}
    assert all(column.holds == people.get(column.name, column.holds) for column in columns)
    assert {column.name for column in columns if column.name.endswith(("user_id", "user_name"))} <= set(people)


@pytest.mark.parametrize(
    ("text", "is_changed"),
    [
        ("/data/Quillon_tweets.csv", True),
        ("row 3: '_zed_' is no time", True),
        ("/data/ann.bsky.social.json", True),
        ('{"ingest":{"input":["x/quillon.csv"],"author":"@Quillon"}}', True),
        ('{"quillon":11,"author":"quillon_b"}', False),
        ("/data/quillons/11.csv", False),
    ],
)
def test_a_name_leaves_a_path_a_message_or_a_setting(text, is_changed):
    names = ErasedNames({seal(name) for name in ("quillon", "_zed_", "ann.bsky.social", "11")})
    scrubbed = names.scrub(text)
    assert (scrubbed != text) == is_changed and names.scrub(scrubbed) == scrubbed
    assert not is_changed or not any(name in scrubbed.lower() for name in ("quillon", "zed", "ann."))


def test_no_file_keeps_the_handle_or_the_text(project, either_engine):
    """In a repost's indexed copy, a repost that names no one, a file's name, --author, and other people's links."""
    words = "my umbrella is purple #rain"
    own = project.save("../Quillon_tweets.csv", table(["date", "text"], ["2021-03-01 10:00", words]))
    links = ("https://twitter.com/Quillon/status/1", "https://example.org/news")
    others = [
        ["bo", "2021-03-01 11:00", f"RT @Quillon: {words}", "true", ""],
        ["cy", "2021-03-01 12:00", words, "true", ""],
        ["di", "2021-03-01 13:00", "look at this #rain", "false", " ".join(links)],
    ]
    project.save("others.csv", table(["user", "date", "text", "is_retweet", "urls"], *others))
    project.run("ingest", "--input", own, "--author", "Quillon", "--engine", "embedded")
    project.prepare()
    warehouse = Warehouse(either_engine, str(project.warehouse))
    index = warehouse.read(POSTS).withColumns(
        {"as_of": F.current_timestamp(), "words": F.lit(None), "run_id": F.lit("")}
    )
    warehouse.append(SUGGEST_INDEX, index)
    assert files_holding(project.warehouse, "quillon", "umbrella") >= {"posts", "runs", "source_files", "suggest_index"}

    project.run("erase", "--user", "@quillon")
    assert files_holding(project.warehouse, "quillon", "umbrella") == set()
    left = [("bo", "", []), ("cy", "", []), ("di", "look at this #rain", [links[1]])]
    assert project.rows("posts", "user_id", "text", "links") == left
    assert project.rows("suggest_index", "user_id") == [("di",)]


def test_an_account_whose_posts_a_notice_deleted_can_still_be_erased(project):
    project.save("a.json", lines(v1(0, "Ann", "my umbrella"), v1(1, "Bob", "Tea")).replace("Ann", "Quillon"))
    project.ingest()
    (post_id, _), _ = sorted(project.rows("posts", "post_id", "text"), key=lambda row: row[1] == "Tea")
    project.save("b.json", lines({"delete": {"status": {"id_str": post_id}}}))
    project.ingest()
    assert project.rows("posts", "text") == [("Tea",)] and files_holding(project.warehouse, "umbrella")
    project.run("erase", "--user", "quillon")
    assert files_holding(project.warehouse, "quillon", "umbrella") == set()
