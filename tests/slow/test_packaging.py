import sys

import pytest

from tests.processes import ROOT, SETTINGS, dependencies_only, finish, input_flags
from tests.tables import assert_same_tables

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job_from_another_folder(archive, reference, tmp_path, source):
    python, pip, package = dependencies_only(tmp_path / "venv"), [sys.executable, "-m", "pip"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        finish([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT])
        (package,) = tmp_path.glob("*.whl")
    finish([*pip, "--python", python, "install", "--no-deps", "--ignore-installed", package])

    command = [python.with_name("spark-hashtags"), "train-hcwmf", "--config", SETTINGS, *input_flags(archive)]
    finish(command, cwd=tmp_path)
    assert_same_tables(tmp_path / "warehouse", reference, {"posts", "forecasts"})
