import os
import re
import shutil
import time
from datetime import UTC, datetime

from spark_hashtags.data.tables import CORE
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.forecast.tables import FORECASTS
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import FOLLOWS


def test_old_cutoffs_and_small_files_go_and_the_rest_stays(cli, either_engine, tmp_path):
    warehouse = Warehouse(either_engine, str(tmp_path / "warehouse"))

    def maintain(*flags):
        return cli("maintain", "--warehouse", warehouse.uri, *flags)

    def files():
        return len(list((tmp_path / "warehouse/core").glob("as_of=*/*.parquet")))

    assert maintain()[0] == 2
    for user in "ab":
        rows = [{"as_of": datetime(2021, 3, day, tzinfo=UTC), "user_id": f"{user}{day}"} for day in (1, 8, 15)]
        warehouse.append(CORE, warehouse.rows(CORE, rows))

    status, printed = maintain("--keep", 2)
    assert status == 0 and "core 1 2" in " ".join(printed.split())
    assert files() == 8  # a query that began earlier can still finish
    assert "nothing to prune" in maintain("--retain-days", 0)[1]
    assert files() == 2
    assert sorted(row.user_id for row in warehouse.read(CORE).collect()) == ["a15", "a8", "b15", "b8"]


def test_replaced_files_stay_for_as_long_as_was_asked(cli, either_engine, tmp_path):
    warehouse, folder = Warehouse(either_engine, str(tmp_path)), tmp_path / "follows"
    for name in ("old", "new"):
        warehouse.overwrite(FOLLOWS, warehouse.rows(FOLLOWS, [{"follower_id": name}]))
    # Both commits happened 30 days ago.
    then = time.time() - 30 * 86_400
    log = folder / "_delta_log" / f"{1:020}.json"
    log.write_text(re.sub(r'"deletionTimestamp":\d+', f'"deletionTimestamp":{int(then * 1000)}', log.read_text()))
    for path in folder.rglob("*"):
        path.unlink() if path.suffix == ".crc" else os.utime(path, (then, then))
    moved = shutil.copytree(tmp_path, tmp_path / "copy")  # Spark remembers the logs that it has read

    for days, files in ((90, 2), (20, 1)):
        assert cli("maintain", "--warehouse", moved, "--retain-days", days)[0] == 0
        assert len(list(moved.glob("follows/*.parquet"))) == files


def test_each_study_model_and_bin_width_keeps_its_own_newest_cutoffs(project, spark):
    warehouse = Warehouse(spark, str(project.warehouse))

    def add(table, days, **series):
        rows = [series | {"as_of": datetime(2021, 3, day, tzinfo=UTC)} for day in days]
        warehouse.append(table, warehouse.rows(table, rows))

    add(METRICS, (1, 2, 3), study="ranking", model="ranker")
    add(METRICS, (1,), study="ranking", model="bll")
    add(METRICS, (20, 21, 22), study="forecast", model="ranker")
    add(FORECASTS, (1, 2), model="hazard", bin_seconds=86_400)
    add(FORECASTS, (2, 3, 4), model="hazard", bin_seconds=3_600)
    project.run("maintain", "--keep", 2)
    days = [(study, model, int(day[-2:])) for study, model, day in project.cutoffs("metrics", "study", "model")]
    assert days == [
        *(("forecast", "ranker", day) for day in (21, 22)),
        ("ranking", "bll", 1),
        *(("ranking", "ranker", day) for day in (2, 3)),
    ]
    days = [(width, int(day[-2:])) for width, day in project.cutoffs("forecasts", "bin_seconds")]
    assert days == [(3_600, 3), (3_600, 4), (86_400, 1), (86_400, 2)]
