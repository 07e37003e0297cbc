"""Rewrite a regular expression of Java's so that Rust's engine, which Sail uses, finds a match in the same texts.

The two read the same pattern differently. In Java, `\\w`, `\\d`, `\\s` and `(?i)` know only ASCII, `.` stops at
five line ends, and `$` also matches before a last one. The rewritten pattern spells all of that out. It is only for
asking whether there is a match, since it may consume a character that Java would only look at.
"""

import re
from typing import NamedTuple

_CLASSES = {"w": "a-zA-Z0-9_", "d": "0-9", "s": r"\x20\t\n\x0B\x0C\r"}
_LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
# Up to Java 18, `\b` lies between a letter, digit or underscore of any script, and anything else.
# An accent counts as a letter after a letter or a digit, but not after an underscore.
_NOT_WORD = r"[^\p{L}\p{Nd}_\p{Mn}]"
_WORD_START, _WORD_END = rf"(?:\A|{_NOT_WORD}|_\p{{Mn}})\p{{Mn}}*", rf"(?:\z|{_NOT_WORD})"
_QUANTIFIER = re.compile(r"(?:[?*+]|\{(\d{1,2})(?:,\d{0,2})?\})\??")
_LONGEST = 2_000


class _Unsupported(Exception):
    """The pattern has something whose meaning in Java this module does not reproduce."""


class _Part(NamedTuple):
    text: str
    starts_word: bool = False  # whatever it matches begins with a word character
    ends_word: bool = False
    may_be_empty: bool = False


def for_rust(pattern: str) -> str | None:
    """None if it cannot be rewritten, or may be no valid pattern."""
    if len(pattern) > _LONGEST:
        return None
    reader = _Reader(pattern.removeprefix("(?i)"), ignore_case=pattern.startswith("(?i)"))
    try:
        found = reader.choice(outermost=True)
    except (_Unsupported, IndexError, RecursionError):
        return None
    return None if reader.rest else found.text


class _Reader:
    def __init__(self, pattern: str, *, ignore_case: bool) -> None:
        self.rest, self._ignore_case = pattern, ignore_case

    def _take(self, start: str) -> bool:
        found = self.rest.startswith(start)
        self.rest = self.rest.removeprefix(start)
        return found

    def _next(self) -> str:
        character, self.rest = self.rest[0], self.rest[1:]
        return character

    def choice(self, *, outermost: bool = False) -> _Part:
        branches = [self._anchored() if outermost else self._sequence()]
        while self._take("|"):
            branches.append(self._anchored() if outermost else self._sequence())
        texts, starts, ends, empty = zip(*branches, strict=True)
        return _Part("|".join(texts), all(starts), all(ends), any(empty))

    def _anchored(self) -> _Part:
        """A branch of the whole pattern. Only at its two ends can an anchor be replaced by what it looks at."""
        start = _WORD_START if self._take(r"\b") else r"\A" if self._take("^") else ""
        body = self._sequence()
        end = _WORD_END if self._take(r"\b") else rf"(?:\r\n|[{_LINE_ENDS}])?\z" if self._take("$") else ""
        fits_start = start != _WORD_START or (body.starts_word and not body.may_be_empty)
        fits_end = not end or (body.ends_word and not body.may_be_empty)  # and so `$` is not within \r\n
        may_end_in_underscore = end == _WORD_END and ("_" in body.text or r"\x{5f}" in body.text)
        if may_end_in_underscore or not (fits_start and fits_end):
            raise _Unsupported
        return _Part(start + body.text + end)

    def _sequence(self) -> _Part:
        parts = []
        while self.rest and not self.rest.startswith(("|", ")", "$", r"\b")):
            part = self._atom()
            if count := _QUANTIFIER.match(self.rest):
                self.rest = self.rest[count.end() :]
                optional = count[0][0] in "?*" or (count[1] is not None and int(count[1]) == 0)
                part = part._replace(text=part.text + count[0], may_be_empty=part.may_be_empty or optional)
            parts.append(part)
        needed = [place for place, part in enumerate(parts) if not part.may_be_empty] or [len(parts), 0]
        return _Part(
            "".join(part.text for part in parts),
            all(part.starts_word for part in parts[: needed[0] + 1]),
            all(part.ends_word for part in parts[needed[-1] :]),
            all(part.may_be_empty for part in parts),
        )

    def _atom(self) -> _Part:
        if self._take("(?:") or self._take("("):
            inner = self.choice()
            if not self._take(")"):
                raise _Unsupported
            return inner._replace(text=f"(?:{inner.text})")
        if self._take("."):
            return _Part(f"[^{_LINE_ENDS}]")
        if self._take("["):
            return self._class()
        if self.rest[0] in "?*+{}]^":
            raise _Unsupported
        for name, members in _CLASSES.items():
            if self._take("\\" + name.upper()):
                return _Part(f"[^{members}]")
        members, is_word = self._member(in_class=False)
        return _Part(f"[{members}]", is_word, is_word)

    def _class(self) -> _Part:
        negated, members = self._take("^"), list[tuple[str, bool]]()
        while not (members and self._take("]")):
            if self.rest.startswith(("[", "]", "&&")):
                raise _Unsupported
            members.append(self._member(in_class=True))
        is_word = not negated and all(is_word for _, is_word in members)
        return _Part(f"[{'^' if negated else ''}{''.join(text for text, _ in members)}]", is_word, is_word)

    def _member(self, *, in_class: bool) -> tuple[str, bool]:
        """What a class would list for one character, range or escape, and whether all of it is word characters."""
        for name, members in _CLASSES.items():
            if self._take("\\" + name):
                return members, name != "s"
        first = last = self._character()
        if in_class and not self.rest.startswith("-]") and self._take("-"):
            last = self._character()
        if last < first or ord(last) - ord(first) > _LONGEST * 20 or last == "[" != first:
            raise _Unsupported
        inside = list(map(chr, range(ord(first), ord(last) + 1)))
        others = [one.swapcase() for one in inside if self._ignore_case and one.isascii() and one.isalpha()]
        text = rf"\x{{{ord(first):x}}}-\x{{{ord(last):x}}}" + "".join(others)
        return text, all(one.isalpha() or one.isdecimal() or one == "_" for one in inside)

    def _character(self) -> str:
        if not self._take("\\"):
            return self._next()
        if (escaped := self._next()).isalnum() and escaped not in "nt":
            raise _Unsupported
        return {"n": "\n", "t": "\t"}.get(escaped, escaped)
