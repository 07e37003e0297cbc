import json
import os
import socket
import subprocess
import sys
import time

import pytest

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.warehouse.lock import CLAIMS, LAPSE_SECONDS, sole_writer


def claims(tmp_path):
    return sorted(path.stem for path in (tmp_path / CLAIMS).iterdir())


def leave_claim(tmp_path, host, pid, age):
    path = tmp_path / CLAIMS / "earlier.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"job": "ingest", "host": host, "pid": pid}))
    os.utime(path, (time.time() - age,) * 2)


def test_a_second_writer_is_told_who_holds_the_warehouse(spark, tmp_path):
    folder = open_folder(spark, str(tmp_path))
    with sole_writer(folder, "first", "ingest"):
        refusal = pytest.raises(UserError, match=rf"run first \(ingest, process {os.getpid()}")
        with refusal, sole_writer(folder, "second", "train_hcwmf"):
            pytest.fail("two writers at once")
        assert claims(tmp_path) == ["first"]
    assert claims(tmp_path) == []


def test_the_hold_of_a_process_that_died_here_ends_at_once(spark, tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        pass
    leave_claim(tmp_path, socket.gethostname(), process.pid, age=0)
    with sole_writer(open_folder(spark, str(tmp_path)), "next", "ingest"):
        assert claims(tmp_path) == ["next"]


def test_a_hold_from_another_host_lapses(spark, tmp_path):
    leave_claim(tmp_path, "elsewhere", 1, age=LAPSE_SECONDS + 5)
    with sole_writer(open_folder(spark, str(tmp_path)), "next", "ingest"):
        assert claims(tmp_path) == ["next"]
