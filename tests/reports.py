"""Reports read and compared without a browser."""

import re

import orjson
import pytest

_PARTICULAR = ("warehouse", "out")  # to where the files lie


def content_of(path):
    return orjson.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def _leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    elif path[0] not in _PARTICULAR:
        yield path, value


def assert_same_report(page, reference):
    """The same values in the same order. A number's sixth and last digit may be rounded the other way."""
    found, expected = (dict(_leaves(content_of(path))) for path in (page, reference))
    assert found.keys() == expected.keys()
    for path, value in expected.items():
        assert found[path] == (pytest.approx(value, rel=2e-5, abs=1e-9) if isinstance(value, float) else value), path
