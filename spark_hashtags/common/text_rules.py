"""Hashtags, mentions, links and reposts in bare text, by the rules of Twitter's twitter-text suite."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

import regex

# Variation selectors are marks to Unicode, but they are invisible and belong to no word.
_LETTER = r"[\p{L}\p{M}--[\ufe0e\ufe0f]]"
# Joiners, and punctuation that Hebrew, Japanese, Tibetan and Catalan write inside words.
_INNER = r"_\u200c\u200d\ua67e\u05be\u05f3\u05f4\uff5e\u301c\u309b\u309c\u30a0\u30fb\u3003\u0f0b\u0f0c\xb7"
_WORD = rf"[{_LETTER}\p{{Nd}}{_INNER}]"
_SIGN = r"[#\uff03]"
_HASHTAG = regex.compile(
    rf"{_SIGN}(?<![&{_WORD}].)(?!\u20e3)(?=[\p{{Nd}}{_INNER}]*+{_LETTER})({_WORD}++)(?!{_SIGN}|://)",
    regex.V1,
)
_CASHTAG = re.compile(r"(?<![^\s(])\$[A-Za-z]{1,6}(?:[._][A-Za-z]{1,2})?(?![\w$])")
_LATIN_ACCENTS = r"\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0300-\u036f\u1e00-\u1eff"
_HANDLE = rf"([A-Za-z0-9_]{{1,20}})(?![A-Za-z0-9_@\uff20{_LATIN_ACCENTS}]|://)"
_MENTION = re.compile(
    r"[@\uff20](?:(?<![A-Za-z0-9_!#$%&*@\uff20].)|(?<=[Rr][Tt].)(?<![A-Za-z0-9_+~.-]...))"
    rf"{_HANDLE}(?!/[A-Za-z])"
)
_REPLY = re.compile(rf"\s*[@\uff20]{_HANDLE}")
_REPOST = re.compile(rf"\s*[Rr][Tt]:?\s*[@\uff20]{_HANDLE}")
# Bluesky's handles are domain names. A plain one still counts, since another network's names may hold dots too.
_DOMAIN = r"((?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z][A-Za-z0-9-]{1,62}|[A-Za-z0-9_]{1,20})"
_DOMAIN_MENTION = re.compile(rf"(?<![\w@.])@{_DOMAIN}")
_DOMAIN_REPLY, _DOMAIN_REPOST = re.compile(rf"\s*@{_DOMAIN}"), re.compile(rf"\s*[Rr][Tt]:?\s*@{_DOMAIN}")
_LINK = re.compile(r"https?://t\.co/[A-Za-z0-9]++(?!…)|https?://(?!t\.co/)[^\s<>\"“”…]++(?!…)")
# Twitter cut a retweet at 140 characters, some of which its escapes took, and a long post at 280.
SHORTEST_CUT = 120
_CUT_AT_140, _CUT_AT_280 = range(SHORTEST_CUT, 146), range(265, 330)
_CUT_END = re.compile(r"…(?: ?https://t\.co/\w+)?$| \.\.\.$")
_STUMP = regex.compile(rf"(?:{_SIGN}|@){_WORD}*+(?:…| \.\.\.)$", regex.V1)
_URL = re.compile(
    r"https?://t\.co/\w+|https?://[!-~]+|(?<![\w.@#-])[\w-][\w.-]{0,250}\.[a-z]{2,12}/[!-~]*",
    re.ASCII | re.IGNORECASE,
)
_PICTURE = re.compile(r"pic\.(?:twitter|x)\.com/\w*", re.ASCII)  # scrapers of X's pages join it to the last word
_JOINED_SIGN = re.compile(rf"(?<!&){_SIGN}")
_SIGN_AFTER_SLASH = re.compile(r"/[!-~]{0,2000}?[#@]")
_VARIATION_SELECTORS = dict.fromkeys((0xFE0E, 0xFE0F))


@lru_cache(maxsize=1 << 16)
def normalise_hashtag(tag: str) -> str:
    """The stored form of a hashtag: without `#`, NFKC-normalised and case-folded."""
    plain = unicodedata.normalize("NFKC", tag.translate(_VARIATION_SELECTORS))
    # Case-folding turns Turkish İ into i and a combining dot.
    return plain.strip().lstrip("#").strip("\u200c\u200d").casefold().replace("i\u0307", "i")


def find_hashtags(text: str, joined: bool = False) -> list[str]:
    """The hashtags of `text` as written, in order. With `joined`, `#a#b` is two, as on TikTok and Instagram."""
    if "#" not in text and "\uff03" not in text:
        return []
    prose = _without_urls(text)
    return _HASHTAG.findall(_JOINED_SIGN.sub(" #", prose) if joined else prose)


def find_cashtags(text: str) -> list[str]:
    """The ticker symbols of `text`, such as `$AAPL`, as written."""
    return _CASHTAG.findall(text) if "$" in text else []


def find_mentions(text: str, domains: bool = False) -> list[str]:
    """The handles that `text` mentions, as written, in order. With `domains`, handles are Bluesky's."""
    if "@" not in text and "\uff20" not in text:
        return []
    return (_DOMAIN_MENTION if domains else _MENTION).findall(_without_urls(text))


def replied_handle(text: str, domains: bool = False) -> str | None:
    """The handle that `text` opens with."""
    match = (_DOMAIN_REPLY if domains else _REPLY).match(text)
    return match[1] if match else None


def reposted_handle(text: str, domains: bool = False) -> str | None:
    """The handle in an opening `RT @handle`."""
    match = (_DOMAIN_REPOST if domains else _REPOST).match(text)
    return match[1] if match else None


def find_links(text: str) -> list[str]:
    """The whole addresses in `text`, without the punctuation that follows them."""
    return [link.rstrip(".,;:!?)]'") for link in _LINK.findall(text)] if "://" in text else []


def looks_cut(text: str) -> bool:
    """Whether it ends in an ellipsis at one of the lengths at which Twitter cut posts."""
    end = text[-27:]
    return (
        ("…" in end or ".." in end)
        and (len(text) in _CUT_AT_140 or len(text) in _CUT_AT_280)
        and bool(_CUT_END.search(end))
    )


def without_stump(text: str) -> str:
    """A retweet that was cut within a hashtag or a handle, without what is left of that word."""
    if text.endswith(("…", " ...")) and len(text) in _CUT_AT_140 and reposted_handle(text):
        return _STUMP.sub("", text)
    return text


def clean_text(text: str) -> str:
    """Undo Twitter's three escapes, and whatever saving a file does to line ends and margins."""
    if "&" in text:
        text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    return text.strip()


def _without_urls(text: str) -> str:
    if ".com/" in text:
        text = _PICTURE.sub(" ", text)
    return _URL.sub(" ", text) if "/" in text and _SIGN_AFTER_SLASH.search(text) else text
