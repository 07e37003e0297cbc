"""The mathematics of biased SVD: r_ui = mean + b_u + b_i + p_u . q_i, fitted by gradient descent.

Stochastic descent depends on the order of the ratings, and so on the partitioning. Here an epoch takes one step for
all of a user's ratings, then one for all of a hashtag's. With curvature c, the step is (1 - exp(-RATE c)) / c: that is
RATE for a subject with few ratings, and what a whole stochastic pass would achieve for one with many.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.sparse import batches_by_cost, binarise, lengths, row_of_entries, with_values

RATE, PENALTY = 0.007, 0.02
_WORK = 500_000


class SideParameters(NamedTuple):
    """The biases (subjects,) and factors (subjects, rank) of a block's users, or of the hashtags."""

    bias: np.ndarray
    factors: np.ndarray
    fixed: bool  # the factors are a pattern, and only the bias is learned


class GradientSums(NamedTuple):
    """The negative gradient of the squared error, and its curvature, summed over each subject's ratings."""

    on_bias: np.ndarray
    on_factors: np.ndarray
    curvature: np.ndarray
    ratings: np.ndarray

    def plus(self, other: "GradientSums") -> "GradientSums":
        return GradientSums._make(mine + theirs for mine, theirs in zip(self, other, strict=True))


def errors(ratings: sp.csr_array, mean: float, users: SideParameters, hashtags: SideParameters) -> sp.csr_array:
    """Return each rating less its prediction. Shape (users, hashtags)."""
    row, item = row_of_entries(ratings), ratings.indices
    error = ratings.data - mean - users.bias[row] - hashtags.bias[item]
    for part in batches_by_cost(np.full(len(row), users.factors.shape[1]), _WORK):
        error[part] -= np.einsum("nd,nd->n", users.factors[row[part]], hashtags.factors[item[part]])
    return with_values(ratings, error)


def gradient_sums(error: sp.csr_array, learns_factors: bool, other: SideParameters) -> GradientSums:
    """Sum the gradient for the subjects that are the rows of `error`. `other` is the side of its columns."""
    count = lengths(error).astype(float)
    if not learns_factors:
        return GradientSums(error.sum(axis=1), np.zeros(0), count, count)
    return GradientSums(
        error.sum(axis=1), error @ other.factors, count + binarise(error) @ (other.factors**2).sum(axis=1), count
    )


def descend(side: SideParameters, sums: GradientSums) -> SideParameters:
    """Take one regularised gradient step for every subject of one side."""
    penalty = PENALTY * sums.ratings
    curvature = np.maximum(sums.curvature + penalty, 1e-12)
    step = -np.expm1(-RATE * curvature) / curvature
    bias = side.bias + step * (sums.on_bias - penalty * side.bias)
    if side.fixed:
        return side._replace(bias=bias)
    return SideParameters(
        bias, side.factors + step[:, None] * (sums.on_factors - penalty[:, None] * side.factors), False
    )


def epoch(
    ratings: sp.csr_array, mean: float, users: SideParameters, hashtags: SideParameters
) -> tuple[SideParameters, GradientSums]:
    """Run one block's part of an epoch. Return its updated users, and its gradient sums for the hashtags."""
    users = descend(users, gradient_sums(errors(ratings, mean, users, hashtags), not users.fixed, hashtags))
    return users, gradient_sums(sp.csr_array(errors(ratings, mean, users, hashtags).T), not hashtags.fixed, users)
