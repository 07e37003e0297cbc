"""The HTML file. Content goes in as JSON only, and the scripts only ever make text nodes of it."""

import base64
import hashlib
from importlib.resources import files
from string import Template

import orjson

from spark_hashtags.report.values import Record, clipped
from spark_hashtags.report.vega import vega_script
from spark_hashtags.version import __version__

_MARK = b'<meta name="generator" content="spark-hashtags">'
_SCRIPTS = (
    "dom time state links downloads tables charts time_chart pictures overview load trends outlook hashtags "
    "short_page forecast users groups networks verdicts catalogue studies methods "
    "asking posts lists compare write now surges main"
)


def render(content: Record) -> str:
    """The report's file. The browser refuses it every request."""
    return _page(content, "")[0]


def render_shell() -> tuple[str, str]:
    """The same pages for `serve`, which fetch their content from it; and the policy to send with them."""
    page, policy = _page({"served": True, "version": __version__}, "; connect-src 'self'")
    return page, f"{policy}; frame-ancestors 'none'"


def _page(content: Record, allowed: str) -> tuple[str, str]:
    style = _asset("style.css")
    script = _in_own_scope("\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split()))
    vega = _in_own_scope(vega_script())
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(vega)} {_hash(script)}; "
        f"base-uri 'none'; form-action 'none'{allowed}"
    )
    data = orjson.dumps(clipped(content)).decode().replace("<", r"\u003c")  # so that no text can close the element
    page = Template(_asset("page.html")).substitute(policy=policy, style=style, vega=vega, script=script, data=data)
    return page, policy


def is_report(content: bytes) -> bool:
    return _MARK in content[:1_000]


def _in_own_scope(script: str) -> str:
    return f'(() => {{"use strict";\n{script}\n}})();'


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
