"""The HTML file. Content goes in as JSON only, and the scripts only ever make text nodes of it."""

import base64
import hashlib
from importlib.resources import files
from string import Template

import orjson

from spark_hashtags.report.stored import Record, clipped
from spark_hashtags.report.vega import vega_script

_MARK = b'<meta name="generator" content="spark-hashtags">'
_SCRIPTS = (
    "dom time state links downloads tables charts time_chart pictures overview load trends outlook hashtags "
    "short_page forecast users groups networks verdicts catalogue studies main"
)


def render(content: Record) -> str:
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
    vega, script = _in_own_scope(vega_script()), _in_own_scope(script)
    # The browser refuses every request, and any script or style but these.
    scripts = f"{_hash(vega)} {_hash(script)}"
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {scripts}"
    data = orjson.dumps(clipped(content)).decode().replace("<", r"\u003c")  # so that no text can close the element
    return Template(_asset("page.html")).substitute(policy=policy, style=style, vega=vega, script=script, data=data)


def is_report(content: bytes) -> bool:
    return _MARK in content[:1_000]


def _in_own_scope(script: str) -> str:
    return f'(() => {{"use strict";\n{script}\n}})();'


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
