import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyspark
import pytest

from spark_hashtags.cli.main import execute
from spark_hashtags.forecast.blocking import ONE_TASK_USES
from tests import processes, tables

ROOT = Path(__file__).parents[2]
SMALL = ["--posts", "3000", "--users", "150", "--hashtags", "20", "--weeks", "2"]


def read(warehouse, name):
    return tables.read(warehouse / name).to_pandas()


def commits(warehouse):
    return sorted(warehouse.glob("*/_delta_log/*.json"))


@pytest.fixture(scope="module")
def demo(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert execute(["demo", "--out", str(folder), *SMALL]) == 0
    return folder


def test_the_demo_fills_the_tables_and_records_its_run(demo):
    forecasts, fits, runs = (read(demo / "warehouse", name) for name in ("forecasts", "hcwmf_fits", "runs"))
    assert len(read(demo / "warehouse", "posts")) == 3000
    cells = {(model, fit.hashtag): 24 * fit.users for model in ("hazard", "hcwmf") for fit in fits.itertuples()}
    assert forecasts.groupby(["model", "hashtag"]).size().to_dict() == cells
    assert read(demo / "warehouse", "forecast_totals").hashtag.value_counts().to_dict() == dict.fromkeys(
        fits.hashtag, 24
    )
    assert len(fits) == 10 and fits.converged.all()
    assert [len(history) for history in fits.loss_history] == fits.sweeps.tolist()
    (run,) = runs.itertuples()
    assert (run.status, run.as_of) == ("succeeded", pd.Timestamp("2021-01-18", tz="UTC"))
    assert set(forecasts.run_id) == {run.run_id}
    assert dict(run.inputs).items() >= {"posts": 0, "users": 0, "follows": 0}.items()
    assert json.loads(run.settings)["train_hcwmf"]["rank"] == 10
    assert all(len(read(demo / "warehouse", name)) for name in ("outlook", "recommendations"))
    assert read(demo / "warehouse", "surges").staged.any()


def test_running_again_replaces_only_its_own_rows(cli, spark, demo, tmp_path):
    warehouse = Path(shutil.copytree(demo / "warehouse", tmp_path / "copy"))
    before = read(warehouse, "forecasts")
    tag = before.groupby("hashtag").user_id.nunique().idxmax()  # rows come in any order, and it needs ten users
    flags = ["--hashtag", f"#{tag.upper()}", "--horizon", 3, "--model", "hazard"]
    status, printed = cli("train-hcwmf", "--warehouse", warehouse, *flags)
    assert status == 0
    sizes = before.groupby(["model", "hashtag"]).size().to_dict()
    sizes["hazard", tag] //= 8
    assert read(warehouse, "forecasts").groupby(["model", "hashtag"]).size().to_dict() == sizes

    status, rows = cli(*shlex.split(re.search(r"spark-hashtags (sql .*)", printed)[1]))
    assert (status, rows.count(tag)) == (0, 10)


def test_a_schema_gets_the_tables_and_views_of_a_warehouse_that_the_other_engine_began(cli, demo, classic, tmp_path):
    spark, warehouse = classic, Path(shutil.copytree(demo / "warehouse", tmp_path / "copy"))
    spark.sql(f"CREATE SCHEMA copied LOCATION '{tmp_path}/schema'")
    flags = ["--top", 1, "--until", "2021-01-12", "--model", "hcwmf", "--schema", "spark_catalog.copied"]
    assert cli("train-hcwmf", "--warehouse", warehouse, *flags)[0] == 0
    assert read(warehouse, "forecast_totals").as_of.nunique() == 1
    counts = [
        spark.table(f"copied.{name}").select("as_of").distinct().count() for name in ("forecasts", "latest_forecasts")
    ]
    assert counts == [2, 1]
    spark.sql("DROP SCHEMA copied CASCADE")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--hashtag", "absent"], "No post has the hashtag #absent"),
        (["--until", "2020-01-01"], "no posts before --until 2020-01-01T00:00"),
        (["--until", "2030-01-01"], "move --until closer"),
        (["--step", "5"], "diverged"),
        (["--model", "hazzard"], "Did you mean hazard"),
    ],
)
def test_a_refusal_leaves_the_tables_as_they_were(cli, demo, tmp_path, flags, message):
    (tmp_path / "more.csv").write_text("id,user,created_at,text\n1,newcomer,2021-01-15T10:00:00Z,#fresh\n")
    before = commits(demo / "warehouse")
    status, printed = cli("train-hcwmf", "--warehouse", demo / "warehouse", "--input", tmp_path / "more.csv", *flags)
    assert status == 2
    assert message in printed and "Traceback" not in printed
    assert commits(demo / "warehouse") == before


def test_the_demo_spoils_no_folder_or_warehouse(cli, demo, tmp_path):
    assert "other settings" in cli("demo", "--out", demo, "--seed", 1)[1]
    assert "holds other posts" in cli("demo", "--out", tmp_path, *SMALL, "--warehouse", demo / "warehouse")[1]


@pytest.mark.slow
def test_spark_submit_on_separate_executors_gives_the_local_result(cli, spark, tmp_path):
    """One hashtag is large enough to be split, so both paths run, with Delta's jars and the package shipped."""
    with (tmp_path / "posts.csv").open("w") as file:
        file.write("id,user,created_at,text\n")
        for n in range(ONE_TASK_USES + 1000):
            time = f"2021-01-{1 + n * n % 7:02d}T{n // 7 % 23 * n % 24:02d}:30:00Z"
            file.write(f"{n + 1},user{n % 4001 * (n % 5 + 1)},{time},#large {'#small' * (n % 1000 == 0)}\n")
    flags = ["--warehouse", tmp_path / "warehouse", "--horizon", "2", "--max-sweeps", "11"]
    environment = processes.environment()
    environment |= {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": str(Path(pyspark.__file__).parent)}
    environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    submit = [Path(environment["SPARK_HOME"], "bin", "spark-submit"), "--master", "local-cluster[2,1,1024]"]
    job = [ROOT / "jobs" / "train_hcwmf.py", "--input", tmp_path / "posts.csv", *flags]
    done = subprocess.run([*submit, *job], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " INFO " not in done.stderr

    def probabilities():
        return (
            read(tmp_path / "warehouse", "forecasts")
            .set_index(["model", "hashtag", "user_id", "bin_start"])
            .probability.sort_index()
        )

    on_cluster = probabilities()
    assert set(on_cluster.index.get_level_values("hashtag")) == {"large", "small"}
    assert cli("train-hcwmf", *flags)[0] == 0
    pd.testing.assert_series_equal(probabilities(), on_cluster, rtol=0, atol=1e-9)
