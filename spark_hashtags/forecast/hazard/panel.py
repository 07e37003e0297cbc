"""Model who will post, from panel data (users by bins) on one hashtag. Panels live on the executors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.forecast.activity import BinnedUses, Indices
from spark_hashtags.forecast.hazard.logistic import score_histogram
from spark_hashtags.forecast.hazard.seasons import Seasonality, decay
from spark_hashtags.forecast.hazard.volume import Features, PosterCounts
from spark_hashtags.forecast.hcwmf.settings import Matrix

WHO_FEATURES = (
    *("habit", "devotion", "posts", "once", "depth", "original", "factor_habit"),
    *("just_posted", "excited", "own_hours", "factor_hours"),
)
_CELLS_AT_ONCE = 500_000
_EXCITEMENT_RATE = 3  # a post's immediate effect falls by e in a third of a bin


class Factors(NamedTuple):
    """The factors of hCWMF at one origin, with shapes (distinct rows, d) and (bins, d)."""

    U: Matrix  # distinct rows
    row_of: Indices  # for each user
    V: Matrix  # from the first bin of the history that has a post


class OriginContext(NamedTuple):
    """An origin, with the totals there that no single block can know."""

    origin: int  # bins before the cutoff
    posters: Matrix  # of all blocks, in each bin of the history
    horizon: int
    seasonality: Seasonality


class Sample(NamedTuple):
    """A weighted sample of users at one origin, with their outcomes."""

    features: Matrix  # users x bins ahead x features
    posted: Matrix  # users x bins ahead
    weight: Matrix  # users that each stands for


@dataclass(frozen=True)
class HazardPanel:
    """The uses of one hashtag by some of its users, with their hCWMF factors."""

    hashtag: str
    user_ids: pa.Array
    uses: BinnedUses
    span: int
    factors: Mapping[int, Factors]  # by origin

    def _matrix(self, first: int, stop: int, values: np.ndarray | None = None) -> sp.csr_array:
        """Sum `values` over the uses in these bins, or count the uses. Shape (users, stop - first)."""
        user, column, *_ = self.uses
        inside = (first <= column) & (column < stop)
        data = np.ones(inside.sum()) if values is None else values[inside].astype(float)
        return sp.csr_array((data, (user[inside], column[inside] - first)), (len(self.user_ids), stop - first))

    def poster_counts(self, origin: int, history: int, horizon: int, period: int) -> PosterCounts:
        end = self.span - origin
        posts, future = self._matrix(end - history, end), self._matrix(end, end + min(origin, horizon)).sign()
        active, bins = posts.sign(), np.diff(posts.indptr)
        arrivals = np.bincount(posts.indices[posts.indptr[:-1][bins > 0]], minlength=history).astype(float)
        regulars, lately = np.clip(bins - 1, 0, 8) / 4 @ active, self._matrix(end - min(period, history), end)
        present = np.flatnonzero(np.diff(lately.indptr))
        stay = lately.indices[lately.indptr[present + 1] - 1] - lately.indices[lately.indptr[present]]
        repeaters = (lately.sum(1)[present] >= 3) & (stay >= period / 6)
        groups = np.array([bins > 0, bins == 0], float)
        return PosterCounts(
            active.sum(0),
            posts.sum(0),
            arrivals,
            regulars,
            np.array([len(present), repeaters.sum()], float),
            groups @ future,
            groups @ (np.diff(future.indptr) > 0),
        )

    def sample(self, context: OriginContext, users: float, seed: int) -> Sample:
        """Draw this panel's part of a sample of about `users`, by a hash of the id. Busy users are likelier."""
        end = self.span - context.origin
        chance = np.minimum(
            1, np.diff(self._matrix(end - len(context.posters), end).indptr) * users / context.posters.sum()
        )
        ids = self.user_ids.to_numpy(zero_copy_only=False)
        draw = pd.util.hash_array(ids, hash_key=f"{seed % 10**16:016d}", categorize=False) / 2.0**64
        chosen = np.flatnonzero(draw < chance)
        posted = self._matrix(end, end + context.horizon)[chosen].sign().toarray()
        ((_, features),) = self._features(context, [chosen])
        stacked = np.stack([np.broadcast_to(values, posted.shape) for values in features.values()], axis=-1)
        return Sample(stacked, posted, 1 / chance[chosen])

    def scores(self, context: OriginContext, coefficients: Matrix) -> Iterator[tuple[Indices, Matrix]]:
        """Yield batches of the history's users, with their log odds less the intercept. Shape (batch, horizon)."""
        users, size = (
            np.flatnonzero(self.factors[context.origin].row_of >= 0),
            max(1, _CELLS_AT_ONCE // context.horizon),
        )
        for batch, features in self._features(context, [users[i : i + size] for i in range(0, len(users), size)]):
            terms = zip(coefficients, features.values(), strict=True)
            yield batch, sum((weight * values for weight, values in terms), np.zeros((len(batch), context.horizon)))

    def score_histogram(self, context: OriginContext, coefficients: Matrix) -> Matrix:
        """Return the histogram of all users' scores. Shape (2, levels, horizon)."""
        empty = score_histogram(np.zeros((0, context.horizon)))
        return sum((score_histogram(scores) for _, scores in self.scores(context, coefficients)), empty)

    def _features(self, context: OriginContext, batches: list[Indices]) -> Iterator[tuple[Indices, Features]]:
        """Yield each batch with its features, which have shape (batch, horizon) or (batch, 1)."""
        U, row_of, V = self.factors[context.origin]
        bins, end, lead = len(V), self.span - context.origin, np.arange(context.horizon)
        all_posts, all_own = (self._matrix(end - bins, end, values) for values in (None, self.uses.original))
        excitement = np.exp(-_EXCITEMENT_RATE * self.uses.to_bin_end.astype(float))
        all_excited = self._matrix(end - bins, end, excitement) @ decay(bins, np.log(2) / _EXCITEMENT_RATE)
        day, moment, memory = decay(bins, 24), decay(bins, 1), context.seasonality.memory(bins)
        same_time = memory[:, None] * context.seasonality.nearness(np.arange(bins, 0.0, -1)[:, None] + lead, 1.5)
        overall_share = context.posters[-bins:] @ same_time / (context.posters[-bins:] @ memory + 1e-12)

        def own_hours(at_that_time: Matrix, in_all: Matrix) -> Matrix:
            return np.log((at_that_time + 0.5) / (np.outer(in_all, overall_share) + 0.5))

        for users in batches:
            posts, u = all_posts[users], U[row_of[users]]
            active, depth = posts.sign(), posts.copy()
            depth.data = np.log(depth.data)
            recent = active @ day
            habit = np.log(recent + 0.1)
            of_user = {
                "habit": habit,
                "devotion": np.minimum(habit, 2.5) ** 2,
                "posts": np.log(posts.sum(1)),
                "once": 1.0 * (active.sum(1) == 1),
                "depth": depth @ day / (recent + 0.5),
                "original": (all_own[users].sign() @ day + 0.25) / (recent + 0.5),
                "factor_habit": np.log(u @ (day @ V) + 0.1) - habit,
            }
            of_cell = {
                "just_posted": np.outer(np.minimum(all_excited[users], 1), np.exp(-lead)),
                "excited": np.outer(np.log1p(posts @ moment), np.exp(-lead / 1.5)),
                "own_hours": own_hours(active @ same_time, active @ memory),
                "factor_hours": own_hours(u @ (V.T @ same_time), u @ (memory @ V)),
            }
            yield users, {name: values[:, None] for name, values in of_user.items()} | of_cell
