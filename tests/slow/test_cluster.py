"""A standalone cluster, with archive and warehouse on an S3-compatible server."""

import subprocess
import sys

import pytest
from pyarrow import fs

from tests.processes import (
    ROOT,
    SPARK_HOME,
    dependencies_only,
    environment,
    finish,
    pipeline_flags,
    running,
    server,
    submit,
)
from tests.tables import assert_same_tables

pytestmark = pytest.mark.slow


@pytest.fixture
def object_store():
    pytest.importorskip("moto", reason="pip install -e '.[dev,slow]'")
    with server(lambda host, port: [sys.executable, "-m", "moto.server", "-H", host, "-p", str(port)]) as address:
        yield f"http://{address}"


def test_a_standalone_cluster_on_s3_gives_the_tables_of_local_mode(archive, local_mode, object_store, tmp_path):
    # The only storage settings, for archive and warehouse, on driver and executors.
    variables = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": object_store,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    store = fs.S3FileSystem(
        access_key="test",
        secret_key="test",
        region="us-east-1",
        endpoint_override=object_store,
        allow_bucket_creation=True,
    )
    store.create_dir("bucket")
    fs.copy_files(str(archive), "bucket/archive", destination_filesystem=store)

    hadoop = next(SPARK_HOME.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    properties = {
        "spark.jars.packages": f"org.apache.hadoop:hadoop-aws:{hadoop}",
        "spark.pyspark.driver.python": sys.executable,
        "spark.pyspark.python": dependencies_only(tmp_path / "executors"),
    }
    flags = pipeline_flags("s3a://bucket/archive", "s3a://bucket/warehouse")
    script = [sys.executable, ROOT / "scripts" / "standalone_cluster.py", "--port", "0"]
    with running(script, stdout=subprocess.PIPE) as cluster:
        command = submit("pipeline", *flags, master=cluster.stdout.readline().strip(), properties=properties)
        finish(command, env=environment() | variables, cwd=tmp_path)

    (found := tmp_path / "found").mkdir()
    fs.copy_files("bucket/warehouse", str(found), source_filesystem=store)
    assert_same_tables(found, local_mode)
    assert store.get_file_info("bucket/warehouse.html").size
