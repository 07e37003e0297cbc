"""Nothing stale is served and nothing current is made again, as a weekly schedule would find."""

import errno
import json
import os
import time

import pytest

import spark_hashtags as sh
from spark_hashtags.data import stage as core
from spark_hashtags.jobs.pipeline import in_lanes, wanted_stages, with_pipeline_defaults
from spark_hashtags.pipeline import run
from spark_hashtags.runtime import embedded_delta
from spark_hashtags.runtime.scratch import Scratch
from spark_hashtags.settings import Options
from spark_hashtags.trends.settings import TrendSettings
from spark_hashtags.warehouse import lock
from spark_hashtags.warehouse.store import Warehouse
from tests.archives import QUICK, monday, weekly_files
from tests.cli.project import Project
from tests.processes import command
from tests.tables import versions

WEEKS = weekly_files(11)
UNTIL, AT = ("--until", monday(10)), f"{monday(10)}T00:00"
NO_REPORT = ("--skip", "report")
LATE = "user,date,text\nlate,{},#late\n"


@pytest.fixture
def project(project):
    project.save("weeks.jsonl", b"".join(WEEKS[:10]))
    return project


def settings_of(project, job, section):
    return [
        json.loads(text)[section]
        for _, name, text in project.rows("runs", "started_at", "job", "settings")
        if name == job
    ]


def test_a_second_pipeline_does_nothing_and_a_late_post_is_announced(project):
    project.pipeline(*UNTIL, settings=QUICK)
    assert set(project.states().values()) == {"current"} and len(project.states()) == 9
    assert project.cutoffs("core") == project.cutoffs("user_weeks") == [(monday(10),)]  # none for the backtest
    commits = project.commits()
    printed = project.pipeline(*UNTIL, settings=QUICK)
    assert project.commits() == commits and "report.html is current" in printed and "Lists for" in printed

    project.save("next week.jsonl", WEEKS[10])
    assert "stale" not in project.ingest()
    project.save("late.csv", LATE.format(monday(9)))
    printed = project.ingest()
    assert all(f"results of {stage} at {cutoff} are now stale" in printed for stage, cutoff in project.states())
    assert set(project.states().values()) == {"stale"} and "the posts have changed" in project.run("status")
    assert "shows stale results of recommend" in project.run(
        "report", *UNTIL, "--out", project.archive.with_name("r.html")
    )
    project.pipeline(*UNTIL, settings=QUICK)
    assert set(project.states().values()) == {"current"}


def test_only_settings_that_the_user_gave_change_a_default(project, monkeypatch):
    used, k_core = [], core.k_core
    monkeypatch.setattr(core, "k_core", lambda pairs, k: (used.append(k), k_core(pairs, k))[1])
    project.ingest()
    project.run("build-core", "--k", 3)
    project.save("late.csv", LATE.format(monday(2)))
    project.pipeline(*UNTIL, *NO_REPORT, settings=QUICK)
    project.save("next week.jsonl", WEEKS[10])
    assert "keeps the settings last given: k = 3" in project.pipeline("--until", monday(11), *NO_REPORT, settings=QUICK)
    assert set(used) == {3} and len(used) > 4
    assert [one["k"] for one in settings_of(project, "pipeline", "build_core")] == [3, 3]


def test_a_word_list_that_has_moved_fails_the_pipeline_until_it_is_cleared(project):
    words = project.save("../words.dic", "%\n1 social\n%\nfriend 1\n")
    project.ingest()
    project.run("dimensions", "--liwc", words, "--until", monday(9))
    words.unlink()
    assert "Cannot read" in project.pipeline(*UNTIL, settings=QUICK, status=2)
    assert ("pipeline", "failed") in project.rows("runs", "job", "status")
    assert "cannot be checked" in project.run("status")
    project.run("dimensions", "--liwc", "none", *UNTIL)
    project.pipeline(*UNTIL, *NO_REPORT, settings=QUICK)


def test_lists_are_made_again_if_the_core_changed_while_a_pipeline_lay_killed(project, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("spark_hashtags.jobs.pipeline.write_report", die)
        patch.setattr(run, "_finish", lambda *_: None)  # a kill records nothing
        project.pipeline(*UNTIL, settings=QUICK, status=130)
    ((killed,),), before = set(project.rows("recommendations", "run_id")), versions(project.warehouse)
    assert project.rows("runs", "run_id", "status") == [(killed, "running")]

    assert f"results of recommend at {AT} are now stale" in project.run("build-core", "--k", 2, *UNTIL)
    assert (killed, "killed") in project.rows("runs", "run_id", "status")
    project.pipeline(*UNTIL, *NO_REPORT, settings=QUICK)
    assert (killed,) not in project.rows("recommendations", "run_id")
    assert versions(project.warehouse)["forecasts"] == before["forecasts"]


def test_the_same_request_replaces_the_hashtags_that_it_no_longer_chooses(project):
    project.run("train-hcwmf", "--input", project.archive, "--top", 1, *UNTIL)
    project.save("burst.csv", "user,date,text\n" + "".join(f"u{n},2021-03-14 10:{n}:00,#late\n" for n in range(10, 60)))
    project.run("train-hcwmf", "--input", project.archive, "--top", 1, *UNTIL)
    assert set(project.rows("forecasts", "hashtag")) == set(project.rows("hcwmf_fits", "hashtag")) == {("late",)}


@pytest.mark.parametrize("mistake", ["flag", "stray post"])
def test_a_cutoff_far_past_the_posts_displaces_nothing(project, cli, mistake):
    def latest():
        query = "SELECT DISTINCT to_date(as_of) FROM latest_spread"
        return cli("sql", query, "--warehouse", project.warehouse, "--output", "csv")[1].split()[1:]

    if mistake == "stray post":
        project.save("stray.csv", LATE.format("2099-01-01"))
    project.ingest()
    assert ("ignores 1 stray post" in project.run("trends")) == (mistake == "stray post")
    real = project.cutoffs("spread")
    assert real[0][0] <= monday(10)
    assert "--drop-cutoff 2031-04-19T00:00" in project.run("trends", "--until", "2031-04-19")
    assert latest() == [real[0][0]]
    assert "2031-04-19T00:00 is far past the posts" in project.run("maintain", "--keep", 1)
    assert project.cutoffs("spread") == [*real, ("2031-04-19",)]
    assert "No result has the cutoff" in project.run("maintain", "--drop-cutoff", "2031-04-20", status=2)
    project.run("maintain", "--drop-cutoff", "2031-04-19")
    assert project.cutoffs("spread") == project.cutoffs("trending") == real
    assert list(project.states().values()) == ["current"]


@pytest.mark.parametrize("taken_over", [False, True])
def test_a_writer_that_stalled_stops_before_its_next_commit(project, monkeypatch, taken_over):
    project.ingest()
    commits, write_files, now = project.commits(), embedded_delta.EmbeddedDeltaTable._write_files, time.time

    def write_then_stall(*arguments):
        files = write_files(*arguments)
        if taken_over:
            for claim in (project.warehouse / lock.CLAIMS).iterdir():
                claim.unlink(missing_ok=True)
        else:
            monkeypatch.setattr(lock.time, "time", lambda: now() + lock.LAPSE_SECONDS + 1)
        return files

    monkeypatch.setattr(embedded_delta.EmbeddedDeltaTable, "_write_files", write_then_stall)
    assert "lock on" in project.run("build-core", status=2)
    assert {commit.parents[1].name for commit in set(project.commits()) - set(commits)} == {"runs"}


@pytest.mark.parametrize("trends_stored", [True, False])
@pytest.mark.parametrize("obstacle", ["a writer", "no permission"])
def test_the_report_reads_what_is_there(project, spark, monkeypatch, obstacle, trends_stored):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")  # as root, the folder's mode would not stop us

    project.ingest()
    if trends_stored:
        project.run("trends")
    page, folder = project.archive.with_name("report.html"), Warehouse(spark, str(project.warehouse)).folder
    with lock.sole_writer(folder, "other", "recommend"):
        if obstacle == "no permission":
            monkeypatch.setattr(type(folder), "_write", refuse)
        files = {path for path in project.warehouse.rglob("*") if path.is_file()}
        printed = project.run("report", "--out", page)
        assert {path for path in project.warehouse.rglob("*") if path.is_file()} == files
    assert ("missing or stale" in printed) != trends_stored
    assert f'"posts":{len(project.rows("posts", "post_id"))},' in page.read_text()


def test_a_warehouse_may_lie_under_any_name(cli, either_engine, tmp_path):
    project = Project(cli, tmp_path / "tweets [2021] é#?{1}")
    project.save("week.jsonl", WEEKS[0])
    project.ingest()
    project.run("build-core", "--k", 1)
    assert project.rows("core", "user_id")
    assert project.run("sql", "SELECT count(*) FROM latest_core").endswith(f" {len(project.rows('core', 'user_id'))}")
    assert list(tmp_path.iterdir()) == [project.archive.parent]


def test_a_full_disk_gets_one_message(project, monkeypatch):
    def write_to_a_full_device(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Scratch, "store", write_to_a_full_device)
    printed = project.ingest(status=2)
    assert "The disk is full" in printed and "Traceback" not in printed


def test_a_heap_that_is_too_small_gets_one_message(project, on_spark):
    project.save(
        "long.csv", "user,date,text\n" + "".join(f"u,2021-01-01,{n} {'word ' * 4_000}\n" for n in range(3_000))
    )
    heap = "--driver-memory 64m --conf spark.testing.reservedMemory=0 --driver-java-options -XX:+ExitOnOutOfMemoryError"
    small = {"PYSPARK_SUBMIT_ARGS": f"{heap} pyspark-shell"}
    done = command("ingest", "--input", project.archive, "--warehouse", project.warehouse, "--engine", "spark", **small)
    assert done.returncode == 2 and "SPARK_DRIVER_MEMORY" in done.stderr, done.stderr[-3000:]
    assert 'File "' not in done.stderr, done.stderr[-6000:]


def test_the_pipeline_runs_only_what_is_asked_for(project):
    project.ingest()
    warehouse = sh.open(project.warehouse)
    done = warehouse.run("pipeline", only=["trends", "build_core"], skip="report")
    assert set(done.results) == {"trends", "build-core"} and done.report is None
    with pytest.raises(sh.UserError):
        warehouse.run("pipeline", skip="trend")


def test_stages_that_share_an_earlier_one_share_a_lane():
    options = with_pipeline_defaults(Options(TrendSettings(group_by="community")))
    first, *others = ([stage.name for stage in lane] for lane in in_lanes(wanted_stages(options), options))
    assert first == ["dimensions", "build-core", "evaluate --study ranking", "recommend"]
    assert ["trends", "networks"] in others and ["outlook"] in others
