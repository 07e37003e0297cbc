"""Score predictions for (user, bin) cells, with bootstrap resamples of each score.

Users are resampled in hashed groups. Every score of a study shares the resamples, so means and differences of scores
have intervals too. Entry 0 of a result is the score itself.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pyspark.sql import Column
from pyspark.sql import functions as F

from spark_hashtags.common.arrays import ratio, to_bits
from spark_hashtags.evaluate.study import Metric

_GROUPS, _RESAMPLES = 1_000, 200
_LEAST_PROBABILITY = 1e-6
_SCORE_BITS = 32  # that are compared, so that the order of a sum cannot break a tie


def in_sample(share: float | Column, seed: int) -> Column:
    """Select about this share of the users by a hash of the id, whatever else the rows hold."""
    return F.pmod(F.xxhash64("user_id", F.lit(seed)), F.lit(2**32)) < share * 2**32


def groups_of(user_ids: np.ndarray) -> np.ndarray:
    """Hash each user to a bootstrap group. Shape (users,)."""
    return (pd.util.hash_array(user_ids, categorize=False) % _GROUPS).astype(np.intp)


@cache
def _weights() -> np.ndarray:
    """Return how often each group is drawn; row 0 is the data itself. Shape (1 + resamples, groups)."""
    draws = np.random.default_rng(0).multinomial(_GROUPS, np.full(_GROUPS, 1 / _GROUPS), _RESAMPLES)
    return np.vstack([np.ones(_GROUPS), draws])


class CellPredictions(NamedTuple):
    """Predictions and outcomes, with shape (cells,). Each metric has shape (1 + resamples,)."""

    group: np.ndarray  # of each cell's user
    truth: np.ndarray  # 0 or 1
    score: np.ndarray

    def where(self, kept: np.ndarray) -> "CellPredictions":
        return CellPredictions._make(column[kept] for column in self)

    def total(self, values: np.ndarray) -> np.ndarray:
        return _weights() @ np.bincount(self.group, values, _GROUPS)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return ratio(self.total(values), self.total(np.ones(len(values))))

    def rmse(self) -> np.ndarray:
        return np.sqrt(self.mean((self.truth - self.score) ** 2))

    def log_loss(self) -> np.ndarray:
        p = self.score.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return self.mean(-np.log(np.where(self.truth, p, 1 - p)))

    def _by_level(self, level: np.ndarray, values: np.ndarray) -> np.ndarray:
        return _weights() @ sp.csr_array((values * 1.0, (self.group, level)), (_GROUPS, level.max(initial=0) + 1))

    def average_precision(self) -> np.ndarray:
        """Return the average precision, with tied cells taken together."""
        score = to_bits(self.score, _SCORE_BITS)
        level = np.searchsorted(np.unique(-score[self.truth > 0]), -score)
        hits, ranked = self._by_level(level, self.truth), self._by_level(level, np.ones(len(level)))
        precision = np.cumsum(hits, axis=1) / np.maximum(np.cumsum(ranked, axis=1), 1)
        return ratio((hits * precision).sum(1), hits.sum(1))

    def auc(self) -> np.ndarray:
        """Return the probability that a one scores above a zero; a tie counts half."""
        level = np.unique(to_bits(self.score, _SCORE_BITS), return_inverse=True)[1]
        ones, zeros = self._by_level(level, self.truth), self._by_level(level, 1 - self.truth)
        return ratio((ones * (np.cumsum(zeros, axis=1) - zeros / 2)).sum(1), ones.sum(1) * zeros.sum(1))


def mean_of(scores: list[np.ndarray]) -> np.ndarray:
    """Average the scores that are defined, resample by resample."""
    return ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(0))


def figure(
    model: str,
    metric: str,
    score: np.ndarray,
    cases: int,
    hashtag: str | None = None,
    setting: Mapping[str, object] | None = None,
) -> Metric:
    """Turn a score and its resamples into a figure with a 95% percentile interval."""
    resampled = score[1:][np.isfinite(score[1:])]
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist() if len(resampled) else (None, None)
    return Metric(model, metric, float(score[0]), low, high, hashtag=hashtag, setting=setting or {}, cases=cases)
