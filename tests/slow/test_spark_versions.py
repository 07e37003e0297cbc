"""The lines of Spark other than the installed one. Each is fetched from PyPI once, into pytest's cache."""

import sys

import pyspark
import pytest

from spark_hashtags.runtime.versions import DELTA_JARS, line_of
from tests.processes import environment, finish, pipeline_flags, submit
from tests.tables import assert_same_tables, read

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("line", sorted(DELTA_JARS.keys() - {line_of(pyspark.__version__)}))
def test_each_line_gives_the_same_tables(line, archive, local_mode, cache, tmp_path):
    home, warehouse = cache.mkdir(f"spark-{line}") / "pyspark", tmp_path / "warehouse"
    if not home.exists():
        finish([sys.executable, "-m", "pip", "install", "--no-deps", "--target", home.parent, f"pyspark=={line}.*"])
    command = submit("pipeline", *pipeline_flags(archive, warehouse), home=home)
    finish(command, env=environment() | {"SPARK_HOME": str(home)}, cwd=tmp_path)

    assert {line_of(dict(versions)["spark"]) for versions in read(warehouse / "runs")["versions"].to_pylist()} == {line}
    assert_same_tables(warehouse, local_mode)
