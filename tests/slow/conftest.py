import shutil

import pytest

from spark_hashtags.cli.main import execute
from spark_hashtags.synthetic.archive import write_archive
from tests.processes import WORLD, finish, job_flags, pipeline_flags, submit
from tests.tables import table_names


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write_archive(WORLD, folder)
    return folder


@pytest.fixture(scope="session")
def reference(spark, archive, tmp_path_factory):
    """The warehouse of an undisturbed pipeline, with one quick recommender."""
    warehouse = tmp_path_factory.mktemp("reference") / "warehouse"
    assert execute(["pipeline", *job_flags("pipeline", archive, warehouse)]) == 0
    return warehouse


@pytest.fixture
def full(reference, tmp_path):
    """A copy of it to disturb."""
    return shutil.copytree(reference, tmp_path / "full")


@pytest.fixture(scope="session")
def local_mode(archive, tmp_path_factory):
    """The warehouse that every platform must match: `pipeline` with the main models, on Spark in local mode."""
    warehouse = tmp_path_factory.mktemp("local") / "warehouse"
    finish(submit("pipeline", *pipeline_flags(archive, warehouse)))
    assert table_names(warehouse) > {"forecasts", "user_patterns", "audiences", "neighbours", "metrics", "spread"}
    return warehouse
