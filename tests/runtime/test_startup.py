import pytest
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.delta_jars import JARS_VARIABLE, coordinate
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.java import require_java
from spark_hashtags.runtime.placement import balance, partition_labels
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
    assert f"--packages {coordinate()}" in done.stderr


def test_doctor_passes_and_leaves_nothing_behind(either_engine, cli, tmp_path):
    engine = "embedded" if is_embedded(either_engine) else "spark"
    status, printed = cli("doctor", "--engine", engine, "--warehouse", tmp_path / "new")
    assert (status, printed.count("ok  ")) == (0, 4 if engine == "embedded" else 6)
    assert list(tmp_path.iterdir()) == []


def test_doctor_names_a_warehouse_that_cannot_be_written(cli, tmp_path):
    (tmp_path / "file").write_text("mine")
    status, printed = cli("doctor", "--engine", "embedded", "--warehouse", tmp_path / "file")
    assert status == 2
    assert "FAILED  Warehouse" in printed
    assert (tmp_path / "file").read_text() == "mine"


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
