"""A fingerprint that near copies of a text share."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_TEXT = 0
_FEWEST_LETTERS = 20  # in bytes; strangers often write the same shorter text
_TEXTS_AT_ONCE = 4_096
# Links, @names, hashtags, emoji and typographic marks. ASCII digits and punctuation are left out by their weight.
_IGNORED = r"https?://\S+|[@#]\S+|[\x{a0}\x{2000}-\x{2bff}\x{fe00}-\x{fe0f}\x{1f000}-\x{1faff}]+"
_COUNT_BITS = 20


def _weights() -> np.ndarray:
    """A random number for each byte of a letter. Its low bits are 1, so that a sum's low bits count the letters."""
    byte = np.arange(256, dtype=np.uint64)
    mixed = (byte + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> 29)) * np.uint64(0xBF58476D1CE4E5B9)
    is_letter = ((byte >= ord("a")) & (byte <= ord("z"))) | (byte >= 128)
    return np.where(is_letter, (mixed >> _COUNT_BITS << _COUNT_BITS) + 1, 0).astype(np.uint64)


_WEIGHTS = _weights()


def fingerprints(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Hash the letters of each text, in any order and case. Shape (texts,); a short or missing text has NO_TEXT."""
    found = np.zeros(len(texts), np.uint64)
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = pa.chunked_array([texts.slice(first, _TEXTS_AT_ONCE)]).cast(pa.string()).combine_chunks()
        letters = pc.replace_substring_regex(pc.utf8_lower(some.fill_null("")), _IGNORED, "")
        offsets = np.frombuffer(letters.buffers()[1], np.int32, len(letters) + 1)
        running = np.zeros(offsets[-1] + 1, np.uint64)
        np.cumsum(_WEIGHTS[np.frombuffer(letters.buffers()[2], np.uint8, offsets[-1])], out=running[1:])
        found[first : first + len(letters)] = np.diff(running[offsets])
    found[found % 2**_COUNT_BITS < _FEWEST_LETTERS] = NO_TEXT
    return found.view(np.int64)
