"""Model how many users will post a hashtag, and when, from features of its total volume."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spark_hashtags.forecast.carry import DAY
from spark_hashtags.forecast.hazard.logistic import RegressionData
from spark_hashtags.forecast.hazard.seasons import Seasonality, decay
from spark_hashtags.forecast.hcwmf.settings import Matrix

Features = Mapping[str, Matrix]

# Negative binomial shapes. However large a count is, it weighs no more than this many single posts.
_BIN_SHAPE, _TOTAL_SHAPE = 10.0, 4.0
_LARGEST_LOG = 4.0  # of a ratio; a viral hashtag must not carry a regression far past what it was fitted to


class PosterCounts(NamedTuple):
    """One hashtag's counts around one origin, which add up over blocks. The first four have shape (history,)."""

    posters: Matrix  # in each bin of the history
    posts: Matrix
    arrivals: Matrix  # those whose first post of the history it is
    regulars: Matrix  # posters, weighted by how often they came back
    last_period: Matrix  # 2: its users, and those with 3 posts or more over at least a sixth of it
    followed: Matrix  # 2 x bins known after the origin: posters from the history, and newcomers
    distinct: Matrix  # 2: the same over those bins together

    def plus(self, other: "PosterCounts") -> "PosterCounts":
        return PosterCounts._make(mine + theirs for mine, theirs in zip(self, other, strict=True))


class ArchiveSeasonality(NamedTuple):
    """The daily and weekly cycles of all hashtags together, as seen from one origin."""

    past: Matrix  # how busy each bin of the history usually is
    daily: Matrix  # bins ahead, in logs
    weekday: Matrix
    uses: float  # in the whole history

    @classmethod
    def of(cls, uses: Matrix, seasonality: Seasonality, horizon: int) -> "ArchiveSeasonality":
        bins, horizon = len(uses), max(horizon, seasonality.period)
        weekday = seasonality.weekday(uses, -bins, horizon)
        # Until a cycle has come round again, silence may as well be the end of a burst as its night.
        repeated = np.clip(len(np.trim_zeros(uses, "f")) / seasonality.cycle - 1, 0, 1)
        past = seasonality.rhythm(uses, 1, -bins, 0) ** repeated * np.exp(weekday[:bins])
        return cls(past, np.log(seasonality.rhythm(uses, 0.5, 0, horizon)), weekday[bins:], float(uses.sum()))


class VolumeFeatures(NamedTuple):
    """The inputs of the model: posters in a bin = level x exp(size . gamma) x exp(timing . beta) / Z.

    Z makes the last factor average 1 over the coming period, so the timing moves posters but adds none.
    """

    level: float
    usual: Matrix  # the level times the rhythm, with nothing learned. Shape (horizon,)
    size: Features  # one value each
    timing: Features  # a value for each bin of the horizon, or of the period if that is longer
    period: int
    live: float  # see `live_share`

    def _log_shares(self, timing: Matrix) -> Matrix:
        logits = _columns(self.timing) @ timing
        return logits - np.log(np.exp(logits[: self.period]).mean())

    def expected(self, size: Matrix, timing: Matrix) -> Matrix:
        """Return the expected posters, given the coefficients gamma and beta. Shape (horizon,)."""
        return self.level * np.exp(_columns(self.size) @ size + self._log_shares(timing)[: len(self.usual)])

    def timing_cases(self, seen: Matrix) -> RegressionData:
        """Return the regression data for how the `seen` posters spread over the bins, given their total."""
        seen = seen if seen.any() else seen[:0]
        return RegressionData.counts(
            _columns(self.timing)[: len(seen)], np.zeros(len(seen)), seen, _BIN_SHAPE, grouped=True
        )

    def size_cases(self, seen: Matrix, timing: Matrix) -> RegressionData:
        """Return the regression data for the total of the `seen` posters, given the timing's coefficients."""
        offset = np.log(self.level * np.exp(self._log_shares(timing)[: len(seen)]).sum(keepdims=True))
        return RegressionData.counts(_columns(self.size), offset, seen.sum(keepdims=True), _TOTAL_SHAPE)


def _columns(features: Features) -> Matrix:
    return np.column_stack(list(features.values()))


def _level(posters: Matrix, usual: Matrix) -> float:
    """The posters in an average bin of late. `usual` says how busy each bin usually is."""
    day = decay(len(posters), 24)
    return float((day @ posters + 0.25) / (day @ usual))


def _level_without_spikes(posters: Matrix, usual: Matrix) -> float:
    level = _level(posters, usual)
    for _ in range(3):
        level = _level(np.minimum(posters, 2 * level * usual + 1), usual)
    return level


def live_share(counts: PosterCounts, seasonality: Seasonality, burst: float) -> float:
    """Return how far this is a live event, from 0 to 1: a burst whose users post again and again within a day.

    Such a crowd comes back the next morning, where one that reacted to news does not.
    """
    if seasonality.bin_seconds >= DAY or len(counts.posters) < 3 * seasonality.cycle:
        return 0.0
    present, repeaters = counts.last_period
    return float(np.clip((repeaters / (present + 10) - 0.05) / 0.08, 0, 1) * np.clip(2 * burst, 0, 1))


def volume_features(
    counts: PosterCounts, archive: ArchiveSeasonality, seasonality: Seasonality, horizon: int
) -> VolumeFeatures:
    """Compute one hashtag's features at one origin."""
    posters, bins, ahead, period = counts.posters, len(counts.posters), len(archive.daily), seasonality.period
    lead, day = np.arange(ahead), decay(bins, 24)
    smooth = _level(posters, archive.past)

    def beside_level(half_life: float) -> float:
        weights = decay(bins, half_life)
        return min(float(np.log((weights @ posters + 1) / (smooth * (weights @ archive.past) + 1))), _LARGEST_LOG)

    def share(series: Matrix) -> float:
        return float(np.log((day @ series + 1) / (day @ posters + 2)))

    def in_period(back: int, series: Matrix = posters) -> float:
        return float(series[::-1][back * period :][:period].sum())

    burst, surge, latest = max(-beside_level(168), 0), beside_level(4), beside_level(1.5)
    unspiked = max(float(np.log(_level_without_spikes(posters, archive.past) / smooth)), -_LARGEST_LOG)
    archive_share = float(counts.posts.sum() / archive.uses)  # an archive about one hashtag was collected as it lasted
    live = live_share(counts, seasonality, burst)
    level = smooth ** (1 - live) * ((in_period(0) + 0.25) / period) ** live
    usual = level * seasonality.rhythm(posters, 1, 0, ahead)
    size = {
        "constant": 1.0,
        "burst": burst,
        "lull": max(beside_level(168), 0),
        "surge": surge,
        "peak": max(surge, 0) ** 2,
        "latest": latest,
        "unspiked": unspiked,
        "archive_share_burst": archive_share * burst,
        "returning": share(posters - counts.arrivals),
        "arriving": share(counts.arrivals),
        "regulars": float(day @ counts.regulars / (day @ posters + 2)),
        "weekday": float(np.log(np.exp(archive.weekday[:period]).mean())),
    }
    regulars_rhythm = np.log(seasonality.rhythm(counts.regulars + posters / 10, 1.5, 0, ahead))
    timing = {
        "own_rhythm": np.log(seasonality.rhythm(counts.posts, 0.5, 0, ahead)),
        "regulars_rhythm": regulars_rhythm,
        "archive_rhythm": archive.daily,
        "weekday": archive.weekday,
        "fading": np.log1p(lead / 24),
        "burst_fading": np.log1p(lead / 24) * burst,
        "spike_fading": np.log1p(lead / 24) * unspiked,
        "surge": surge * np.exp(-lead / 12),
        "latest": latest * np.exp(-lead / 3),
        "last_bin": np.log((posters[-1] + 1) / (usual + 1)) * np.exp(-lead / 2),
    }
    live_size = {
        "live": 1.0,
        "live_age": max(float(np.log((in_period(2) + 3) / (in_period(0) + 3))), -_LARGEST_LOG),
        "live_arriving": float(np.log((in_period(0, counts.arrivals) + 3) / (in_period(0) + 3))),
    }
    live_timing = {f"live_{name}": timing[name] for name in ("own_rhythm", "regulars_rhythm", "fading", "last_bin")}
    return VolumeFeatures(
        level, usual[:horizon], _mixed(size, live_size, live), _mixed(timing, live_timing, live), period, live
    )


def _mixed(ordinary: Mapping[str, ArrayLike], event: Mapping[str, ArrayLike], live: float) -> Features:
    """Weigh the features of an ordinary hashtag by 1 - live, and those of a live event by live."""
    parts = ((ordinary, 1 - live), (event, live))
    return {name: weight * np.atleast_1d(values) for features, weight in parts for name, values in features.items()}
