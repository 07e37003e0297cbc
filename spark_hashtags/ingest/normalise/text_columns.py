"""The rules of `text_rules` for a whole column, on its bytes.

They cover words of ASCII between ASCII, common punctuation and emoji. A text that has anything else beside a sign is
marked, and is left to `text_rules`, which is the reference.
"""

from __future__ import annotations

from string import ascii_letters, digits
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.ingest.normalise.arrays import SPACES, bytes_of
from spark_hashtags.ingest.normalise.batches import INTERACTION, TEXT


def _table(signs: str) -> np.ndarray:
    return np.isin(np.arange(256), list(signs.encode()))


_LETTER, _ALPHANUMERIC = _table(ascii_letters), _table(ascii_letters + digits)
_WORD = _table(ascii_letters + digits + "_")
_NOT_BEFORE_HASHTAG, _NOT_BEFORE_MENTION = _WORD | _table("&"), _WORD | _table("!#$%&*@")
_LONGEST_HANDLE, _LONGEST_WORD = 20, 60
_MARGIN = "\n" * 8  # between texts, so that a look to either side stays within one
_KINDS = pa.array(["mention", "reply", "repost"])
_MENTION, _REPLY, _REPOST = range(3)


def cleaned(texts: pa.Array) -> pa.Array:
    """`clean_text` of each."""
    content = bytes_of(texts)[0]
    marks = np.flatnonzero(content == ord("&"))
    initials = set(content.take(marks + 1, mode="clip").tolist())
    for escape, sign in (("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")):
        if ord(escape[1]) in initials:
            texts = pc.replace_substring(texts, escape, sign)
    if (content == ord("\r")).any():
        texts = pc.replace_substring_regex(texts, "\r+\n?", "\n")
    return pc.utf8_trim(texts, SPACES)


class Found(NamedTuple):
    """A column of lists, and the rows in which it cannot be trusted."""

    lists: pa.Array
    is_unsure: np.ndarray


class Texts:
    """A column of cleaned texts."""

    def __init__(self, texts: pa.Array) -> None:
        self._count = len(texts)
        self._bytes, offsets = bytes_of(pc.binary_join_element_wise(_MARGIN, texts, _MARGIN, ""))
        self._starts, self._ends = offsets[:-1] + len(_MARGIN), offsets[1:] - len(_MARGIN)
        self._slashes = np.flatnonzero(self._bytes == ord("/"))
        self._signs = {sign: np.flatnonzero(self._bytes == ord(sign)) for sign in "#@"}
        wide = np.flatnonzero(self._bytes == 0xEF)
        wide = wide[self._has(wide, "\uff03") | self._has(wide, "\uff20")]
        pictures = self._slashes[self._has(self._slashes - 4, ".com")]
        pictures = pictures[self._has(pictures - 7, "c.x") | self._has(pictures - 11, "twitter")]
        self._is_odd = self._marked(wide, pictures, self._signs_in_addresses())

    def hashtags(self) -> Found:
        at = self._signs["#"]
        end, has_letter = self._run(at + 1, _WORD)
        is_unsure = self._marked(at[self._is_foreign(at, end)])
        is_closed = (self._bytes[end] != ord("#")) & ~self._has(end, "://")
        kept = has_letter & is_closed & ~_NOT_BEFORE_HASHTAG[self._bytes[at - 1]]
        is_unsure |= self._marked(at[self._bytes[end] == ord("#")]) | self._is_odd
        rows, tags, _ = self._distinct(at[kept] + 1, end[kept], fold=True)
        return Found(self._lists(rows, tags), is_unsure)

    def links(self) -> Found:
        at = self._slashes[self._has(self._slashes - 1, "://")] - 1
        start = np.where(self._has(at - 5, "https"), at - 5, at - 4)
        at, start = at[self._has(start, "http")], start[self._has(start, "http")]
        is_short = self._has(at, "://t.co/")
        is_unsure = self._marked(at[~is_short])
        at, start = at[is_short], start[is_short]
        end, _ = self._run(at + 8, _ALPHANUMERIC)
        is_unsure |= self._marked(at[_ALPHANUMERIC[self._bytes[end]] | (self._bytes[end] == ord(":"))])
        kept = (end > at + 8) & ~self._has(end, "…")
        rows, links, _ = self._distinct(start[kept], end[kept], fold=False)
        return Found(self._lists(rows, links), is_unsure)

    def interactions(self, is_repost: np.ndarray, states_replies: bool) -> Found:
        """The edges of texts whose file states no more than `is_repost`."""
        at = self._signs["@"]
        end, _ = self._run(at + 1, _WORD)
        follows_rt = (self._bytes[at - 2] | 32 == ord("r")) & (self._bytes[at - 1] | 32 == ord("t"))
        is_unsure = self._marked(at[self._is_foreign(at, end) | follows_rt | (self._bytes[end] == ord("/"))])
        # `RT @name` is the usual spelling. Any other `RT` at the start is for the reference.
        opens_rt = (self._bytes[self._starts] | 32 == ord("r")) & (self._bytes[self._starts + 1] | 32 == ord("t"))
        is_unsure |= self._is_odd | (opens_rt & ~self._has(self._starts, "RT @"))
        is_closed = (self._bytes[end] != ord("@")) & ~self._has(end, "://")
        kept = (
            (end > at + 1) & (end <= at + 1 + _LONGEST_HANDLE) & is_closed & ~_NOT_BEFORE_MENTION[self._bytes[at - 1]]
        )
        rows, names, start = self._distinct(at[kept] + 1, end[kept], fold=True)

        place = start - 1 - self._starts[rows]
        kinds = np.where((place == 0) & (not states_replies), _REPLY, _MENTION)
        kinds[(place == 3) & opens_rt[rows]] = _REPOST
        names_original = np.zeros(self._count, bool)
        names_original[rows[kinds == _REPOST]] = True
        # A repost has one edge, whose target may be unknown.
        kept = np.flatnonzero((kinds == _REPOST) | ~(is_repost | names_original)[rows])
        unnamed = np.flatnonzero(is_repost & ~names_original)
        rows = np.concatenate([rows[kept], unnamed])
        order = np.argsort(rows, kind="stable")
        kinds = np.concatenate([kinds[kept], np.full(len(unnamed), _REPOST)])
        names = pa.concat_arrays([names.take(kept), pa.nulls(len(unnamed), TEXT)])
        none = pa.nulls(len(rows), TEXT)
        edges = pa.StructArray.from_arrays(
            [_KINDS.take(kinds[order]), none, names.take(order), none], fields=list(INTERACTION)
        )
        return Found(self._lists(rows[order], edges), is_unsure)

    def may_be_cut(self) -> np.ndarray:
        """The texts that end in an ellipsis, perhaps before a link."""
        dots = np.flatnonzero(self._bytes == 0xA6) - 2
        dots = dots[self._has(dots, "…")]
        return self._marked(dots[self._ends[self._rows(dots)] - dots < 120]) | self._has(self._ends - 4, " ...")

    def ends_in_ellipsis(self) -> np.ndarray:
        return self._has(self._ends - 3, "…") | self._has(self._ends - 4, " ...")

    def _rows(self, at: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._starts, at, side="right") - 1

    def _marked(self, *places: np.ndarray) -> np.ndarray:
        found = np.zeros(self._count, bool)
        found[self._rows(np.concatenate(places))] = True
        return found

    def _has(self, at: np.ndarray, text: str) -> np.ndarray:
        found = np.ones(len(at), bool)
        for step, byte in enumerate(text.encode()):
            found &= self._bytes.take(at + step, mode="clip") == byte
        return found

    def _run(self, start: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each run of these signs ends, and whether it has a letter. A very long one is cut."""
        end, has_letter = start.copy(), np.zeros(len(start), bool)
        going = np.arange(len(start))
        for width in (16, _LONGEST_WORD - 16):
            window = self._bytes.take(end[going, None] + np.arange(width), mode="clip")
            within = np.logical_and.accumulate(signs[window], axis=1)
            end[going] += within.sum(axis=1)
            has_letter[going] |= (within & _LETTER[window]).any(axis=1)
            going = going[within[:, -1]]
        return end, has_letter

    def _is_foreign(self, at: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether the word from the sign `at` to `end` is cut, or touches what could be part of a word."""
        before = (self._bytes[at - 1] >= 0x80) & ~self._is_symbol(at - 3, 3) & ~self._is_symbol(at - 4, 4)
        after = (self._bytes[end] >= 0x80) & ~self._is_symbol(end, 3) & ~self._is_symbol(end, 4)
        return before | after | _WORD[self._bytes[end]]

    def _is_symbol(self, at: np.ndarray, length: int) -> np.ndarray:
        """Punctuation of U+2010 to U+2027, which takes three bytes, or an emoji of U+1F000 to U+1FAFF, of four."""
        first, second, third = (self._bytes[at + step] for step in range(3))
        if length == 3:
            return (first == 0xE2) & (second == 0x80) & (third >= 0x90) & (third <= 0xA7)
        return (first == 0xF0) & (second == 0x9F) & (third <= 0xAB)

    def _signs_in_addresses(self) -> np.ndarray:
        """The signs that a slash precedes with no space between."""
        at = np.concatenate(list(self._signs.values()))
        at = at[self._bytes[at - 1] > ord(" ")]
        slash = np.concatenate([[0], self._slashes])[np.searchsorted(self._slashes, at)]
        at, slash = at[slash >= self._starts[self._rows(at)]], slash[slash >= self._starts[self._rows(at)]]
        window = self._bytes.take(np.minimum(slash[:, None] + np.arange(64), at[:, None]))
        return at[(window > ord(" ")).all(axis=1)]

    def _distinct(self, start: np.ndarray, end: np.ndarray, fold: bool) -> tuple[np.ndarray, pa.Array, np.ndarray]:
        """The row, the text and the start of the first of each row's equal words."""
        bounds = np.append(np.column_stack([start, end]).ravel(), len(self._bytes)).astype(np.int32)
        bounds = np.maximum.accumulate(bounds)  # words overlap only in rows that are marked
        pieces = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(self._bytes))
        words = pieces.take(np.arange(0, len(pieces), 2))
        words = pc.ascii_lower(words) if fold else words
        rows = self._rows(start)
        keys = rows * len(words) + pc.dictionary_encode(words).indices.to_numpy()
        first = np.sort(np.unique(keys, return_index=True)[1])
        return rows[first], words.take(first), start[first]

    def _lists(self, rows: np.ndarray, values: pa.Array) -> pa.Array:
        offsets = np.searchsorted(rows, np.arange(self._count + 1)).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, values)
