import os

import pyspark
import pytest
from pyspark.sql import functions as F
from threadpoolctl import threadpool_info, threadpool_limits

from spark_hashtags.errors import UserError
from spark_hashtags.runtime import checks
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.delta_jars import JARS_VARIABLE
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.java import require_java
from spark_hashtags.runtime.placement import balance, partition_labels
from spark_hashtags.runtime.reach import in_a_task
from spark_hashtags.runtime.sessions import configured, prepared
from spark_hashtags.runtime.versions import delta_coordinate, require_matching_jar
from spark_hashtags.settings import Options, WarehouseSettings
from tests.processes import command


def test_without_java_spark_names_the_remedy(tmp_path):
    done = command("doctor", "--engine", "spark", JAVA_HOME="", PATH=str(tmp_path))
    assert done.returncode == 2
    assert "Install Java 17" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_an_old_java_is_refused(tmp_path, monkeypatch):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text("#!/bin/sh\necho 'openjdk version \"1.8.0_392\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(UserError, match=r"1\.8\.0_392.*Java 17"):
        require_java()


def test_a_folder_without_the_jars_gets_the_packages_line(on_spark, tmp_path):
    done = command("doctor", "--warehouse", tmp_path, **{JARS_VARIABLE: str(tmp_path)})
    assert done.returncode == 2
    assert f"--packages {delta_coordinate(pyspark.__version__)}" in done.stderr


def test_doctor_passes_and_leaves_nothing_behind(either_engine, cli, tmp_path):
    engine = "embedded" if is_embedded(either_engine) else "spark"
    status, printed = cli("doctor", "--engine", engine, "--warehouse", tmp_path / "new")
    assert (status, printed.count("ok  ")) == (0, 5 if engine == "embedded" else 7)
    assert list(tmp_path.iterdir()) == []


def test_doctor_names_a_warehouse_that_cannot_be_written(cli, tmp_path):
    (tmp_path / "file").write_text("mine")
    status, printed = cli("doctor", "--engine", "embedded", "--warehouse", tmp_path / "file")
    assert status == 2
    assert "FAILED  Warehouse" in printed
    assert (tmp_path / "file").read_text() == "mine"


def test_doctor_names_openmp_where_lightgbm_does_not_load(cli, tmp_path, monkeypatch):
    (tmp_path / "needs_openmp.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(checks, "_NATIVE_MODULES", ("needs_openmp",))
    status, printed = cli("doctor", "--engine", "embedded", "--warehouse", tmp_path)
    assert status == 2 and printed.count("brew install libomp") == 2
    assert "on the driver" in printed and "on an executor" in printed


def test_spark_3_is_refused_by_name(cli, monkeypatch):
    monkeypatch.setattr(pyspark, "__version__", "3.5.5")
    status, printed = cli("status")
    assert status == 2 and "This is Spark 3.5.5" in printed


@pytest.mark.parametrize(
    ("jar", "built_for"),
    [
        ("delta-spark_2.12-3.3.2.jar", "3"),
        ("io.delta_delta-spark_2.13-4.0.1.jar", "4.0"),
        ("delta-spark_4.2_2.13-4.4.1.jar", "4.2"),
    ],
)
def test_a_delta_jar_for_another_spark_is_named(jar, built_for):
    with pytest.raises(UserError, match=rf"for Spark {built_for}, but .*delta-spark_4\.1_"):
        require_matching_jar(f"/opt/jars/{jar}", "4.1.2-amzn-0")
    require_matching_jar("/opt/jars/delta-spark_4.1_2.13-4.1.0.jar", "4.1.2-amzn-0")


def test_a_missing_storage_jar_is_named(classic, cli):
    status, printed = cli("trends", "--warehouse", "s3a://bucket/warehouse")
    assert status == 2 and "--packages org.apache.hadoop:hadoop-aws:3." in printed


def test_a_callers_session_without_delta_is_refused(classic):
    bare = classic.newSession()
    bare.conf.unset("spark.sql.catalog.spark_catalog")
    with pytest.raises(UserError, match="lacks Delta Lake"), prepared(bare):
        pass


def test_driver_and_tasks_get_one_thread_and_the_caller_gets_the_settings_back(classic):
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with configured(classic, {"spark.sql.ansi.enabled": "false"}), threadpool_limits(2, "blas"):
        with prepared(classic):
            assert threads() == {1}
            assert classic.conf.get("spark.sql.ansi.enabled") == "true"
            assert in_a_task(classic, lambda: os.environ["OPENBLAS_NUM_THREADS"]) == "1"
        assert classic.conf.get("spark.sql.ansi.enabled") == "false" and threads() == {2}


def test_a_token_in_the_servers_address_is_not_recorded():
    settings = WarehouseSettings(remote="sc://example.org:443/;token=secret")
    assert Options(settings).as_document()["remote"] == "sc://example.org:443/"


def test_labels_land_in_their_partitions(classic):
    spark = classic
    labels = spark.createDataFrame(list(enumerate(partition_labels(spark, 7))), "wanted int, label long")
    landed = labels.repartition(7, "label").select("wanted", F.spark_partition_id()).collect()
    assert sorted(map(tuple, landed)) == [(partition, partition) for partition in range(7)]


def test_dealing_evens_the_load():
    assert balance([1, 5, 2, 2], 2) == [1, 0, 1, 1]


def test_users_text_cannot_drive_the_terminal(capsys):
    Console().table(["text"], [["[red]x[/red] \x1b[2J"]])
    assert "[red]x[/red] \\x1b[2J" in capsys.readouterr().out
