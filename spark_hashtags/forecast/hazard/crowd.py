"""How many will post, and when: features of a hashtag's whole crowd."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from spark_hashtags.forecast.hazard.logistic import Cases
from spark_hashtags.forecast.hazard.seasons import Clock, decay
from spark_hashtags.forecast.hcwmf.settings import Matrix

Features = Mapping[str, Matrix]

# Negative binomial shapes. However large a count is, it weighs no more than this many single posts.
_BIN_SHAPE, _TOTAL_SHAPE = 3.0, 2.0


class Census(NamedTuple):
    """A crowd as one origin sees it. Blocks of users add up."""

    posters: Matrix  # in each bin of the history
    posts: Matrix
    arrivals: Matrix  # those whose first post of the history it is
    regulars: Matrix  # posters, weighted by how often they came back
    followed: Matrix  # 2 x bins known after the origin: posters from the history, and newcomers

    def plus(self, other: "Census") -> "Census":
        return Census._make(mine + theirs for mine, theirs in zip(self, other, strict=True))


class Backdrop(NamedTuple):
    """What the uses of all hashtags say at one origin."""

    past: Matrix  # how busy each bin of the history usually is
    daily: Matrix  # bins ahead, in logs
    weekday: Matrix

    @classmethod
    def of(cls, uses: Matrix, clock: Clock, horizon: int) -> "Backdrop":
        bins, weekday = len(uses), clock.weekday(uses, -len(uses), horizon)
        past = clock.rhythm(uses, 1, -bins, 0) * np.exp(weekday[:bins])
        return cls(past, np.log(clock.rhythm(uses, 0.5, 0, horizon)), weekday[bins:])


class Outlook(NamedTuple):
    """log posters in a bin = log level + size . gamma + timing . beta"""

    level: float
    usual: Matrix  # the level times the rhythm, with nothing learned
    size: Features  # one value each
    timing: Features  # a value for each bin ahead

    def expected(self, size: Matrix, timing: Matrix) -> Matrix:
        return self.level * np.exp(_columns(self.size) @ size + _columns(self.timing) @ timing)

    def timing_cases(self, seen: Matrix) -> Cases:
        seen = seen if seen.any() else seen[:0]
        return Cases.counts(_columns(self.timing)[: len(seen)], np.zeros(len(seen)), seen, _BIN_SHAPE, grouped=True)

    def size_cases(self, seen: Matrix, timing: Matrix) -> Cases:
        offset = np.log(self.level) + logsumexp(_columns(self.timing)[: len(seen)] @ timing, keepdims=True)
        return Cases.counts(_columns(self.size), offset, seen.sum(keepdims=True), _TOTAL_SHAPE)


def _columns(features: Features) -> Matrix:
    return np.column_stack(list(features.values()))


def outlook(census: Census, backdrop: Backdrop, clock: Clock) -> Outlook:
    bins, horizon = len(census.posters), len(backdrop.daily)
    lead, day = np.arange(horizon), decay(bins, 24)
    level = float((day @ census.posters + 0.25) / (day @ backdrop.past))  # posters in an average bin of late

    def beside_level(half_life: float) -> float:
        weights = decay(bins, half_life)
        return float(np.log((weights @ census.posters + 1) / (level * (weights @ backdrop.past) + 1)))

    def share(series: Matrix) -> float:
        return float(np.log((day @ series + 1) / (day @ census.posters + 2)))

    burst, surge = -beside_level(168), beside_level(4)
    own = clock.rhythm(census.posts, 0.5, 0, horizon)
    usual = level * clock.rhythm(census.posters, 1, 0, horizon)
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
        "regulars_rhythm": np.log(clock.rhythm(census.regulars + census.posters / 10, 1.5, 0, horizon)),
        "archive_rhythm": backdrop.daily,
        "weekday": backdrop.weekday,
        "fading": np.log1p(lead / 24),
        "burst_fading": np.log1p(lead / 24) * max(burst, 0),
        "surge": surge * np.exp(-lead / 12),
        "last_bin": np.log((census.posters[-1] + 1) / (usual + 1)) * np.exp(-lead / 2),
    }
    return Outlook(level, usual, {name: np.array([value]) for name, value in size.items()}, timing)
