"""Score the text of a batch of posts, with no Python step per post or word.

Valence follows the main rules of VADER (Hutto and Gilbert 2014), with its constants, but is not VADER.
"""

import string
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from vaderSentiment.vaderSentiment import BOOSTER_DICT, C_INCR, N_SCALAR, NEGATE

from spark_hashtags.common.arrays import ranges
from spark_hashtags.dimensions.lexicon import Lexicon
from spark_hashtags.dimensions.lexicon_files import CATEGORIES

COUNTS = ("words", "listed_words", *(f"{name}_words" for name in CATEGORIES), "dominance_words")
DECIMALS = 4  # scores are rounded, so that their sums can be exact whatever the order
_PUNCTUATION = string.punctuation + "“”‘«»„¿¡"
_BOOST_BY_DISTANCE = (1.0, 0.95, 0.9)
_PER_EXCLAMATION, _MOST_EXCLAMATIONS = 0.292, 4
_SQUASH = 15


class Tokens(NamedTuple):
    """Token i is `spellings[spelling[i]]`, in post `post[i]`. String work is done once for each spelling."""

    post: np.ndarray
    spelling: np.ndarray
    spellings: pa.Array


def _flags(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def tokenise(texts: pa.Array) -> Tokens:
    """Split at spaces and dashes, and set each emoji apart."""
    chunks = pc.ascii_split_whitespace(texts)
    distinct = chunks.flatten().dictionary_encode()
    unusual = pc.invert(pc.string_is_ascii(distinct.dictionary))
    spaced = pc.replace_substring(distinct.dictionary.filter(unusual), "’", "'")
    spaced = pc.replace_substring_regex(spaced, r"[—–…\x{FE0F}]", " ")
    spaced = pc.replace_substring_regex(spaced, r"([\p{So}\x{1F000}-\x{1FAFF}])", r" \1 ")
    pieces = pc.utf8_split_whitespace(pc.replace_with_mask(distinct.dictionary, unusual, spaced))
    filled = pc.not_equal(pieces.flatten(), "")
    sizes = np.bincount(pc.list_parent_indices(pieces).filter(filled).to_numpy(), minlength=len(pieces))
    chunk = distinct.indices.to_numpy()
    post = np.repeat(pc.list_parent_indices(chunks).to_numpy(), sizes[chunk])
    return Tokens(post, ranges((np.cumsum(sizes) - sizes)[chunk], sizes[chunk]), pieces.flatten().filter(filled))


class TextScorer:
    """Scores texts by a lexicon, held as arrays with a row for each entry and a last row for unknown words."""

    def __init__(self, lexicon: Lexicon, english: bool = True) -> None:
        """The words that boost, negate and contrast are English, and count only there."""
        stems = {entry[:-1]: names for entry, names in lexicon.categories.items() if entry.endswith("*") and entry[:-1]}
        listed = lexicon.valence.keys() | lexicon.dominance.keys() | lexicon.categories.keys()
        entries = [*sorted(listed | BOOSTER_DICT.keys() | {*NEGATE, "no", "but"}), None]
        self._entries = pa.array(entries[:-1], pa.string())
        self._no, self._but = (entries.index(word) if english else len(entries) for word in ("no", "but"))
        self._listed = np.array([entry in listed for entry in entries])
        self._boost = np.array([BOOSTER_DICT.get(entry, 0.0) for entry in entries]) * english
        self._valence = np.array([lexicon.valence.get(entry or "", 0.0) for entry in entries]) * (self._boost == 0)
        self._dominance = np.array([lexicon.dominance.get(entry or "", np.nan) for entry in entries])
        self._negates = np.isin(np.arange(len(entries)), [entries.index(word) for word in NEGATE]) & english
        self._categories = np.array([_bits(lexicon.categories.get(entry or "")) for entry in entries])
        self._stems = pa.array(list(stems), pa.string())
        self._stem_categories = np.array([*map(_bits, stems.values()), -1])
        self._stem_lengths = sorted(set(map(len, stems)), reverse=True)

    def score(self, texts: pa.Array) -> dict[str, np.ndarray]:
        """Return `valence` (NaN without text), `dominance_sum` and the COUNTS. Each has shape (texts,)."""
        texts, size = texts.fill_null("").cast(pa.string()), len(texts)
        tokens = tokenise(texts)
        lower = pc.utf8_lower(tokens.spellings)
        bare = pc.utf8_trim(lower, _PUNCTUATION)
        whole, trimmed = _find(lower, self._entries), _find(bare, self._entries)
        emoticon = (whole >= 0) & (whole != trimmed)
        opening = pc.utf8_ltrim(lower, _PUNCTUATION.replace("@", ""))
        markup = _flags(pc.equal(tokens.spellings, "RT"))
        for prefix in ("@", "http://", "https://"):
            markup |= _flags(pc.starts_with(opening, prefix))
        entry = np.where(emoticon, whole, np.where(markup, -1, trimmed))
        is_word = _flags(pc.utf8_is_alnum(pc.utf8_slice_codeunits(bare, 0, 1))) & ~markup & ~emoticon

        categories = self._categories[entry]
        for length in self._stem_lengths:  # a whole word beats a stem, and a longer stem a shorter one
            stem = _find(pc.utf8_slice_codeunits(bare, 0, length), self._stems)
            categories = np.where(categories < 0, self._stem_categories[stem], categories)
        listed = (is_word & (self._listed[entry] | (categories >= 0)))[tokens.spelling]
        post, spelling = tokens.post[listed], tokens.spelling[listed]
        bits, dominance = np.maximum(categories, 0)[spelling], self._dominance[entry[spelling]]
        rated = ~np.isnan(dominance)
        counted = [tokens.post[is_word[tokens.spelling]], post]
        counted += [*(post[bits & (1 << bit) > 0] for bit in range(len(CATEGORIES))), post[rated]]
        return {
            "valence": self._post_valence(texts, tokens, entry[tokens.spelling]).round(DECIMALS),
            "dominance_sum": np.bincount(post[rated], dominance[rated], size).astype(float).round(DECIMALS),
            **{name: np.bincount(posts, minlength=size) for name, posts in zip(COUNTS, counted, strict=True)},
        }

    def _post_valence(self, texts: pa.Array, tokens: Tokens, entry: np.ndarray) -> np.ndarray:
        """Sum word valences with the rules for capitals, boosters, negation, "but" and "!". Shape (texts,)."""
        size = len(texts)
        at = np.flatnonzero((self._valence != 0)[entry])
        post, value = tokens.post[at], self._valence[entry[at]]
        lengths = np.bincount(tokens.post, minlength=size)
        ends = np.cumsum(lengths)

        def neighbour(offset: int) -> np.ndarray:
            inside = (at + offset >= (ends - lengths)[post]) & (at + offset < ends[post])
            return np.where(inside, entry.take(at + offset, mode="clip"), -1)

        # Before a rated word, "no" only negates it.
        value[(entry[at] == self._no) & (self._valence[neighbour(1)] != 0)] = 0
        capitals = _flags(pc.utf8_is_upper(tokens.spellings))[tokens.spelling]
        stressed = capitals[at] & (np.bincount(tokens.post[capitals], minlength=size) < lengths)[post]
        value += np.sign(value) * C_INCR * stressed
        for distance, weight in enumerate(_BOOST_BY_DISTANCE, 1):
            earlier = neighbour(-distance)
            value += np.sign(value) * self._boost[earlier] * weight
            value[self._negates[earlier] | ((earlier == self._no) & (distance <= 2))] *= N_SCALAR

        buts = np.flatnonzero(entry == self._but)
        first_but = np.full(size, len(entry))
        np.minimum.at(first_but, tokens.post[buts], buts)
        value *= np.where(first_but[post] == len(entry), 1.0, np.where(at < first_but[post], 0.5, 1.5))

        total = np.bincount(post, value, size).astype(float).round(9)  # what cancels out has no sign
        exclamations = np.minimum(pc.count_substring(texts, "!").to_numpy(), _MOST_EXCLAMATIONS)
        total += np.sign(total) * _PER_EXCLAMATION * exclamations
        return np.where(lengths > 0, total / np.sqrt(total**2 + _SQUASH), np.nan)


def _bits(names: frozenset[str] | None) -> int:
    return -1 if names is None else sum(1 << CATEGORIES.index(name) for name in names)


def _find(words: pa.Array, among: pa.Array) -> np.ndarray:
    return pc.index_in(words, among).fill_null(-1).to_numpy()
