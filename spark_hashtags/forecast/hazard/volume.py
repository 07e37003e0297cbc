"""How many will post, and when: features of a hashtag's whole crowd."""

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
    """A crowd as one origin sees it. Blocks of users add up."""

    posters: Matrix  # in each bin of the history
    posts: Matrix
    arrivals: Matrix  # those whose first post of the history it is
    regulars: Matrix  # posters, weighted by how often they came back
    followed: Matrix  # 2 x bins known after the origin: posters from the history, and newcomers

    def plus(self, other: "PosterCounts") -> "PosterCounts":
        return PosterCounts._make(mine + theirs for mine, theirs in zip(self, other, strict=True))


class ArchiveSeasonality(NamedTuple):
    """What the uses of all hashtags say at one origin."""

    past: Matrix  # how busy each bin of the history usually is
    daily: Matrix  # bins ahead, in logs
    weekday: Matrix

    @classmethod
    def of(cls, uses: Matrix, seasonality: Seasonality, horizon: int) -> "ArchiveSeasonality":
        bins, weekday = len(uses), seasonality.weekday(uses, -len(uses), horizon)
        past = seasonality.rhythm(uses, 1, -bins, 0) * np.exp(weekday[:bins])
        return cls(past, np.log(seasonality.rhythm(uses, 0.5, 0, horizon)), weekday[bins:])


class VolumeFeatures(NamedTuple):
    """log posters in a bin = log level + size . gamma + timing . beta"""

    level: float
    usual: Matrix  # the level times the rhythm, with nothing learned
    size: Features  # one value each
    timing: Features  # a value for each bin ahead

    def expected(self, size: Matrix, timing: Matrix) -> Matrix:
        return self.level * np.exp(_columns(self.size) @ size + _columns(self.timing) @ timing)

    def timing_cases(self, seen: Matrix) -> RegressionData:
        seen = seen if seen.any() else seen[:0]
        return RegressionData.counts(
            _columns(self.timing)[: len(seen)], np.zeros(len(seen)), seen, _BIN_SHAPE, grouped=True
        )

    def size_cases(self, seen: Matrix, timing: Matrix) -> RegressionData:
        offset = np.log(self.level) + logsumexp(_columns(self.timing)[: len(seen)] @ timing, keepdims=True)
        return RegressionData.counts(_columns(self.size), offset, seen.sum(keepdims=True), _TOTAL_SHAPE)


def _columns(features: Features) -> Matrix:
    return np.column_stack(list(features.values()))


def volume_features(census: PosterCounts, archive: ArchiveSeasonality, seasonality: Seasonality) -> VolumeFeatures:
    bins, horizon = len(census.posters), len(archive.daily)
    lead, day = np.arange(horizon), decay(bins, 24)
    level = float((day @ census.posters + 0.25) / (day @ archive.past))  # posters in an average bin of late

    def beside_level(half_life: float) -> float:
        weights = decay(bins, half_life)
        return float(np.log((weights @ census.posters + 1) / (level * (weights @ archive.past) + 1)))

    def share(series: Matrix) -> float:
        return float(np.log((day @ series + 1) / (day @ census.posters + 2)))

    burst, surge = -beside_level(168), beside_level(4)
    own = seasonality.rhythm(census.posts, 0.5, 0, horizon)
    usual = level * seasonality.rhythm(census.posters, 1, 0, horizon)
    size = {
        "constant": 1.0,
        "burst": max(burst, 0),
        "lull": max(-burst, 0),
        "surge": surge,
        "returning": share(census.posters - census.arrivals),
        "arriving": share(census.arrivals),
    }
    timing = {
        "own_rhythm": np.log(own),
        "regulars_rhythm": np.log(seasonality.rhythm(census.regulars + census.posters / 10, 1.5, 0, horizon)),
        "archive_rhythm": archive.daily,
        "weekday": archive.weekday,
        "fading": np.log1p(lead / 24),
        "burst_fading": np.log1p(lead / 24) * max(burst, 0),
        "surge": surge * np.exp(-lead / 12),
        "last_bin": np.log((census.posters[-1] + 1) / (usual + 1)) * np.exp(-lead / 2),
    }
    return VolumeFeatures(level, usual, {name: np.array([value]) for name, value in size.items()}, timing)
