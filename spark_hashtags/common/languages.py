"""The language of a post, as an ISO 639 code: the one that its file states, or else what CLD3 makes of the text."""

import re
import threading
from functools import cache, lru_cache

import gcld3

ENGLISH = "en"
NONE = "und"  # stated for a post that has no language
_RENAMED = {"in": "id", "iw": "he", "ji": "yi", "jw": "jv", "nb": "no", "fil": "tl"}
# X's codes for a post of only links, hashtags, names or symbols, and others' for none.
_NO_LANGUAGE = {"und", "zxx", "art", "qam", "qct", "qht", "qme", "qst", "un", "xx", "xxx"}
_FIRST_WORD = re.compile(r"[\W_]*([a-z]+)")
_NOT_PROSE = re.compile(r"^RT\b|https?://\S+|[@#][\w.-]+|[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")
_FEWEST_WORDS = 3  # in the Latin alphabet. Another script says much by itself
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")
_MOST_BYTES = 400
_detectors = threading.local()


def language_of(stated: object, text: str) -> str | None:
    """None for a post without words, or with too few to tell."""
    code = stated_language(stated)
    if code is None:
        return identify(text)
    return None if code == NONE else code


def stated_language(stated: object) -> str | None:
    """The code of what a file states, which may be NONE. None if it states nothing."""
    code = language_code(stated) if isinstance(stated, str) else None
    return NONE if code in _NO_LANGUAGE else code


@lru_cache(maxsize=1024)
def language_code(spelling: str) -> str | None:
    """`pt` of `pt-BR`, `['pt']` or `Portuguese`. None if it names no language."""
    found = _FIRST_WORD.match(spelling[:50].casefold())
    if not found or found[1] in ("na", "nan", "n"):
        return None
    code = found[1] if len(found[1]) == 2 else _codes_by_name().get(found[1], found[1])
    return _RENAMED.get(code, code) if len(code) in (2, 3) else None


@cache
def _codes_by_name() -> dict[str, str]:
    from babel import Locale  # only for the files that spell languages out

    codes = {
        name.casefold(): code for code, name in sorted(Locale("en").languages.items(), key=lambda pair: -len(pair[0]))
    }
    return codes | {"farsi": "fa", "simplified": "zh", "traditional": "zh", "bengali": "bn", "pushto": "ps"}


def identify(text: str) -> str | None:
    prose = _NOT_PROSE.sub(" ", text[:_MOST_BYTES])
    if len(prose.split(maxsplit=_FEWEST_WORDS)) < _FEWEST_WORDS and not _OTHER_SCRIPT.search(prose):
        return None
    if not hasattr(_detectors, "own"):
        _detectors.own = gcld3.NNetLanguageIdentifier(min_num_bytes=1, max_num_bytes=_MOST_BYTES)
    found = _detectors.own.FindLanguage(prose)
    code, _, script = found.language.partition("-")
    # Its guesses at romanised Russian, Hindi and the like are mostly short English.
    return _RENAMED.get(code, code) if found.is_reliable and not script and code not in _NO_LANGUAGE else None
