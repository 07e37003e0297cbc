"""Fit the baseline predictor b_ui = mean + b_u + b_i, to which kNN adds its neighbours' residuals."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.sparse import lengths, row_of_entries, with_values
from spark_hashtags.recommend.scores import HashtagPrior
from spark_hashtags.recommend.users import Vocabulary

DAMPING = 10  # a bias is shrunk as if by this many ratings at the mean


class Biases(NamedTuple):
    """Biases fitted to the `used` pairs, as is usual, or to `all` pairs of the core with the unused ones as 0.

    Every rating is at least 1/2, so with `used` a hashtag that the neighbours posted once counts against itself.
    """

    kind: str
    mean: float
    hashtags: HashtagPrior

    @classmethod
    def of(cls, vocabulary: Vocabulary, kind: str) -> "Biases":
        sums, users = vocabulary.core_ratings, vocabulary.core_users
        if kind == "all":
            users = np.where(users > 0, vocabulary.users_in_core, 0)
        mean = sums.sum() / users.sum()
        return cls(kind, mean, HashtagPrior.of((sums - mean * users) / (users + DAMPING), vocabulary.core_size))

    def of_users(self, ratings: sp.csr_array) -> np.ndarray:
        """Return mean + b_u for each row of the ratings. Shape (users,)."""
        expected, core = self.mean + self.hashtags.values, len(self.hashtags.order)
        if self.kind == "all":
            return self.mean + (ratings.sum(axis=1) - expected[:core].sum()) / (core + DAMPING)
        excess = np.bincount(row_of_entries(ratings), ratings.data - expected[ratings.indices], ratings.shape[0])
        return self.mean + excess / (lengths(ratings) + DAMPING)

    def residuals(self, ratings: sp.csr_array) -> sp.csr_array:
        """Return r_ui - b_ui at each rating. Shape (users, hashtags)."""
        baseline = np.repeat(self.of_users(ratings), lengths(ratings)) + self.hashtags.values[ratings.indices]
        return with_values(ratings, ratings.data - baseline)
