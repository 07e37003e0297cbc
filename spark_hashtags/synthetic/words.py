"""Make up names, and text whose sentiment varies."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.synthetic.world import Floats, Ints

_SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstvz" for vowel in "aeiou"]
_PLAIN = (
    "the a of in on at for with about from today tonight tomorrow week morning new next first this that our your "
    "meeting report photo thread update schedule city street station market coffee lunch weather reading watching "
    "going making waiting here there just still again friend family team talk together everyone neighbor always "
    "certain control power lead must never not"
)
_GLAD = "love great happy wonderful thanks proud win beautiful hope fun brilliant enjoy 😀 🎉 :)"
_GLUM = "hate awful sad worried afraid angry lost terrible nervous lonely fail cry 😢 😡 :("
_PLAIN_WORDS, _GLAD_WORDS, _GLUM_WORDS = (pa.array(words.split()) for words in (_PLAIN, _GLAD, _GLUM))
_TOPIC_WORDS = 2_000


def coin(number: int) -> str:
    """Make a pronounceable word of three or more syllables, different for every number."""
    rest, low = divmod(number, len(_SYLLABLES) ** 3)
    low = (low * 104_729 + 7_919) % len(_SYLLABLES) ** 3  # a permutation, so that neighbours look unalike
    digits = [low // len(_SYLLABLES) ** place % len(_SYLLABLES) for place in range(3)]
    return "".join(_SYLLABLES[digit] for digit in digits) + (str(rest) if rest else "")


def hashtag_name(number: int, everyday_hashtags: int) -> str:
    return coin(number).capitalize() + ("Live" if number >= everyday_hashtags else "")


_VOCABULARY = pa.concat_arrays(
    [_PLAIN_WORDS, _GLAD_WORDS, _GLUM_WORDS, pa.array([coin(200_000 + word) for word in range(_TOPIC_WORDS)])]
)


def sentences(rng: np.random.Generator, positivity: Floats, topic: Ints) -> pa.Array:
    """Write a text for each post.

    `positivity` is the share of its sentiment words that are positive, and each topic has words of its own.
    """
    lengths = rng.integers(5, 24, len(topic))
    post = np.repeat(np.arange(len(topic)), lengths)
    kind, pick = rng.random((2, len(post)))
    plain, glad, glum = len(_PLAIN_WORDS), len(_GLAD_WORDS), len(_GLUM_WORDS)
    word = np.select(
        [kind < 0.12 * positivity[post], kind < 0.12, kind < 0.3],
        [
            plain + pick * glad,
            plain + glad + pick * glum,
            plain + glad + glum + (topic[post] * 5 + pick * 8) % _TOPIC_WORDS,
        ],
        pick * plain,
    )
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, _VOCABULARY.take(word.astype(np.int64))), " ")
