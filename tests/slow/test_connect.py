"""Spark's own Connect server, whose Python lacks the package, and a client that has no Java."""

import pyspark
import pytest

from spark_hashtags.runtime.delta_jars import CATALOG, EXTENSION
from spark_hashtags.runtime.versions import delta_coordinate
from tests.processes import SMALL_DATA, SPARK_HOME, command, dependencies_only, environment, pipeline_flags, server
from tests.tables import assert_same_tables, read

pytestmark = pytest.mark.slow


@pytest.fixture
def remote(tmp_path):
    def start(host, port):
        properties = SMALL_DATA | {
            "spark.connect.grpc.binding.address": host,
            "spark.connect.grpc.binding.port": port,
            "spark.jars.packages": delta_coordinate(pyspark.__version__),
            "spark.sql.extensions": EXTENSION,
            "spark.sql.catalog.spark_catalog": CATALOG,
            "spark.driver.memory": "3g",
            # A server's defaults are not the client's to choose.
            "spark.sql.session.timeZone": "America/New_York",
            "spark.sql.ansi.enabled": "false",
        }
        main_class = "org.apache.spark.sql.connect.service.SparkConnectServer"
        options = [f"--conf={key}={value}" for key, value in properties.items()]
        return [SPARK_HOME / "bin" / "spark-submit", "--master", "local[2]", "--class", main_class, *options]

    python = dependencies_only(tmp_path / "server")
    with server(start, env=environment() | {"PYSPARK_PYTHON": str(python)}, cwd=python.parent) as address:
        yield f"sc://{address}"


def test_a_client_without_java_gives_the_tables_of_local_mode(archive, local_mode, remote, tmp_path):
    def run(*arguments):
        done = command(*arguments, "--remote", remote, JAVA_HOME="", PATH=str(tmp_path))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    warehouse = tmp_path / "warehouse"
    assert "through Spark Connect" in run("doctor", "--warehouse", warehouse)
    run("pipeline", *pipeline_flags(archive, warehouse))
    assert {dict(versions)["engine"] for versions in read(warehouse / "runs")["versions"].to_pylist()} == {"remote"}
    assert_same_tables(warehouse, local_mode)
    counted = run("sql", "SELECT count(*) AS n FROM posts", "--warehouse", warehouse, "--output", "csv")
    assert counted.split() == ["n", str(len(read(local_mode / "posts")))]
