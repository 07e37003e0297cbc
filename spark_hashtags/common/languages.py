"""The language of a post, as an ISO 639 code: the one that its file states, or else what CLD2 makes of the text."""

import re
from functools import lru_cache

import pycld2

ENGLISH = "en"
_BY_NAME = {name.casefold(): code for name, code in pycld2.LANGUAGES if not name.startswith("X_")}
_BY_NAME |= {"farsi": "fa", "simplified": "zh", "traditional": "zh"}
_RENAMED = {"in": "id", "iw": "he", "ji": "yi", "jw": "jv", "nb": "no"}
# X's codes for a post of only links, hashtags, names or symbols; and CLD2's for none.
_NO_LANGUAGE = {"und", "zxx", "art", "qam", "qct", "qht", "qme", "qst", "un", "xx", "xxx"}
_FIRST_WORD = re.compile(r"[\W_]*([a-z]+)")
# The rest are control characters and non-characters, which CLD2 refuses.
_NOT_PROSE = re.compile(r"^RT\b|https?://\S+|[@#][\w.-]+|[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff]")
_FEWEST_WORDS = 4  # for a guess that CLD2 is not sure of


def language_of(stated: object, text: str) -> str | None:
    """None for a post without words, or with too few to tell."""
    code = language_code(stated) if isinstance(stated, str) else None
    if code is None:
        return identify(text)
    return None if code in _NO_LANGUAGE else code


@lru_cache(maxsize=1024)
def language_code(spelling: str) -> str | None:
    """`pt` of `pt-BR`, `['pt']` or `Portuguese`. None if it names no language."""
    found = _FIRST_WORD.match(spelling[:50].casefold())
    if not found or found[1] in ("na", "nan", "n"):
        return None
    code = str(_BY_NAME.get(found[1], found[1])).partition("-")[0]
    return _RENAMED.get(code, code) if len(code) in (2, 3) else None


def identify(text: str) -> str | None:
    prose = _NOT_PROSE.sub(" ", text)
    guess = not prose.isascii() or len(prose.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS
    try:
        code = pycld2.detect(prose, isPlainText=True, bestEffort=guess)[2][0][1].partition("-")[0]
    except (pycld2.error, UnicodeError):
        return None
    return None if code in _NO_LANGUAGE else _RENAMED.get(code, code)
