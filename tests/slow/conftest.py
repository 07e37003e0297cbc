import functools

import pytest

from spark_hashtags.commands.cli import execute
from spark_hashtags.synthetic.archive import write_archive
from spark_hashtags.synthetic.world import World
from tests.slow.harness import job_flags


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write_archive(World(users=200, hashtags=40, posts=6000, weeks=8), folder)
    return folder


@pytest.fixture(scope="session")
def reference(spark, archive, tmp_path_factory):
    """The warehouse of an undisturbed run in local mode, once a job has run there."""
    warehouse = tmp_path_factory.mktemp("reference")

    @functools.cache
    def after(job):
        if job != "ingest":
            after("ingest")
        assert execute([job, *job_flags(job, archive, warehouse)]) == 0
        return warehouse

    return after
