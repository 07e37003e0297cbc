import subprocess
import sys

import pytest

# An executor imports whichever module its first task names, so a cycle that the driver never meets can fail there.
PROBE = """
import importlib, pkgutil, sys
import spark_hashtags

names = [found.name for found in pkgutil.walk_packages(spark_hashtags.__path__, "spark_hashtags.")]
for name in (name for name in names if not name.startswith(("spark_hashtags.__main__", "spark_hashtags.commands"))):
    for loaded in [loaded for loaded in sys.modules if loaded.startswith("spark_hashtags.")]:
        del sys.modules[loaded]
    importlib.import_module(name)
"""


@pytest.mark.slow
def test_any_module_can_be_the_first_to_load():
    result = subprocess.run([sys.executable, "-c", PROBE], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
