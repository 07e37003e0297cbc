"""Undo what tools have done to a post's text: HTML, Python's printed bytes, and R's escapes."""

import html
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.ingest.normalise.arrays import bytes_of, to_mask

_HTML = re.compile(r"<p[ >]|.{0,5000}?<a [^<>]*href=[^<>]*>[@#]<span>", re.DOTALL)
_BREAK = re.compile(r"<br\s*/?>|</p>")
_WORD_AFTER_LINK = re.compile(r"</a>(?:</span>)?(?=\w)")
_TAG = re.compile(r"<[^<>]*>")
_PRINTED_BYTES = re.compile(r"""b(['"])[ -~]*\1""")
_BYTE_ESCAPE = re.compile(r"""\\(?:x([0-9a-f]{2})|([nrt'"\\]))""")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_R_ESCAPE = re.compile(r"<U\+(?!D[89A-F])([0-9A-F]{4}|000[0-9A-F]{5})>")


def from_html(content: str) -> str:
    return html.unescape(_TAG.sub("", _WORD_AFTER_LINK.sub(" ", _BREAK.sub("\n", content))))


def repaired(text: str) -> str:
    """The text of a table's cell. Each repair needs a mark that no post has by chance."""
    if text[:2] in ("b'", 'b"') and _PRINTED_BYTES.fullmatch(text):
        text = _BYTE_ESCAPE.sub(_unescaped, text[2:-1]).encode("latin-1").decode(errors="replace")
    if "<" in text:
        text = _R_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
        if "</" in text and _HTML.match(text):
            text = from_html(text)
    return text


def may_need_repair(texts: pa.Array) -> np.ndarray:
    """True for every text that `repaired` changes, and for a few others."""
    content, offsets = bytes_of(texts)
    found = to_mask(pc.starts_with(texts, "b'")) | to_mask(pc.starts_with(texts, 'b"'))
    found[np.searchsorted(offsets, np.flatnonzero(content == ord("<")), side="right") - 1] = True
    return found


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else _ESCAPED.get(match[2], match[2])
