"""Hash posts into bags of words, and hashtags into words. String work is done once for each distinct spelling."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_hashtags.common.arrays import find, ranges

WORDS = 2**18
_BASE, _MIX = np.uint64(1_099_511_628_211), np.uint64(0x9E3779B97F4A7C15)
_SHORTEST_WORD, _LONGEST_PHRASE, _GRAM = 3, 3, 4  # in bytes, words and bytes
_FILTER_BITS = 23


class _Hashes(NamedTuple):
    """Polynomial hashes, so that hash(a + b) = hash(a) * shift(b) + hash(b)."""

    value: np.ndarray
    shift: np.ndarray
    size: np.ndarray


def _bytes(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    sizes = pc.binary_length(strings).to_numpy(zero_copy_only=False).astype(np.int64)
    return np.frombuffer("".join(strings.to_pylist()).encode(), np.uint8).astype(np.uint64), sizes


def _hashes(strings: pa.Array) -> _Hashes:
    letters, sizes = _bytes(strings)
    powers, ends = _BASE ** np.arange(sizes.max(initial=0) + 1, dtype=np.uint64), np.cumsum(sizes)
    terms = letters * powers[np.repeat(ends, sizes) - 1 - np.arange(len(letters))]
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
    return _Hashes(sums[ends] - sums[ends - sizes], powers[sizes], sizes)


def _bucket(hashes: np.ndarray, bits: int = WORDS.bit_length() - 1) -> np.ndarray:
    return ((hashes * _MIX) >> np.uint64(64 - bits)).astype(np.int32)


def as_words(names: pa.Array) -> np.ndarray:
    """Return the word that `WordHasher` gives to a post that spells out each hashtag. Shape (hashtags,)."""
    return _bucket(_hashes(names).value)


def spellings(names: pa.Array) -> sp.csr_array:
    """Mark the hashed 4-grams of bytes in each name. Shape (hashtags, WORDS)."""
    letters, sizes = _bytes(names)
    counts = (sizes - _GRAM + 1).clip(0)
    starts = ranges(np.cumsum(sizes) - sizes, counts)
    grams = _bucket(np.sum([letters[starts + k] << np.uint64(8 * k) for k in range(_GRAM)], axis=0))
    return sp.csr_array(
        (np.ones(len(grams)), (np.repeat(np.arange(len(names)), counts), grams)), (len(names), WORDS)
    ).sign()


def _pieces(chunks: pa.Array) -> pa.ListArray:
    """Split runs of characters without spaces into lower-case words, some of them empty."""
    plain = pc.replace_substring_regex(pc.utf8_lower(chunks), r"https?:.*|[#@][\pL\pM\pN_]+|['’]", "")
    return pc.split_pattern_regex(plain, r"[^\pL\pM\pN]+")


def word_counts(texts: pa.Array) -> pa.RecordBatch:
    """Count the words that `WordHasher` hashes, as rows (word, uses). A word may have several rows."""
    chunks = pc.value_counts(pc.ascii_split_whitespace(texts.fill_null("")).flatten())
    pieces = _pieces(chunks.field("values").cast(pa.string()))
    found = pa.record_batch(
        [pieces.flatten(), chunks.field("counts").take(pieces.value_parent_indices())], ["word", "uses"]
    )
    return found.filter(pc.greater_equal(pc.binary_length(found["word"]), _SHORTEST_WORD))


class WordHasher:
    """Hashes the words of posts, without links, handles and hashtags.

    "Earth Day" also gives earthday, if that is a hashtag.
    """

    def __init__(self, names: pa.Array) -> None:
        self._names = np.unique(_hashes(names).value)
        self._maybe = np.zeros(2**_FILTER_BITS, bool)  # rules out most phrases without a search
        self._maybe[_bucket(self._names, _FILTER_BITS)] = True

    def words(self, texts: pa.Array) -> pa.ListArray:
        """Return each text's distinct hashed words, sorted."""
        chunks = pc.ascii_split_whitespace(texts.fill_null(""))
        distinct = chunks.flatten().dictionary_encode()
        pieces = _pieces(distinct.dictionary)
        filled = pc.not_equal(pieces.flatten(), "")
        sizes = np.bincount(pieces.value_parent_indices().filter(filled).to_numpy(), minlength=len(pieces))
        chunk, hashes = distinct.indices.to_numpy(), _hashes(pieces.flatten().filter(filled))
        post = np.repeat(chunks.value_parent_indices().to_numpy(), sizes[chunk])
        token = ranges((np.cumsum(sizes) - sizes)[chunk], sizes[chunk])
        value, shift, long = hashes.value[token], hashes.shift[token], hashes.size[token] >= _SHORTEST_WORD

        cells, phrase = [post[long] * WORDS + _bucket(value[long])], value
        for more in range(1, _LONGEST_PHRASE):
            phrase = phrase[:-1] * shift[more:] + value[more:]
            start = np.flatnonzero(self._maybe[_bucket(phrase, _FILTER_BITS)])
            start = start[(post[start] == post[start + more]) & (find(self._names, phrase[start]) >= 0)]
            cells.append(post[start] * WORDS + _bucket(phrase[start]))
        ordered = np.sort(np.concatenate(cells))
        ordered = ordered[np.diff(ordered, prepend=-1) != 0]
        offsets = np.searchsorted(ordered, np.arange(len(texts) + 1) * WORDS).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, (ordered % WORDS).astype(np.int32))
