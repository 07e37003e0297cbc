import shutil
from datetime import timedelta

import orjson
import pytest

from spark_hashtags.synthetic.archive import tweet
from spark_hashtags.synthetic.posts import chunk
from tests.processes import WORLD, job_flags
from tests.tables import assert_same_tables

pytestmark = pytest.mark.slow


def test_adding_a_week_gives_the_tables_of_a_run_from_scratch(cli, archive, reference, tmp_path):
    growing, warehouse = shutil.copytree(archive, tmp_path / "archive"), tmp_path / "warehouse"
    for file in (growing / "tweets").iterdir():
        file.unlink()
    last_week = (WORLD.end - timedelta(weeks=1)).timestamp()
    for late in (False, True):
        lines = (orjson.dumps(tweet(post)) for post in chunk(WORLD, 0) if (post.second >= last_week) == late)
        (growing / "tweets" / f"{late}.jsonl").write_bytes(b"\n".join(lines))
        status, printed = cli("pipeline", *job_flags("pipeline", growing, warehouse))
        assert status == 0, printed
    assert "3 files were as before" in printed
    assert cli("maintain", "--warehouse", warehouse, "--keep", 1)[0] == 0
    assert_same_tables(warehouse, reference)
