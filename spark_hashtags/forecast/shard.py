"""Some users of one hashtag, with their factors for each origin. Shards live on the executors."""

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
    hashtag: str
    origin: int  # bins before the cutoff at which the fit's history ends


class OriginFit(NamedTuple):
    """A shard as one origin sees it."""

    block: UserBlock
    U: Matrix
    row_of: Indices  # the block's row for each of the shard's rows, or -1 if that has no post in the window


class HabitEstimators(NamedTuple):
    """Ways of giving each user a habit, one a column: from the factors, then from the raw row."""

    from_factors: Matrix  # d x ways
    from_posts: Matrix  # M x ways
    floors: Matrix
    bins_ahead: int


@dataclass(frozen=True)
class Shard:
    hashtag: str
    rows: sp.csr_array  # distinct rows x span; the last column ends at the cutoff
    counts: Matrix
    windows: Mapping[int, OriginFit] = field(default_factory=dict)

    def _past(self, origin: int, bins: int) -> sp.csr_array:
        end = self.rows.shape[1] - origin
        return self.rows[:, end - bins : end]

    def census(self, origins: tuple[int, ...], history: int) -> Iterator[tuple[FitKey, Matrix]]:
        """For each origin, the posters in each bin of its history, and last the number of distinct users."""
        for origin in origins:
            past = self._past(origin, history)
            yield FitKey(self.hashtag, origin), np.append(self.counts @ past, self.counts @ (np.diff(past.indptr) > 0))

    def sweep(
        self, requests: Mapping[FitKey, SweepRequest], settings: HcwmfSettings
    ) -> tuple["Shard", dict[FitKey, BinSums]]:
        windows, sums = dict(self.windows), {}
        for key, request in requests.items():
            if key.hashtag == self.hashtag:
                window = windows.get(key.origin) or self._open(key.origin, len(request.V), settings)
                U, sums[key] = request.apply(window.block, window.U)
                windows[key.origin] = window._replace(U=U)
        return replace(self, windows=windows), sums

    def _open(self, origin: int, bins: int, settings: HcwmfSettings) -> OriginFit:
        past = self._past(origin, bins)
        active = np.flatnonzero(np.diff(past.indptr))
        distinct = distinct_rows(past[active])
        row_of = np.full(past.shape[0], -1, np.int32)
        row_of[active] = distinct.row_of
        block = UserBlock(distinct.rows, np.bincount(distinct.row_of, self.counts[active]).astype(float), settings)
        return OriginFit(block, block.start(), row_of)

    def outcomes(self, scorers: Mapping[FitKey, HabitEstimators]) -> Iterator[tuple[FitKey, Matrix]]:
        """Ways x levels x (bins ahead + 1): users at each habit level who posted in each bin, and last all users."""
        for key, scorer in scorers.items():
            if key.hashtag != self.hashtag:
                continue
            window, start = self.windows[key.origin], self.rows.shape[1] - key.origin
            active = np.flatnonzero(window.row_of >= 0)
            future = self.rows[active][:, start : start + scorer.bins_ahead].tocoo()
            counts, width = self.counts[active], scorer.bins_ahead + 1
            habits = np.hstack([window.U @ scorer.from_factors, window.block.ones @ scorer.from_posts])
            tally = np.zeros((len(scorer.floors), LEVELS, width))
            for way, floor in enumerate(scorer.floors):
                level = habit_level(habits[:, way], floor)[window.row_of[active]]
                np.add.at(tally[way], (level[future.row], future.col), counts[future.row])
                tally[way, :, -1] = np.bincount(level, counts, LEVELS)
            yield key, tally
