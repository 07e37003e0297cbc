"""Vega, Vega-Lite and Vega-Embed as one script, from the package vl-convert."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile

from spark_hashtags.common.cache import user_cache

_VEGA_LITE = "6.1"
_NO_CACHE = (OSError, RuntimeError)  # the second, for a user without a home


@cache
def vega_script() -> str:
    """Bundling takes two seconds, so the result is kept in the user's cache, where that can be written."""
    name = f"vega-lite-{_VEGA_LITE}-vl-convert-{version('vl-convert-python')}.js"
    with suppress(*_NO_CACHE):
        return (user_cache() / name).read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle(vl_version=_VEGA_LITE)  # type: ignore[call-arg]
    with suppress(*_NO_CACHE):
        user_cache().mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=user_cache(), delete=False) as draft:
            draft.write(script.encode())
        Path(draft.name).replace(user_cache() / name)
    return script
