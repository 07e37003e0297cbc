"""Other people's files stay, other accounts stay out, and a corrected run is the one that is served."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time
from datetime import UTC, datetime

import deltalake
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_hashtags as sh
from spark_hashtags.errors import UserError
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.pipeline.workload import stored_posts
from spark_hashtags.runtime import embedded_delta, ports
from spark_hashtags.runtime.engines import Workload, choose_engine
from spark_hashtags.runtime.permissions import GROUP, OTHERS, denied_by
from spark_hashtags.runtime.scratch import using_scratch
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS
from tests.ingest.samples import table
from tests.processes import environment, running
from tests.tables import files_holding

ROWS = [(f"user{n % 3}", f"2021-03-{1 + n // 4:02} {10 + n % 4}:00", f"post {n} #t{n % 2}") for n in range(24)]
POSTS_FILE = table(["user", "date", "text"], *ROWS)
SPARK_LIKE = "part-00000-1b0c7a52-3c55-4f0e-9d7a-0d3c1e5f6a7b-c000.snappy.parquet"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name", ["posts/2021.csv", "Users/interviews.csv", "_scratch/notes.txt", "_writers/a.json", "core"]
)
def test_no_warehouse_starts_where_it_would_take_over_files(project, name):
    (own := project.warehouse / name).parent.mkdir(parents=True)
    own.write_text('{"mine": 1}')
    project.save("a.csv", POSTS_FILE)
    assert name in project.ingest(status=2)
    assert list(files_in(project.warehouse)) == [own]


def test_an_existing_warehouse_loses_only_what_we_wrote(project):
    project.save("a.csv", POSTS_FILE)
    (project.warehouse / "notes").mkdir(parents=True)
    project.ingest()
    stray = shutil.copy(
        next((project.warehouse / "posts").rglob("part-*.parquet")), project.warehouse / "posts" / SPARK_LIKE
    )
    mine = [
        project.warehouse / name for name in ("posts/2021.csv", "_scratch/notes.txt", "_writers/a.json", "core/a.csv")
    ]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    mine.append(project.warehouse / "users" / SPARK_LIKE)
    pq.write_table(pa.table({"user_id": ["mine"]}), mine[-1])
    for path in mine:
        os.utime(path, (0, 0))

    project.run("erase", "--user", "user0")
    project.run("maintain")
    assert "core/a.csv" in project.run("build-core", status=2)
    assert all(path.exists() for path in mine) and not stray.exists()
    assert files_holding(project.warehouse, "user0") == set() and len(project.rows("posts", "post_id")) == 16


def test_somebody_elses_delta_table_is_not_written_to(project):
    project.save("a.csv", POSTS_FILE)
    project.ingest()
    deltalake.write_deltalake(project.warehouse / "core", pa.table({"sample": [1]}))
    before = files_in(project.warehouse / "core")
    assert "not this program's" in project.run("build-core", status=2)
    assert files_in(project.warehouse / "core") == before


def open_to_others(*folders):
    paths = (path for folder in folders for path in (folder, *folder.rglob("*")))
    return [path for path in paths if stat.S_IMODE(path.stat().st_mode) & (GROUP | OTHERS)]


def test_what_is_made_is_no_more_readable_than_the_archive(project, either_engine, tmp_path):
    project.save("a.csv", POSTS_FILE).chmod(0o644)
    project.prepare()
    assert (project.warehouse / "posts").stat().st_mode & stat.S_IROTH
    project.save("b.csv", table(["user", "date", "text"], ["di", "2021-03-02 10:00", "private #t0"])).chmod(0o600)
    mask = os.umask(0o022)
    project.prepare()
    assert os.umask(mask) == 0o022
    project.run("build-core", "--k", 1)
    assert open_to_others(*project.warehouse.iterdir()) == []


def test_subsets_and_exports_are_as_private_as_their_warehouse(project, tmp_path):
    project.save("a.csv", POSTS_FILE).chmod(0o600)
    project.ingest()
    project.run("subset", "--where", "true", "--into", tmp_path / "subset")
    project.run("export", "SELECT text FROM posts", "--out", tmp_path / "rows.csv")
    assert open_to_others(*(tmp_path / "subset").iterdir(), tmp_path / "rows.csv") == []


def test_a_closed_folder_counts_unless_it_holds_the_warehouse_too(tmp_path):
    (closed := tmp_path / "closed").mkdir(mode=0o700)
    (file := closed / "a.csv").touch()
    file.chmod(0o640)
    assert denied_by([file], closed / "warehouse") == OTHERS
    assert denied_by([file], tmp_path / "warehouse") == GROUP | OTHERS


def test_the_embedded_engine_takes_no_second_connection(spark):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", spark.client._builder._port))
    assert spark.range(3).count() == 3


def test_a_process_that_connected_first_stops_the_job():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        client = f"import socket; socket.create_connection(('127.0.0.1', {port})).recv(1)"
        with running([sys.executable, "-c", client]) as stranger, server.accept()[0]:
            with pytest.raises(UserError):
                ports.close_to_others(port)
            assert stranger.wait(10) == 0


def test_where_the_port_cannot_be_closed_spark_is_chosen(spark, monkeypatch):
    monkeypatch.setattr(ports, "CAN_CLOSE", False)
    monkeypatch.setattr("spark_hashtags.runtime.engines.has_java", lambda: True)
    assert choose_engine("auto", Workload(10)) == "spark"


def test_a_spark_that_we_start_has_no_page_and_listens_only_here_with_a_secret(classic):
    assert classic.sparkContext.uiWebUrl is None and classic.conf.get("spark.authenticate") == "true"
    jvm = psutil.Process(classic._jvm.ProcessHandle.current().pid())
    listening = {one.laddr.ip for one in jvm.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_a_run_with_the_zone_corrected_is_served_and_kept(project):
    def served():
        return [
            row[0]
            for row in sh.sql("SELECT DISTINCT run_id FROM latest_core", project.warehouse, engine="embedded").collect()
        ]

    def run(*flags):
        project.run("build-core", "--k", 1, *flags)
        return [max(project.rows("runs", "started_at", "run_id"), key=lambda row: row[0])[1]]

    project.save("a.csv", POSTS_FILE)
    project.ingest()
    run()
    project.ingest("--timezone", "Asia/Tokyo")
    corrected = run()
    assert served() == corrected
    project.save("late.csv", table(["user", "date", "text"], ["di", "2021-03-01T00:00Z", "late #t0"]))
    project.ingest()
    run("--until", "2021-03-03")  # a look at the past displaces nothing
    assert served() == corrected
    project.run("maintain", "--keep", 1)
    assert {run_id for (run_id,) in project.rows("core", "run_id")} == set(corrected)


def test_the_latest_is_by_study_and_by_model_in_sql_and_in_the_reader(either_engine, tmp_path):
    warehouse = Warehouse(either_engine, str(tmp_path))
    days = [("ranking", "a", 1), ("ranking", "a", 2), ("ranking", "b", 1), ("forecast", "a", 3), ("forecast", "a", 9)]
    rows = [
        {"study": s, "model": m, "as_of": datetime(2021, 3, day, tzinfo=UTC), "run_id": "r", "value": day}
        for s, m, day in days
    ]
    warehouse.append(METRICS, warehouse.rows(METRICS, rows))
    expected = [("forecast", "a", 9), ("ranking", "a", 2), ("ranking", "b", 1)]
    assert (
        sorted(map(tuple, sh.sql("SELECT study, model, value FROM latest_metrics", tmp_path, engine="auto").collect()))
        == expected
    )
    reader = Reader(str(tmp_path))
    found = reader.read(METRICS, ["study", "model", "value"], reader.is_latest(METRICS)).to_pylist()
    assert sorted(tuple(row.values()) for row in found) == expected


def test_a_result_is_stale_once_any_column_of_the_posts_changes(project):
    project.save(
        "a.csv",
        table(
            ["user", "date", "text", "one", "two"], *((*row, "https://a.example", "https://b.example") for row in ROWS)
        ),
    )
    project.ingest("--column", "links=one")
    project.run("build-core", "--k", 1)
    project.ingest("--column", "links=two")
    assert set(project.states().values()) == {"stale"}


def test_a_condition_means_what_it_means_in_spark(project, cli, tmp_path):
    texts = ["#über", "#größe", "#haus", "#türen"]
    project.save("a.csv", table(["user", "date", "text"], *(("ann", "2021-03-01", text) for text in texts)))
    project.ingest()
    project.run("subset", "--where", r"text RLIKE '#\\w{4,}'", "--into", tmp_path / "subset")
    assert Reader(str(tmp_path / "subset")).read(POSTS)["text"].to_pylist() == ["#haus"]


def test_replaced_files_do_not_count_toward_the_choice_of_engine(project):
    project.save("a.csv", POSTS_FILE)
    project.ingest()
    project.ingest("--timezone", "Asia/Tokyo")
    assert stored_posts(project.warehouse) == len(ROWS)


def test_a_commit_fails_if_another_program_changed_the_table_meanwhile(warehouse, monkeypatch):
    rows, write_files = [{"follower_id": "a", "followee_id": "b"}], embedded_delta.EmbeddedDeltaTable._write_files

    def write_after_another(table, *arguments):
        files = write_files(table, *arguments)
        deltalake.write_deltalake(table._path, pa.table({"follower_id": ["x"], "followee_id": ["y"]}), mode="append")
        return files

    with using_scratch(warehouse.scratch):
        warehouse.append(FOLLOWS, warehouse.rows(FOLLOWS, rows))
        monkeypatch.setattr(embedded_delta.EmbeddedDeltaTable, "_write_files", write_after_another)
        with pytest.raises(UserError):
            warehouse.replace(FOLLOWS, warehouse.rows(FOLLOWS, rows), follower_id="a")
    assert sorted(row.follower_id for row in warehouse.read(FOLLOWS).collect()) == ["a", "x"]


_ENDLESS_WRITE = """
import os, signal, sys
from spark_hashtags.cli.main import execute
from spark_hashtags.data import stage

def endless(data, *_):
    rows = data.task.run.spark.range(10**13).where("xxhash64(id) = 1")
    return rows.selectExpr("'u' AS user_id", "'t' AS hashtag", "id AS uses", "1 AS rating")

stage.core_of = endless
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell turns it off for a job in the background
status = execute(sys.argv[1:])
sys.exit(status + ("SPARK_CONNECT_MODE_ENABLED" in os.environ))
"""


def test_ctrl_c_ends_a_job_in_mid_write_and_leaves_pyspark_as_it_was(project):
    project.save("a.csv", POSTS_FILE)
    project.ingest()
    command = [sys.executable, "-c", _ENDLESS_WRITE, "build-core", "--warehouse", project.warehouse]
    with running(command, env=environment(), stderr=subprocess.PIPE) as job:
        next(line for line in job.stderr if "Writing" in line)
        while not (project.warehouse / "core").exists():
            time.sleep(0.05)
        time.sleep(0.5)
        job.send_signal(signal.SIGINT)
        assert job.wait(60) == 130
    assert ("build_core", "failed") in project.rows("runs", "job", "status")
