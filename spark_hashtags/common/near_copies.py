"""Hashes that near copies of a text share."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_TEXT = 0
_FEWEST_LETTERS = 20  # in bytes; strangers often write the same shorter text
_TEXTS_AT_ONCE = 4_096
# Links, @names, hashtags, emoji and typographic marks. ASCII digits and punctuation are left out by their weight.
_IGNORED = r"https?://\S+|[@#]\S+|[\x{a0}\x{2000}-\x{2bff}\x{fe00}-\x{fe0f}\x{1f000}-\x{1faff}]+"
_COUNT_BITS = 20
_FEWEST_WORDS = 6
_ODD = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9], np.uint64)


def _weights() -> np.ndarray:
    """A random number for each byte of a letter. Its low bits are 1, so that a sum's low bits count the letters."""
    byte = np.arange(256, dtype=np.uint64)
    mixed = (byte + 1) * _ODD[0]
    mixed = (mixed ^ (mixed >> 29)) * _ODD[1]
    is_letter = ((byte >= ord("a")) & (byte <= ord("z"))) | (byte >= 128)
    return np.where(is_letter, (mixed >> _COUNT_BITS << _COUNT_BITS) + 1, 0).astype(np.uint64)


_WEIGHTS = _weights()


def _letter_sums(texts: pa.Array) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For some texts at a time: their bytes, the running sum of those bytes' weights, and where each text starts."""
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts.slice(first, _TEXTS_AT_ONCE).cast(pa.string())
        letters = pc.replace_substring_regex(pc.utf8_lower(some.fill_null("")), _IGNORED, "")
        offsets = np.frombuffer(letters.buffers()[1], np.int32, len(letters) + 1)
        content = np.frombuffer(letters.buffers()[2], np.uint8, offsets[-1])
        running = np.zeros(len(content) + 1, np.uint64)
        np.cumsum(_WEIGHTS.take(content), out=running[1:])
        yield content, running, offsets


def _whole(running: np.ndarray, offsets: np.ndarray, fewest: int) -> np.ndarray:
    sums = np.diff(running[offsets])
    return np.where(sums % 2**_COUNT_BITS < fewest, np.uint64(NO_TEXT), sums)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.uint64), *parts]).view(np.int64)


def fingerprints(texts: pa.Array) -> np.ndarray:
    """Hash the letters of each text, in any order and case. Shape (texts,); a short or missing text has NO_TEXT."""
    return _joined([_whole(running, offsets, _FEWEST_LETTERS) for _, running, offsets in _letter_sums(texts)])


def sketches(texts: pa.Array) -> np.ndarray:
    """Hash each text by two MinHashes of its pairs of adjacent words. Shape (texts,).

    Texts that differ only in what `fingerprints` ignores get the same hash, and others with a chance of the square of
    their Jaccard index: about a half if one word in 15 is changed. A text of a few words is hashed whole.
    """
    parts = []
    for content, running, offsets in _letter_sums(texts):
        is_edge = np.append(content <= ord(" "), True)
        is_edge[offsets] = True
        edges = np.flatnonzero(is_edge)
        words = np.diff(running[edges])
        starts = edges[:-1][words != 0]
        words = words[words != 0]
        first_word = starts.searchsorted(offsets)
        pairs = words * _ODD[0] + np.roll(words, -1)
        pairs = (pairs ^ (pairs >> 29)) * _ODD[1]
        found = _whole(running, offsets, _FEWEST_LETTERS // 2)
        is_long = np.diff(first_word) >= _FEWEST_WORDS
        # A text's last pair runs into the next text, so each range ends one short; the odd ranges lie between texts.
        bounds = np.column_stack([first_word[:-1], first_word[1:] - 1])[is_long].ravel()
        one, other = (np.minimum.reduceat((pairs ^ (pairs >> 32)) * odd, bounds)[::2] for odd in _ODD)
        found[is_long] = one * _ODD[0] + other
        parts.append(found)
    return _joined(parts)
