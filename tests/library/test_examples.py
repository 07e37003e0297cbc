"""The examples in the public names' docstrings, and in the guide."""

import doctest
import re
from pathlib import Path

import pytest

import spark_hashtags as sh

GUIDE = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.mark.parametrize("name", sorted(set(dir(sh)) - {"__version__"}))
def test_a_public_name_has_an_example_that_runs(spark, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(sh, name).__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


def test_the_guide_runs_from_top_to_bottom(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S), {}
    for block in blocks:
        exec(block, names)
    assert "mine" in set(names["result"].metrics.model)
