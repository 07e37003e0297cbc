"""The scores that fill a list where its model has nothing: BLL, with the crowd that writes the user's language."""

from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.sparse import Picks
from spark_hashtags.recommend.models.popularity import HALF_LIVES, Popularity
from spark_hashtags.recommend.models.recency import Bll, bll_scorer
from spark_hashtags.recommend.scores import HashtagPrior, SparseScores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.users import Users

_VARIANT = Bll().variants(ModelSettings())[0]
_OTHER_LANGUAGES = 1e-3  # the weight of everyone's use, beside that of the language's own users


class Fallback:
    def __init__(self, users: Users, popularity: Popularity) -> None:
        self._languages, self._popularity, self._bll = users.languages, popularity, bll_scorer(users, popularity)
        self._prior = cache(self._prior_of)

    def _prior_of(self, language: str) -> HashtagPrior:
        """Its values add up to the same as everyone's, which BLL divides by."""
        everyone, own = self._popularity.priors[HALF_LIVES[0]], self._popularity.by_language.get(language)
        if own is None or not own.sum():
            return everyone
        scaled = own.toarray()[0] / own.sum() * everyone.values.sum()
        return HashtagPrior.of((1 - _OTHER_LANGUAGES) * scaled + _OTHER_LANGUAGES * everyone.values)

    def top(self, rows: np.ndarray, n: int, without: sp.csr_array) -> Picks:
        """Return these users' n best hashtags, other than their entries in `without`. Shape (rows, hashtags)."""
        parts = []
        for language in np.unique(self._languages[rows]).tolist():
            own = np.flatnonzero(self._languages[rows] == language)
            scores = replace(cast(SparseScores, self._bll.score(rows[own], _VARIANT)), prior=self._prior(language))
            picks = scores.top(n, without[own])
            parts.append(picks._replace(row=own[picks.row]))
        joined = Picks._make(map(np.concatenate, zip(*parts, strict=True)))
        return joined.where(np.argsort(joined.row, kind="stable"))

    def explain(self, rows: np.ndarray, picks: Picks) -> pa.Array:
        return self._bll.score(rows, _VARIANT).explain(picks.row, picks.column)
