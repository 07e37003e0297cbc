"""Text as a sequence of words, and a search as a test of such a sequence."""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.errors import UserError

# In scripts without spaces each character counts as a word, so any run of them can be sought as a phrase.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_WORD = regex.compile(
    rf"({_UNSPACED}+)|[\p{{L}}\p{{M}}\p{{N}}_--{_UNSPACED}--[\ufe0e\ufe0f]]+|\p{{Extended_Pictographic}}", regex.V1
)
BREAK = " "  # follows such a run, so that a phrase does not match across punctuation
_TERM = regex.compile(r'(-?)(?:["“”]([^"“”]*)["“”]?|([^\s"“”]+))')
_MOST_TERMS = 50
# Lowers ASCII letters, and makes a space of every other ASCII character that is no part of a word.
_PLAIN = np.array(
    [
        byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() or byte == 95 else " ")
        for byte in range(256)
    ],
    np.uint8,
)


def words_of(text: str) -> list[str]:
    """The plain reference for `word_sequence`."""
    found: list[str] = []
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text).casefold()):
        found += [*match[0], BREAK] if match[1] else [match[0]]
    return found


def word_sequence(texts: pa.Array) -> tuple[pa.DictionaryArray, np.ndarray]:
    """The words of all the texts in one array, and where each text starts in it, with the end last.

    Arrow splits at ASCII, and Python then sees only the distinct pieces that hold other characters.
    """
    texts = pc.fill_null(texts.cast(pa.large_string()), "")
    _, offsets, content = texts.buffers()
    plain = pa.py_buffer(_PLAIN[np.frombuffer(content, np.uint8)])
    split = pc.ascii_split_whitespace(pa.LargeStringArray.from_buffers(len(texts), offsets, plain, offset=texts.offset))
    pieces = split.flatten().dictionary_encode()
    distinct = pieces.dictionary
    is_word = pc.and_(pc.string_is_ascii(distinct), pc.not_equal(distinct, "")).to_numpy(zero_copy_only=False)
    others = pa.array(map(words_of, distinct.filter(~is_word).to_pylist()), pa.list_(pa.large_string()))
    # Each distinct piece is `counts` words of `vocabulary`, from `firsts` on.
    vocabulary = pa.concat_arrays([distinct.filter(is_word), others.flatten()]).dictionary_encode()
    counts, firsts = np.ones(len(distinct), np.int32), np.cumsum(is_word, dtype=np.int32) - 1
    counts[~is_word] = np.diff(others.offsets)
    firsts[~is_word] = is_word.sum() + others.offsets.to_numpy()[:-1]
    piece = pieces.indices.to_numpy()
    ends = np.concatenate([[0], np.cumsum(counts[piece])])
    places = np.repeat(firsts[piece] - ends[:-1], counts[piece]) + np.arange(ends[-1])
    sequence = pa.DictionaryArray.from_arrays(vocabulary.indices.to_numpy()[places], vocabulary.dictionary)
    return sequence, ends[split.offsets.to_numpy()]


class Term(NamedTuple):
    """Words in a row, or else a hashtag."""

    words: tuple[str, ...] = ()
    is_prefix: bool = False  # the last word may go on
    hashtag: str | None = None


class Search(NamedTuple):
    required: list[list[Term]]  # a post must have one term of each list
    excluded: list[Term]


def parse_search(text: str) -> Search:
    """Words, "phrases", prefixes*, #hashtags, -exclusions or NOT, and AND or OR between any two.

    >>> [[term.words for term in choice] for choice in parse_search('tea OR "iced coffee" now').required]
    [[('tea',), ('iced', 'coffee')], [('now',)]]
    """
    search = Search([], [])
    joins = negates = False
    matches = _TERM.findall(text)
    if len(matches) > _MOST_TERMS:
        raise UserError(f"A search may have up to {_MOST_TERMS} terms. Split it into several.")
    for minus, phrase, word in matches:
        if word == "OR" and search.required and not minus:
            joins = True
        elif word in ("AND", "NOT") and not minus and len(matches) > 1:
            negates = word == "NOT"
        elif term := _term(phrase, word):
            if minus or negates:
                search.excluded.append(term)
            elif joins:
                search.required[-1].append(term)
            else:
                search.required.append([term])
            joins = negates = False
    if matches and not (search.required or search.excluded):
        raise UserError("The search has only punctuation, which is not indexed. Give it a word.")
    return search


def _term(phrase: str, word: str) -> Term | None:
    if "(" in word or ")" in word:
        raise UserError("A search cannot have brackets. OR joins the two terms beside it, as in: heat wave OR dome.")
    if word.strip("*") and ("*" in word.rstrip("*") or (word.startswith(("#", "＃")) and word.endswith("*"))):
        raise UserError("A star may only end a word, as in vaccin*. Without its #, that also finds such hashtags.")
    if word.startswith(("#", "＃")) and (hashtag := normalise_hashtag(word)):
        return Term(hashtag=hashtag)
    words = words_of(phrase or word)
    if words[-1:] == [BREAK]:
        words.pop()
    return Term(tuple(words), (phrase or word).endswith("*")) if words else None
