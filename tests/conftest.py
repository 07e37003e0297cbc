import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from spark_hashtags.cli.main import execute
from spark_hashtags.runtime.classic import start_session
from spark_hashtags.runtime.engines import EMBEDDED
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.runtime.java import has_java
from spark_hashtags.runtime.scratch import Scratch, using_scratch
from spark_hashtags.runtime.sessions import prepared
from spark_hashtags.runtime.starting import running
from spark_hashtags.warehouse.store import Warehouse
from tests.cli.project import Project
from tests.ordering import guard_order
from tests.processes import SMALL_DATA

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one process. The longest start first, so that none ends alone."""

    def group(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "on_spark" in item.fixturenames or parameters.get("either_engine") == "spark" or "slow" in item.keywords:
            return "spark"
        return "insight" if item.path.parent.name == "insight" else f"{item.path.parent.name}-{item.path.stem}"

    items.sort(key=lambda item: (group(item) != "spark", item.path.parent.name not in ("pipeline", "runtime")))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """The embedded engine, on which most tests run, with a scratch folder for those that run no job."""
    folder = tmp_path_factory.mktemp("scratch")
    with (
        running(EMBEDDED, "tests") as session,
        prepared(session),
        using_scratch(Scratch(open_folder(session, str(folder)))),
        pytest.MonkeyPatch.context() as patch,
    ):
        guard_order(patch)
        yield session


@pytest.fixture(scope="session")
def on_spark(tmp_path_factory):
    """A context in which classic Spark, in local mode, is the caller's own session."""
    if not has_java():
        pytest.skip("Spark needs Java, and there is none on PATH or under JAVA_HOME")
    # On a few rows, compiling and replanning each query take far longer than running it. `spark-submit` keeps both on.
    quick = {
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.adaptive.enabled": "false",
    }
    properties = {"spark.master": "local[2]", **SMALL_DATA, **quick}
    folder, sessions = tmp_path_factory.mktemp("scratch"), []

    @contextmanager
    def context():
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("SPARK_CONNECT_MODE_ENABLED", raising=False)
            sessions.append(start_session("tests", brief=True, properties=properties))
            with prepared(sessions[-1]), using_scratch(Scratch(open_folder(sessions[-1], str(folder)))):
                yield sessions[-1]

    yield context
    if sessions:
        sessions[0].stop()


@pytest.fixture
def classic(spark, on_spark):
    """Classic Spark for the whole of one test."""
    with on_spark() as session:
        yield session


@pytest.fixture(params=["embedded", "spark"])
def either_engine(request):
    return request.getfixturevalue("spark" if request.param == "embedded" else "classic")


@pytest.fixture
def warehouse(spark, tmp_path):
    return Warehouse(spark, str(tmp_path / "warehouse"))


@pytest.fixture
def cli(spark, capsys):
    """Run a command line in the shared session; returns its status and everything that it printed."""

    def run(*arguments):
        capsys.readouterr()
        status = execute([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture
def project(cli, tmp_path):
    return Project(cli, tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real public tweets, which the project cannot redistribute."""
    folder = os.environ.get("SPARK_HASHTAGS_TEST_DATA")
    if not folder:
        pytest.skip("SPARK_HASHTAGS_TEST_DATA does not name a folder of real tweets")
    return Path(folder)
