"""Both engines on whole archives, with every recommender that both can run. The default run has a small such test."""

import pytest

from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.synthetic.archive import write_archive
from spark_hashtags.synthetic.world import World
from tests.archives import EDGE_CASES
from tests.cli.project import Project
from tests.tables import assert_same_tables, table_names

pytestmark = pytest.mark.slow
PORTABLE = [name for name, model in MODELS.items() if not model.needs_spark]


def compare(cli, on_spark, folder, archive, *flags, recommend=()):
    """`recommend` are flags for the core, which a tiny archive would otherwise lack."""
    projects = [Project(cli, folder / name) for name in ("embedded", "spark")]

    def run(project, engine):
        project.archive = archive
        project.pipeline("--engine", engine, *flags)
        project.run("build-core", "--engine", engine, *recommend)
        return cli("recommend", "--warehouse", project.warehouse, "--engine", engine, "--model", *PORTABLE)[0]

    status = run(projects[0], "embedded")
    with on_spark():
        assert run(projects[1], "spark") == status
    assert table_names(projects[0].warehouse) == table_names(projects[1].warehouse)
    assert_same_tables(projects[0].warehouse, projects[1].warehouse)
    return status


def test_the_demo(cli, on_spark, tmp_path):
    write_archive(World(), demo := tmp_path / "demo")
    lists = ("--users", demo / "users.csv", "--follows", demo / "follows.csv", "--group-by", "community")
    assert compare(cli, on_spark, tmp_path, demo / "tweets", *lists) == 0


def test_a_real_burst(cli, on_spark, tmp_path, shared_data):
    burst = shared_data / "bursts" / "bog13"
    assert compare(cli, on_spark, tmp_path, burst, "--timezone", "America/New_York", recommend=("--k", 2)) == 0


@pytest.mark.parametrize("name", EDGE_CASES)
def test_a_degenerate_archive(cli, on_spark, tmp_path, name):
    (path := tmp_path / "posts.csv").write_text(EDGE_CASES[name])
    assert compare(cli, on_spark, tmp_path, path, recommend=("--k", 1)) == (2 if name == "no hashtags" else 0)
