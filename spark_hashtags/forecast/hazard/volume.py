"""Model how many users will post a hashtag, and when, from features of its total volume."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from spark_hashtags.forecast.hazard.logistic import RegressionData
from spark_hashtags.forecast.hazard.seasons import Seasonality, decay
from spark_hashtags.forecast.hcwmf.settings import Matrix

Features = Mapping[str, Matrix]

# Negative binomial shapes. However large a count is, it weighs no more than this many single posts.
_BIN_SHAPE, _TOTAL_SHAPE = 3.0, 2.0


class PosterCounts(NamedTuple):
    """One hashtag's counts around one origin, which add up over blocks. The first four have shape (history,)."""

    posters: Matrix  # in each bin of the history
    posts: Matrix
    arrivals: Matrix  # those whose first post of the history it is
    regulars: Matrix  # posters, weighted by how often they came back
    followed: Matrix  # 2 x bins known after the origin: posters from the history, and newcomers

    def plus(self, other: "PosterCounts") -> "PosterCounts":
        return PosterCounts._make(mine + theirs for mine, theirs in zip(self, other, strict=True))


class ArchiveSeasonality(NamedTuple):
    """The daily and weekly cycles of all hashtags together, as seen from one origin."""

    past: Matrix  # how busy each bin of the history usually is
    daily: Matrix  # bins ahead, in logs
    weekday: Matrix

    @classmethod
    def of(cls, uses: Matrix, seasonality: Seasonality, horizon: int) -> "ArchiveSeasonality":
        bins, weekday = len(uses), seasonality.weekday(uses, -len(uses), horizon)
        past = seasonality.rhythm(uses, 1, -bins, 0) * np.exp(weekday[:bins])
        return cls(past, np.log(seasonality.rhythm(uses, 0.5, 0, horizon)), weekday[bins:])


class VolumeFeatures(NamedTuple):
    """The inputs of the model log posters in a bin = log level + size . gamma + timing . beta."""

    level: float
    usual: Matrix  # the level times the rhythm, with nothing learned
    size: Features  # one value each
    timing: Features  # a value for each bin ahead

    def expected(self, size: Matrix, timing: Matrix) -> Matrix:
        """Return the expected posters, given the coefficients gamma and beta. Shape (horizon,)."""
        return self.level * np.exp(_columns(self.size) @ size + _columns(self.timing) @ timing)

    def timing_cases(self, seen: Matrix) -> RegressionData:
        """Return the regression data for how the `seen` posters spread over the bins, given their total."""
        seen = seen if seen.any() else seen[:0]
        return RegressionData.counts(
            _columns(self.timing)[: len(seen)], np.zeros(len(seen)), seen, _BIN_SHAPE, grouped=True
        )

    def size_cases(self, seen: Matrix, timing: Matrix) -> RegressionData:
        """Return the regression data for the total of the `seen` posters, given the timing's coefficients."""
        offset = np.log(self.level) + logsumexp(_columns(self.timing)[: len(seen)] @ timing, keepdims=True)
        return RegressionData.counts(_columns(self.size), offset, seen.sum(keepdims=True), _TOTAL_SHAPE)


def _columns(features: Features) -> Matrix:
    return np.column_stack(list(features.values()))


def volume_features(counts: PosterCounts, archive: ArchiveSeasonality, seasonality: Seasonality) -> VolumeFeatures:
    """Compute one hashtag's features at one origin."""
    bins, horizon = len(counts.posters), len(archive.daily)
    lead, day = np.arange(horizon), decay(bins, 24)
    level = float((day @ counts.posters + 0.25) / (day @ archive.past))  # posters in an average bin of late

    def beside_level(half_life: float) -> float:
        weights = decay(bins, half_life)
        return float(np.log((weights @ counts.posters + 1) / (level * (weights @ archive.past) + 1)))

    def share(series: Matrix) -> float:
        return float(np.log((day @ series + 1) / (day @ counts.posters + 2)))

    burst, surge = -beside_level(168), beside_level(4)
    own = seasonality.rhythm(counts.posts, 0.5, 0, horizon)
    usual = level * seasonality.rhythm(counts.posters, 1, 0, horizon)
    size = {
        "constant": 1.0,
        "burst": max(burst, 0),
        "lull": max(-burst, 0),
        "surge": surge,
        "returning": share(counts.posters - counts.arrivals),
        "arriving": share(counts.arrivals),
    }
    timing = {
        "own_rhythm": np.log(own),
        "regulars_rhythm": np.log(seasonality.rhythm(counts.regulars + counts.posters / 10, 1.5, 0, horizon)),
        "archive_rhythm": archive.daily,
        "weekday": archive.weekday,
        "fading": np.log1p(lead / 24),
        "burst_fading": np.log1p(lead / 24) * max(burst, 0),
        "surge": surge * np.exp(-lead / 12),
        "last_bin": np.log((counts.posters[-1] + 1) / (usual + 1)) * np.exp(-lead / 2),
    }
    return VolumeFeatures(level, usual, {name: np.array([value]) for name, value in size.items()}, timing)
