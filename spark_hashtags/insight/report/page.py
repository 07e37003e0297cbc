"""The HTML file. Content goes in as JSON only, and the scripts only ever make text nodes of it."""

import base64
import hashlib
from importlib.resources import files
from string import Template

import orjson

from spark_hashtags.insight.report.stored import Record, clipped

_MARK = b'<meta name="generator" content="spark-hashtags">'
_SCRIPTS = ("dom", "time", "charts", "load", "trends", "outlook", "hashtags", "users", "catalogue", "studies", "main")


def render(content: Record) -> str:
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    # The browser refuses every request, and any script or style but these two.
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}"
    data = orjson.dumps(clipped(content)).decode().replace("<", r"\u003c")  # so that no text can close the element
    return Template(_asset("page.html")).substitute(policy=policy, style=style, script=script, data=data)


def is_report(content: bytes) -> bool:
    return _MARK in content[:1_000]


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
