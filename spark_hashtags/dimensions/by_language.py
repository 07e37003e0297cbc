"""Score each post with the word lists of its own language. What they cannot give is null."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.common.languages import ENGLISH
from spark_hashtags.dimensions.lexicon import Lexicon, Lexicons
from spark_hashtags.dimensions.lexicon_files import CATEGORIES
from spark_hashtags.dimensions.text import COUNTS, TextScorer

ALL_COUNTS = (*COUNTS, "scored_words")  # the last is `words` again where the language has word categories
_NO_LISTS = Lexicon({}, {}, {}, frozenset())


class MultilingualScorer:
    """A post of unknown language, which has few words or none, counts as English."""

    def __init__(self, lexicons: Lexicons) -> None:
        self._lexicons = {**lexicons, "": _NO_LISTS}
        self._scorer = cache(lambda language: TextScorer(self._lexicons[language], language == ENGLISH))

    def score(self, texts: pa.Array, languages: pa.Array) -> dict[str, pa.Array]:
        """The columns `valence`, `dominance_sum` and ALL_COUNTS."""
        known = list(self._lexicons)
        which = pc.index_in(languages.fill_null(ENGLISH), pa.array(known)).fill_null(known.index("")).to_numpy()
        columns = {name: np.full(len(texts), np.nan) for name in ("valence", "dominance_sum", *ALL_COUNTS)}
        for number in np.unique(which):
            rows, language = np.flatnonzero(which == number), known[number]
            scores = self._scorer(language).score(texts if len(rows) == len(texts) else texts.take(rows))
            scores["scored_words"] = scores["words"]
            for name in _given_by(self._lexicons[language]):
                columns[name][rows] = scores[name]
        arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
        return arrays | {name: arrays[name].cast(pa.int32()) for name in ALL_COUNTS}


def _given_by(lexicon: Lexicon) -> list[str]:
    return [
        "words",
        *["listed_words"] * (lexicon is not _NO_LISTS),
        *["valence"] * bool(lexicon.valence),
        *["dominance_sum", "dominance_words"] * bool(lexicon.dominance),
        *["scored_words", *(f"{name}_words" for name in CATEGORIES)] * bool(lexicon.categories),
    ]
