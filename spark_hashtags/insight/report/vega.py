"""Vega, Vega-Lite and Vega-Embed as one script, from the package vl-convert."""

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile

_VEGA_LITE = "6.1"


@cache
def vega_script() -> str:
    """Bundling takes two seconds, so the result is kept in the user's cache, where that can be written."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (there may be no home)
    kept = root / "spark-hashtags" / f"vega-lite-{_VEGA_LITE}-vl-convert-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle(vl_version=_VEGA_LITE)  # type: ignore[call-arg]
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=kept.parent, delete=False) as draft:
            draft.write(script.encode())
        Path(draft.name).replace(kept)
    return script
