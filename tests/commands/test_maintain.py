from datetime import UTC, datetime

from spark_hashtags.warehouse.tables.dataset import CORE


def test_old_cutoffs_and_small_files_go_and_the_rest_stays(cli, warehouse, tmp_path):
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
