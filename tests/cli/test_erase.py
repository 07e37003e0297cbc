from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from spark_hashtags.recommend.tables import NEIGHBOURS
from spark_hashtags.runtime.sessions import configured
from spark_hashtags.warehouse.erased import Erased
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS, TOMBSTONES
from tests.cli.project import Project
from tests.ingest.samples import IDS, V1, lines, table, v1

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


def files_holding(folder, *words):
    def content(path):
        return str(pq.ParquetFile(path).read().to_pylist()) if path.suffix == ".parquet" else str(path.read_bytes())

    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).parts[0] for path in files if any(word in content(path) for word in words)}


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
        assert files_holding(project.warehouse, "Tea", "secret", ANN) == {"tombstones"}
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
    assert files_holding(project.warehouse, "Tea", ANN) == {"tombstones"}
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
        project.run("erase", "--user", ANN)
    assert files_holding(project.warehouse, "secret", ANN) == {"tombstones"}
    assert [row.text for row in warehouse.read(POSTS).collect()] == ["b"]
