import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from spark_hashtags.synthetic.posts import user_id
from tests.processes import MODELS, finish, input_flags, job_flags, running, submit, wait_until
from tests.tables import assert_same_tables, versions

pytestmark = pytest.mark.slow

INGESTED = {"posts", "users", "follows", "rejects", "tombstones"}
REPLACED = {
    "train_hcwmf": "forecasts",
    "dimensions": "user_weeks",
    "build_core": "core",
    "recommend": "recommendations",
    "evaluate": "metrics",
    "trends": "spread",
}


def kill_while_writing(job, flags, table):
    """Kill the driver between its first new file in the table and the commit."""
    files, version = set(table.rglob("*.parquet")), versions(table.parent).get(table.name)
    with running(submit(Path(__file__).with_name("stall_commit.py"), table.name, job, *flags)) as driver:
        wait_until(lambda: set(table.rglob("*.parquet")) - files, driver)
    assert versions(table.parent).get(table.name) == version, "the kill came too late"


def forget_builds(warehouse, job):
    """Or the job would find its tables current."""
    for note in warehouse.glob(f"_builds/{job}*"):
        note.unlink()


def run_again(cli, job, flags):
    status, printed = cli(job, *flags)
    assert status == 0, printed


def test_a_driver_killed_while_it_ingests(cli, archive, reference, tmp_path):
    flags = job_flags("ingest", archive, tmp_path)
    kill_while_writing("ingest", flags, tmp_path / "posts")
    run_again(cli, "ingest", flags)
    assert_same_tables(tmp_path, reference, INGESTED)


@pytest.mark.parametrize(("job", "table"), REPLACED.items())
def test_a_driver_killed_while_it_replaces_results(cli, archive, reference, full, job, table):
    forget_builds(full, job)
    flags, before = job_flags(job, archive, full), versions(full)
    kill_while_writing(job, flags, full / table)
    assert_same_tables(full, reference)
    run_again(cli, job, flags)
    assert_same_tables(full, reference)
    assert versions(full)[table] == before[table] + 1
    assert versions(full)["post_scores"] == before["post_scores"]


def test_a_driver_killed_while_it_compacts(cli, reference, full):
    flags, before = ["--warehouse", full], versions(full)
    kill_while_writing("maintain", flags, full / "forecasts")
    assert_same_tables(full, reference)
    run_again(cli, "maintain", flags)
    assert_same_tables(full, reference)
    assert versions(full)["forecasts"] == before["forecasts"] + 1


def test_a_driver_killed_while_it_erases(cli, reference, full, tmp_path):
    undisturbed, flags = shutil.copytree(reference, tmp_path / "undisturbed"), ["--user", user_id(0), "--warehouse"]
    kill_while_writing("erase", [*flags, full], full / "posts")
    assert_same_tables(full, reference, ["posts"])
    for warehouse in (full, undisturbed):
        run_again(cli, "erase", [*flags, warehouse])
    assert_same_tables(full, undisturbed)
    assert versions(full)["posts"] == versions(undisturbed)["posts"]


def test_a_killed_pipeline_goes_on_from_the_stage_that_it_was_in(cli, archive, reference, tmp_path):
    warehouse = tmp_path / "warehouse"
    flags = job_flags("pipeline", archive, warehouse)
    kill_while_writing("pipeline", flags, warehouse / "metrics")
    finished = versions(warehouse)
    assert finished.keys() >= {"posts", "trending", "forecasts", "user_weeks"} and "recommendations" not in finished
    run_again(cli, "pipeline", flags)
    assert_same_tables(warehouse, reference)
    assert {name: versions(warehouse)[name] for name in finished} == finished


def test_two_jobs_at_once(archive, reference, tmp_path):
    command = submit("ingest", *job_flags("ingest", archive, tmp_path))
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(running(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)) for _ in "ab"]
        printed = "".join(job.communicate()[0] for job in jobs)
    assert sorted(job.returncode for job in jobs) == [0, 2] and "is being written by run" in printed, printed
    assert_same_tables(tmp_path, reference, INGESTED)


def test_an_executor_killed_in_each_job(cli, archive, tmp_path):
    def commands(warehouse):
        jobs = {
            "ingest": input_flags(archive),
            **dict.fromkeys(("train-hcwmf", "dimensions", "build-core", "recommend", "evaluate", "trends"), ()),
            "maintain": [],
            "erase": ["--user", user_id(0)],
        }
        return [[job, *flags, "--config", str(MODELS), "--warehouse", str(warehouse)] for job, flags in jobs.items()]

    disturbed, calm = tmp_path / "disturbed", tmp_path / "calm"
    for job, *flags in commands(calm):
        run_again(cli, job, flags)
    script, properties = Path(__file__).with_name("lose_executors.py"), {"spark.driver.memory": "2g"}
    jobs = json.dumps(commands(disturbed))
    printed = finish(submit(script, jobs, master="local-cluster[2,1,1024]", properties=properties), cwd=tmp_path)
    print(*re.findall(r".* lost \d+ executors.*", printed), sep="\n")
    for job, *_ in commands(disturbed):
        assert re.search(rf"{job} lost [1-9]\d* executors, and ended with status 0", printed), printed[-4000:]
    assert_same_tables(disturbed, calm)
