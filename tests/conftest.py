import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from spark_hashtags.commands.cli import execute
from spark_hashtags.runtime.session import start_session
from spark_hashtags.warehouse.store import Warehouse

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark():
    properties = {"spark.master": "local[2]", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    session = start_session("tests", brief=True, properties=properties)
    yield session
    session.stop()


@pytest.fixture
def warehouse(spark, tmp_path):
    return Warehouse(spark, str(tmp_path / "warehouse"))


@pytest.fixture
def cli(spark, capsys):
    """Run a command line in the shared session; returns its status and everything that it printed."""

    def run(*arguments):
        capsys.readouterr()
        status = execute([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real public tweets, which the project cannot redistribute."""
    folder = os.environ.get("SPARK_HASHTAGS_TEST_DATA")
    if not folder:
        pytest.skip("SPARK_HASHTAGS_TEST_DATA does not name a folder of real tweets")
    return Path(folder)
