import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.slow.harness import assert_same_tables, finish, job_flags, running, submit, table_names, wait_until

pytestmark = pytest.mark.slow

INGESTED = {"posts", "users", "follows", "rejects", "tombstones"}
MAIN_TABLES = {"ingest": "posts", "train_hcwmf": "forecasts", "dimensions": "user_weeks", "build_core": "core"}


def with_posts(reference, warehouse):
    for name in (*INGESTED, "source_files"):
        shutil.copytree(reference / name, warehouse / name)
    shutil.copy(reference / "_warehouse.json", warehouse)


@pytest.mark.parametrize("job", MAIN_TABLES)
def test_a_driver_killed_during_a_write(cli, archive, reference, tmp_path, job):
    flags, table = job_flags(job, archive, tmp_path), tmp_path / MAIN_TABLES[job]
    reference = reference(job)
    if job != "ingest":
        with_posts(reference, tmp_path)
    with running(submit(job, *flags)) as driver:
        wait_until(lambda: any(table.rglob("*.parquet")), driver)

    finished = table_names(tmp_path)
    assert table.name not in finished, "the kill came too late"
    if finished:
        assert_same_tables(tmp_path, reference, finished)
    status, printed = cli(job, *flags)
    assert status == 0, printed
    assert_same_tables(tmp_path, reference, table_names(tmp_path) | {table.name})


def test_two_jobs_at_once(archive, reference, tmp_path):
    command = submit("ingest", *job_flags("ingest", archive, tmp_path))
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(running(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)) for _ in "ab"]
        printed = "".join(job.communicate()[0] for job in jobs)
    assert sorted(job.returncode for job in jobs) == [0, 2] and "is being written by run" in printed, printed
    assert_same_tables(tmp_path, reference("ingest"), INGESTED)


def test_an_executor_killed_during_training(archive, reference, tmp_path):
    reference = reference("train_hcwmf")
    with_posts(reference, tmp_path)
    script, flags = Path(__file__).with_name("lose_an_executor.py"), job_flags("train_hcwmf", archive, tmp_path)
    assert "Killed an executor" in finish(submit(script, *flags, master="local-cluster[2,1,1024]"))
    assert_same_tables(tmp_path, reference, table_names(tmp_path) | {"forecasts"})
