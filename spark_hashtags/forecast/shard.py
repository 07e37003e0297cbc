"""A shard holds some users of one hashtag, with their factors for each origin. Shards live on the executors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.forecast.activity import Indices, distinct_rows
from spark_hashtags.forecast.calibration import LEVELS, habit_level
from spark_hashtags.forecast.hcwmf.kernel import BinSums, UserBlock
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix
from spark_hashtags.forecast.hcwmf.trainer import SweepRequest


class FitKey(NamedTuple):
    """The identity of one factorisation."""

    hashtag: str
    origin: int  # bins before the cutoff at which the fit's history ends


class OriginFit(NamedTuple):
    """A shard's part of the fit at one origin. U has shape (distinct rows, d)."""

    block: UserBlock
    U: Matrix
    row_of: Indices  # the block's row for each of the shard's rows, or -1 if that has no post in the history


class HabitEstimators(NamedTuple):
    """Linear estimators of each user's habit, one a column: from the factors, and then from the raw row."""

    from_factors: Matrix  # d x estimators
    from_posts: Matrix  # M x estimators
    floors: Matrix
    bins_ahead: int


@dataclass(frozen=True)
class Shard:
    """The distinct 0/1 rows of some users of one hashtag. `counts` has the number of users with each row."""

    hashtag: str
    rows: sp.csr_array  # distinct rows x span; the last column ends at the cutoff
    counts: Matrix
    fits: Mapping[int, OriginFit] = field(default_factory=dict)

    def _past(self, origin: int, bins: int) -> sp.csr_array:
        end = self.rows.shape[1] - origin
        return self.rows[:, end - bins : end]

    def poster_counts(self, origins: tuple[int, ...], history: int) -> Iterator[tuple[FitKey, Matrix]]:
        """For each origin, count the posters in each bin, and last the distinct users. Shape (history + 1,)."""
        for origin in origins:
            past = self._past(origin, history)
            yield FitKey(self.hashtag, origin), np.append(self.counts @ past, self.counts @ (np.diff(past.indptr) > 0))

    def sweep(
        self, requests: Mapping[FitKey, SweepRequest], settings: HcwmfSettings
    ) -> tuple["Shard", dict[FitKey, BinSums]]:
        """Update U for each of this hashtag's requests. Return the new shard, and the per-bin sums."""
        fits, sums = dict(self.fits), {}
        for key, request in requests.items():
            if key.hashtag == self.hashtag:
                fit = fits.get(key.origin) or self._start_fit(key.origin, len(request.V), settings)
                U, sums[key] = request.apply(fit.block, fit.U)
                fits[key.origin] = fit._replace(U=U)
        return replace(self, fits=fits), sums

    def _start_fit(self, origin: int, bins: int, settings: HcwmfSettings) -> OriginFit:
        past = self._past(origin, bins)
        active = np.flatnonzero(np.diff(past.indptr))
        distinct = distinct_rows(past[active])
        row_of = np.full(past.shape[0], -1, np.int32)
        row_of[active] = distinct.row_of
        block = UserBlock(distinct.rows, np.bincount(distinct.row_of, self.counts[active]).astype(float), settings)
        return OriginFit(block, block.start(), row_of)

    def outcomes(self, estimators: Mapping[FitKey, HabitEstimators]) -> Iterator[tuple[FitKey, Matrix]]:
        """Count the users at each habit level who posted in each bin ahead, and last all users at that level.

        Shape (estimators, LEVELS, bins ahead + 1).
        """
        for key, habit in estimators.items():
            if key.hashtag != self.hashtag:
                continue
            fit, start = self.fits[key.origin], self.rows.shape[1] - key.origin
            active = np.flatnonzero(fit.row_of >= 0)
            future = self.rows[active][:, start : start + habit.bins_ahead].tocoo()
            counts, width = self.counts[active], habit.bins_ahead + 1
            habits = np.hstack([fit.U @ habit.from_factors, fit.block.ones @ habit.from_posts])
            table = np.zeros((len(habit.floors), LEVELS, width))
            for estimator, floor in enumerate(habit.floors):
                level = habit_level(habits[:, estimator], floor)[fit.row_of[active]]
                np.add.at(table[estimator], (level[future.row], future.col), counts[future.row])
                table[estimator, :, -1] = np.bincount(level, counts, LEVELS)
            yield key, table
