"""YARN in cluster deploy mode, whose driver has none of the user's files. Everything is on HDFS."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pyspark
import pytest
from pyarrow import fs

from spark_hashtags.runtime.stores import file_system
from spark_hashtags.runtime.versions import delta_coordinate
from tests.processes import MODELS, ROOT, SPARK_HOME, environment, finish, pipeline_flags, running, submit
from tests.tables import assert_same_tables

pytestmark = pytest.mark.slow
# A platform has its own PySpark and Delta, without pip's metadata. The rest only make the archive large.
LEFT_OUT = (
    "pyspark*",
    "py4j*",
    "delta",
    "delta_spark*",
    "*spark_hashtags*",
    "pysail*",
    "playwright*",
    "mypy*",
    "moto*",
)


@pytest.fixture
def hadoop():
    """The folder of its settings, and the URI of HDFS."""
    with running([sys.executable, ROOT / "scripts" / "yarn_cluster.py"], stdout=subprocess.PIPE) as cluster:
        settings, hdfs = (cluster.stdout.readline().strip() for _ in range(2))
        assert hdfs
        yield Path(settings), hdfs


def packed_environment(folder):
    """As docs/cluster.md says, but with the dependencies copied from this environment and not fetched again."""
    venv.create(folder, symlinks=True)
    own, packages = sysconfig.get_path("purelib"), sysconfig.get_path("purelib", vars={"base": folder})

    def left_out(parent, names):
        return shutil.ignore_patterns(*LEFT_OUT)(parent, names) if parent == own else ()

    shutil.copytree(own, packages, ignore=left_out, dirs_exist_ok=True)
    finish([sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "--no-deps", ROOT])
    archive = shutil.make_archive(os.fspath(folder), "tar", folder)
    shutil.rmtree(folder)
    return archive


def test_yarn_in_cluster_mode_gives_the_tables_of_local_mode(archive, local_mode, hadoop, tmp_path):
    settings, hdfs = hadoop
    store, _ = file_system(hdfs)
    store.create_dir("/archive/tweets")
    fs.copy_files(str(archive), "/archive", destination_filesystem=store)
    fs.copy_files(str(MODELS), "/settings.toml", destination_filesystem=store)

    # Containers inherit few variables, and one that chooses BLAS's kernels changes how the ranker's training rounds.
    variables = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
    variables["SPARK_LOCAL_IP"] = "127.0.0.1"
    properties = {
        "spark.submit.deployMode": "cluster",
        "spark.yarn.dist.archives": f"{packed_environment(tmp_path / 'environment')}#environment",
        "spark.pyspark.python": "./environment/bin/python",
        "spark.jars.packages": delta_coordinate(pyspark.__version__),
        "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
        "spark.yarn.maxAppAttempts": 1,
        **{f"spark.yarn.appMasterEnv.{name}": value for name, value in variables.items()},
        **{f"spark.executorEnv.{name}": value for name, value in variables.items()},
        "spark.executor.instances": 2,
        "spark.driver.memory": "2g",
        **{f"spark.{role}.memoryOverhead": "3g" for role in ("driver", "executor")},
    }
    flags = pipeline_flags(f"{hdfs}/archive", f"{hdfs}/warehouse", config=f"{hdfs}/settings.toml")
    try:
        command = submit("pipeline", *flags, master="yarn", properties=properties)
        finish(command, env=environment() | {"HADOOP_CONF_DIR": str(settings)}, cwd=tmp_path)
    finally:
        print(*(log.read_text() for log in settings.parent.glob("data/containers/*/*_000001/stdout")))  # the driver's

    (found := tmp_path / "found").mkdir()
    fs.copy_files("/warehouse", str(found), source_filesystem=store)
    assert_same_tables(found, local_mode)
    assert store.get_file_info("/warehouse.html").size
