"""Jobs in processes of their own."""

import contextlib
import os
import socket
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import psutil
import pyspark

from scripts.daemons import LIGHT_JVM
from spark_hashtags.synthetic.world import World

ROOT = Path(__file__).parents[1]
SPARK_HOME = Path(pyspark.__file__).parent
SETTINGS = ROOT / "tests" / "slow" / "settings.toml"
MODELS = SETTINGS.with_name("models.toml")
WORLD = World(users=200, hashtags=40, posts=6000, weeks=8)
SMALL_DATA = {
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.databricks.delta.snapshotPartitions": "1",
}
_PATIENCE_SECONDS = 3600


def input_flags(archive):
    paths = {"--input": "tweets", "--follows": "follows.csv", "--users": "users.csv"}
    return [word for flag, name in paths.items() for word in (flag, f"{archive}/{name}")]


def job_flags(job, archive, warehouse):
    files = input_flags(archive) if job in ("ingest", "pipeline") else ()
    page = ("--out", f"{warehouse}.html") if job == "pipeline" else ()
    return ["--config", str(SETTINGS), *files, *page, "--warehouse", str(warehouse)]


def pipeline_flags(archive, warehouse, config=MODELS):
    return ["--config", str(config), *input_flags(archive), "--warehouse", str(warehouse), "--out", f"{warehouse}.html"]


def environment():
    """Without what this process's own Spark session has put there."""
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYSPARK_", "PYTHONPATH", "SPARK_CONNECT"))
    }
    return own | {"SPARK_HOME": str(SPARK_HOME), "SPARK_LOCAL_IP": "127.0.0.1"}


def command(*arguments, **variables):
    return subprocess.run(
        [sys.executable, "-m", "spark_hashtags", *map(str, arguments)],
        env=environment() | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def submit(job, *flags, master="local[2]", properties=None, home=SPARK_HOME):
    """The command line that submits a job, or any script."""
    properties = {
        "spark.pyspark.python": sys.executable,
        **SMALL_DATA,
        # These JVMs do not live long enough to repay the optimising compiler.
        **{f"spark.{role}.extraJavaOptions": LIGHT_JVM for role in ("driver", "executor")},
        **(properties or {}),
    }
    options = [word for key, value in properties.items() for word in ("--conf", f"{key}={value}")]
    script = job if isinstance(job, Path) else ROOT / "jobs" / f"{job}.py"
    return [home / "bin" / "spark-submit", "--master", master, *options, script, *flags]


def finish(command, **options):
    """Run a command that must succeed, and return what it printed."""
    options.setdefault("env", environment())
    done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE_SECONDS, check=False, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout + done.stderr


@contextlib.contextmanager
def running(command, **options):
    """A process that is killed on leaving the block, with all that it has started."""
    options.setdefault("env", environment())
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                for member in family:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
                psutil.wait_procs(family[1:], timeout=30)


def wait_until(condition, process):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def server(command_for, **options):
    """The address of a server on loopback. `command_for` gives its command line for a host and a port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()

    def listening():
        with socket.socket() as client:
            return client.connect_ex((host, port)) == 0

    with running(command_for(host, port), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        wait_until(listening, process)
        yield f"{host}:{port}"


def dependencies_only(folder):
    """A virtual environment that borrows this one's packages, but not its link to the checkout."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin" / "python"
    attempt = subprocess.run([python, "-I", "-c", "import spark_hashtags"], capture_output=True, check=False)
    assert attempt.returncode, "these tests need the package installed with `pip install -e`"
    return python
