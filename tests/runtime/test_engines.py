"""Which engine runs, and that the two agree."""

import shutil
import time
from datetime import UTC, datetime

import pytest

from spark_hashtags.data.tables import CORE
from spark_hashtags.errors import UserError
from spark_hashtags.runtime import engines
from spark_hashtags.runtime.engines import CROSSOVER_POSTS, Workload, choose_engine
from spark_hashtags.runtime.sessions import configured
from spark_hashtags.synthetic.archive import write_archive
from spark_hashtags.synthetic.world import World
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables import all_tables
from tests.archives import EDGE_CASES, QUICK
from tests.cli.project import Project
from tests.processes import command, finish, submit
from tests.reports import assert_same_report
from tests.tables import assert_same_tables, table_names

LARGE, MLLIB = Workload(CROSSOVER_POSTS + 1), Workload(needs_spark="The model als is MLlib's")


@pytest.mark.parametrize(
    ("wanted", "workload", "java", "engine"),
    [
        ("auto", Workload(10), True, "embedded"),
        ("auto", LARGE, True, "spark"),
        ("auto", MLLIB, True, "spark"),
        ("auto", LARGE, False, "embedded"),
        ("embedded", LARGE, True, "embedded"),
        ("spark", Workload(10), True, "spark"),
    ],
)
def test_the_choice_of_engine(spark, monkeypatch, wanted, workload, java, engine):
    monkeypatch.setattr(engines, "has_java", lambda: java)
    monkeypatch.setattr(engines, "machine_memory", lambda: 64e9)
    assert choose_engine(wanted, workload) == engine
    monkeypatch.setenv("PYSPARK_GATEWAY_PORT", "1")  # as under spark-submit
    assert choose_engine(wanted, workload) == "spark"


def test_als_says_that_it_needs_spark(project, monkeypatch):
    assert "als is MLlib's, so it needs Spark" in project.run(
        "recommend", "--model", "als", "--engine", "embedded", status=2
    )
    monkeypatch.setattr(engines, "has_java", lambda: False)
    with pytest.raises(UserError, match="Install Java"):
        choose_engine("auto", MLLIB)


def test_without_java_a_process_goes_from_the_demo_to_the_report_and_ends(tmp_path):
    bare = {"JAVA_HOME": "", "PATH": str(tmp_path)}
    done = command("demo", "--out", tmp_path, "--posts", 300, "--users", 20, "--weeks", 2, **bare)
    assert done.returncode == 0 and "Starting the embedded engine" in done.stderr, done.stderr
    assert (tmp_path / "report.html").exists() and "Traceback" not in done.stderr


def test_an_archive_that_cannot_fit_goes_to_spark_or_is_refused(spark, monkeypatch):
    monkeypatch.setattr(engines, "machine_memory", lambda: 8e9)
    monkeypatch.setattr(engines, "has_java", lambda: True)
    assert choose_engine("auto", Workload(1_500_000)) == "spark"
    monkeypatch.setattr(engines, "has_java", lambda: False)
    with pytest.raises(UserError, match="Install Java"):
        choose_engine("auto", Workload(50_000_000))
    assert choose_engine("embedded", Workload(50_000_000)) == choose_engine("auto", Workload(1_000_000)) == "embedded"


@pytest.mark.parametrize("name", EDGE_CASES)
def test_the_pipeline_takes_a_degenerate_archive(project, name):
    project.save("posts.csv", EDGE_CASES[name])
    printed = project.pipeline()
    assert ("left out" in printed) == (name in ("no hashtags", "one user"))
    assert set(project.states().values()) == {"current"}


def test_both_engines_give_every_table_and_continue_each_others_warehouse(cli, on_spark, tmp_path):
    """Spark runs in the caller's session, in New York and without ANSI. Some users have no group, one no counts."""
    embedded, on_classic = (Project(cli, tmp_path / name) for name in ("embedded", "spark"))
    write_archive(World(users=40, hashtags=15, posts=1_200, weeks=10), files := tmp_path / "files")
    (files / "users.csv").write_text("".join((files / "users.csv").read_text().splitlines(True)[:30]))
    (files / "tweets" / "more.csv").write_text(
        "user,date,text\nplain,2021-02-01,#y2020a2021\nother,2021-02-02,#y2020a2021 @plain\n"
    )
    settings = QUICK.replace('"top-popularity"', '"ranker", "integrated", "knn-user"').replace(
        '["ranking"]', '["consistency"]'
    )
    flags = ("--users", files / "users.csv", "--follows", files / "follows.csv", "--group-by", "community")
    embedded.archive = on_classic.archive = files / "tweets"

    embedded.pipeline(*flags, settings=settings)
    embedded.run("suggest", "--untagged", "--n", 2)
    with (
        on_spark() as spark,
        configured(spark, {"spark.sql.session.timeZone": "America/New_York", "spark.sql.ansi.enabled": "false"}),
    ):
        assert "Starting Spark" in on_classic.pipeline(*flags, settings=settings)
        on_classic.run("suggest", "--untagged", "--n", 2)
        commits = embedded.commits()
        embedded.pipeline(*flags, settings=settings)
        assert embedded.commits() == commits
        stored = Warehouse(spark, str(embedded.warehouse)).read(CORE).select("as_of").toArrow()[0][0].as_py()
        assert stored == embedded.rows("core", "as_of")[0][0]
    unwritten = {"runs", "source_files", "post_copies", "user_names", "notices", "gaps", "tracked_terms"}
    assert table_names(on_classic.warehouse) == set(all_tables()) - unwritten
    assert_same_tables(embedded.warehouse, on_classic.warehouse)
    assert_same_report(tmp_path / "embedded" / "report.html", tmp_path / "spark" / "report.html")
    engines = [dict(found)["engine"] for one in (embedded, on_classic) for (found,) in one.rows("runs", "versions")]
    assert engines == ["embedded", "embedded", "spark", "spark"]

    commits = on_classic.commits()
    on_classic.pipeline(*flags, settings=settings)
    assert on_classic.commits() == commits


def test_spark_submit_runs_the_main_job_on_spark(project, on_spark, tmp_path):
    path = project.save("posts.csv", EDGE_CASES["no groups"])
    project.run("ingest", "--input", path)
    flags = ["--top", "2", "--bin", "1d", "--engine", "embedded"]
    shutil.copytree(project.warehouse, tmp_path / "submitted")
    assert "Starting Spark" in finish(submit("train_hcwmf", *flags, "--warehouse", tmp_path / "submitted"))
    project.run("train-hcwmf", *flags)
    assert_same_tables(tmp_path / "submitted", project.warehouse)


def test_ctrl_c_loses_no_rows_of_a_table_that_another_thread_is_replacing(spark, warehouse):
    row = {"as_of": datetime(2021, 1, 4, tzinfo=UTC), "user_id": "ann", "hashtag": "tea"}
    warehouse.append(CORE, warehouse.rows(CORE, [row]))
    signal = warehouse.folder.local / "started"

    def stalled(batches):
        signal.touch()
        time.sleep(1)
        yield from batches

    def press_ctrl_c():
        while not signal.exists():
            time.sleep(0.01)
        raise KeyboardInterrupt

    rows = warehouse.rows(CORE, [row | {"user_id": "bob"}])
    with pytest.raises(KeyboardInterrupt):
        warehouse.together(press_ctrl_c, lambda: warehouse.overwrite(CORE, rows.mapInArrow(stalled, rows.schema)))
    assert [one.user_id for one in warehouse.read(CORE).collect()] == ["ann"]
