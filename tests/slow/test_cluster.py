import socket
import subprocess
import sys

import pytest
from pyarrow import fs

from tests.processes import ROOT, dependencies_only, environment, finish, input_flags, running, submit, wait_until
from tests.tables import assert_same_tables, table_names

pytestmark = pytest.mark.slow

SETTINGS = """
[train_hcwmf]
top = 2
history = 96
[recommend]
model = ["ranker", "integrated"]
[evaluate]
study = ["consistency"]
"""


@pytest.fixture
def object_store():
    """The address of an S3-compatible server on loopback."""
    pytest.importorskip("moto", reason="pip install -e '.[dev,slow]'")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()

    def listening():
        with socket.socket() as client:
            return client.connect_ex((host, port)) == 0

    command = [sys.executable, "-m", "moto.server", "--host", host, "--port", str(port)]
    with running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        wait_until(listening, server)
        yield f"http://{host}:{port}"


def test_a_standalone_cluster_on_s3_gives_the_tables_of_local_mode(spark, cli, archive, object_store, tmp_path):
    credentials = {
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
    (config := tmp_path / "settings.toml").write_text(SETTINGS)
    common = ["--config", config, "--out", tmp_path / "report.html"]

    hadoop = spark._jvm.org.apache.hadoop.util.VersionInfo.getVersion()
    properties = {
        "spark.jars.packages": f"org.apache.hadoop:hadoop-aws:{hadoop}",
        "spark.hadoop.fs.s3a.endpoint": object_store,
        "spark.hadoop.fs.s3a.endpoint.region": "us-east-1",
        "spark.hadoop.fs.s3a.path.style.access": "true",
        "spark.pyspark.driver.python": sys.executable,
        "spark.pyspark.python": dependencies_only(tmp_path / "executors"),
        **{f"spark.executorEnv.{name}": value for name, value in credentials.items()},
    }
    flags = [*input_flags("s3a://bucket/archive"), "--warehouse", "s3a://bucket/warehouse", *common]
    script = [sys.executable, ROOT / "scripts" / "standalone_cluster.py", "--port", "0"]
    with running(script, stdout=subprocess.PIPE) as cluster:
        command = submit("pipeline", *flags, master=cluster.stdout.readline().strip(), properties=properties)
        finish(command, env=environment() | credentials, cwd=tmp_path)
    found, expected = tmp_path / "cluster", tmp_path / "local"
    found.mkdir()
    fs.copy_files("bucket/warehouse", str(found), source_filesystem=store)

    status, printed = cli("pipeline", *input_flags(archive), "--warehouse", expected, *common)
    assert status == 0, printed
    assert table_names(found) == table_names(expected) > {"forecasts", "user_patterns", "audiences", "neighbours"}
    assert_same_tables(found, expected)
