"""Learn from earlier origins, first over all hashtags and then for each, and forecast from the cutoff."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import softmax
from scipy.stats import nbinom

from spark_hashtags.forecast.forecaster import T, total
from spark_hashtags.forecast.hazard.logistic import RegressionData, intercepts, regress
from spark_hashtags.forecast.hazard.panel import HazardPanel, OriginContext, Sample
from spark_hashtags.forecast.hazard.priors import PRIORS, SHAPE
from spark_hashtags.forecast.hazard.seasons import Seasonality
from spark_hashtags.forecast.hazard.volume import ArchiveSeasonality, PosterCounts, VolumeFeatures, volume_features
from spark_hashtags.forecast.hcwmf.settings import Matrix
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.shard import FitKey

POSTER_GROUPS = ("returners", "newcomers")
TRAINING_HASHTAGS = 100  # the most active hashtags teach; the others take what these have in common
_SAMPLE_CELLS, _TRAINING_BINS = 200_000, 48
_MOST_POSTS_AN_ORIGIN = 100
_NEWS = 2
_OWN_SPREAD = 0.5  # of a hashtag about its archive, as a share of the archive's about the prior
_SHAPE_STEPS, _SHAPE_SPREAD = np.linspace(-4, 5, 181), 0.6  # in logs
_BINS_AN_ORIGIN = 4  # errors of one origin go together, so its bins are worth about this many separate ones


class Panels(Protocol):
    def aggregate(
        self, statistic: Callable[[HazardPanel], Iterable[tuple[FitKey, T]]], add: Callable[[T, T], T]
    ) -> dict[FitKey, T]:
        """The sum of every panel's answers."""


class LocalPanels(NamedTuple):
    panels: Sequence[HazardPanel]

    def aggregate(
        self, statistic: Callable[[HazardPanel], Iterable[tuple[FitKey, T]]], add: Callable[[T, T], T]
    ) -> dict[FitKey, T]:
        return total((answer for panel in self.panels for answer in statistic(panel)), add)


class TrainingExample(NamedTuple):
    """What was known at an earlier origin, and what followed."""

    volume: VolumeFeatures
    followed: Matrix  # CROWDS x bins
    who: RegressionData

    @property
    def worth(self) -> float:
        """Far more posters than of late are news, which no history foretells. Such a day would drown all the others."""
        ordinary = self.volume.usual[: self.followed.shape[1]].sum() + 2
        return min(1.0, _NEWS * ordinary / max(1, self.followed.sum())) ** 2

    def cases(self, regression: str, coefficients: Mapping[str, Matrix]) -> RegressionData:
        if regression == "who":
            return self.who.times(self.worth)
        crowd, part = regression.split("_")
        seen = self.followed[POSTER_GROUPS.index(crowd)]
        if part == "timing":
            return self.volume.timing_cases(seen).times(self.worth)
        return self.volume.size_cases(seen, coefficients[f"{crowd}_timing"]).times(self.worth)


@dataclass(frozen=True)
class HazardForecast:
    """Everything about one hashtag but its users' scores."""

    context: OriginContext
    coefficients: Mapping[str, Matrix]  # by regression
    intercepts: Matrix  # bins ahead: added to a user's score, it gives the log odds
    returners: Matrix
    newcomers: Matrix
    shape: float

    @property
    def posters(self) -> Matrix:
        return self.returners + self.newcomers

    def quantile(self, share: float) -> Matrix:
        return nbinom.ppf(share, self.shape, self.shape / (self.shape + self.posters))


def collect_examples(
    panels: Panels, hashtags: Sequence[str], archive: Matrix, settings: ForecastSettings, seed: int
) -> tuple[dict[str, tuple[PosterCounts, VolumeFeatures]], dict[str, list[TrainingExample]]]:
    """Each hashtag at the cutoff, and its lessons. `archive` has the uses of all hashtags in each bin of the span."""
    seasonality, history, horizon = Seasonality(settings.bin_seconds), settings.history, settings.horizon
    training_hashtags = set(hashtags[:TRAINING_HASHTAGS])

    def count(panel: HazardPanel) -> Iterable[tuple[FitKey, PosterCounts]]:
        for origin in panel.factors if panel.hashtag in training_hashtags else (0,):
            yield FitKey(panel.hashtag, origin), panel.census(origin, history, horizon)

    censuses = panels.aggregate(count, PosterCounts.plus)
    seasonalities = {
        o: ArchiveSeasonality.of(archive[: len(archive) - o][-history:], seasonality, horizon) for o in settings.origins
    }
    volumes = {key: volume_features(census, seasonalities[key.origin], seasonality) for key, census in censuses.items()}
    contexts = {
        key: OriginContext(key.origin, census.posters, min(key.origin, horizon, _TRAINING_BINS), seasonality)
        for key, census in censuses.items()
        if key.origin
    }
    users = _SAMPLE_CELLS / max(1, sum(context.horizon for context in contexts.values()))

    def draw(panel: HazardPanel) -> Iterable[tuple[FitKey, list[Sample]]]:
        keys = (FitKey(panel.hashtag, origin) for origin in panel.factors)
        return ((key, [panel.sample(contexts[key], users, seed)]) for key in keys if key in contexts)

    examples: dict[str, list[TrainingExample]] = {tag: [] for tag in hashtags}
    for key, samples in sorted(panels.aggregate(draw, list.__add__).items()):
        examples[key.hashtag].append(TrainingExample(volumes[key], censuses[key].followed, _who_cases(samples)))
    return {tag: (censuses[FitKey(tag, 0)], volumes[FitKey(tag, 0)]) for tag in hashtags}, examples


def _who_cases(samples: Sequence[Sample]) -> RegressionData:
    features, posted, weight = map(np.concatenate, zip(*samples, strict=True))
    telling = np.flatnonzero(posted.any(0) & ~posted.all(0))  # a bin in which all or none posted ranks nobody
    features, posted = features[:, telling], posted[:, telling]
    # Weights restore the crowd's make-up; they must not pass for more posts than the sample holds.
    worth = min(_MOST_POSTS_AN_ORIGIN, posted.sum()) / max(1, (weight @ posted).sum())
    trials, group = np.repeat(worth * weight, len(telling)), np.tile(np.arange(len(telling)), len(weight))
    return RegressionData(features.reshape(-1, features.shape[2]), 0 * trials, trials * posted.ravel(), trials, group)


def learn(
    examples: Sequence[TrainingExample], pooled: Mapping[str, Matrix] | None = None, without: Collection[str] = ()
) -> dict[str, Matrix]:
    """Coefficients by regression: an archive's about the priors, or one hashtag's about `pooled`."""
    found: dict[str, Matrix] = {}
    for name, prior in PRIORS.items():
        mean, scale = (pooled[name], _OWN_SPREAD) if pooled else (prior.mean, 1)
        found[name] = regress(
            [example.cases(name, found) for example in examples], mean, scale * prior.spreads(without)
        )
    return found


def expected(volume: VolumeFeatures, coefficients: Mapping[str, Matrix]) -> Matrix:
    """CROWDS x bins ahead."""
    return np.array([volume.expected(coefficients[f"{c}_size"], coefficients[f"{c}_timing"]) for c in POSTER_GROUPS])


def _shape(
    examples: Sequence[TrainingExample], coefficients: Mapping[str, Matrix], usual: float, spread: float
) -> float:
    """How widely the posters scattered about their forecast: the posterior mean, in logs."""
    shapes, belief = usual * np.exp(_SHAPE_STEPS)[:, None], -0.5 * (_SHAPE_STEPS / spread) ** 2
    for example in examples:
        seen = example.followed.sum(0)
        mean = expected(example.volume, coefficients).sum(0)[: len(seen)]
        worth = example.worth * min(1, _BINS_AN_ORIGIN / len(seen))
        belief += worth * nbinom.logpmf(seen, shapes, shapes / (shapes + mean)).sum(1)
    return float(usual * np.exp(softmax(belief) @ _SHAPE_STEPS))


def forecast_hazard(
    panels: Panels,
    hashtags: Sequence[str],
    archive: Matrix,
    settings: ForecastSettings,
    seed: int = 0,
    without: Collection[str] = (),
) -> dict[str, HazardForecast]:
    """`hashtags` come most active first. The features in `without` keep their prior weight, which may be none."""
    now, examples = collect_examples(panels, hashtags, archive, settings, seed)
    every = [example for own in examples.values() for example in own]
    pooled = learn(every, without=without)
    pooled_shape = _shape(every, pooled, SHAPE, _SHAPE_SPREAD)
    coefficients = {tag: learn(examples[tag], pooled, without) for tag in hashtags}
    seasonality = Seasonality(settings.bin_seconds)
    contexts = {
        tag: OriginContext(0, census.posters, settings.horizon, seasonality) for tag, (census, _) in now.items()
    }

    def tally(panel: HazardPanel) -> Iterable[tuple[FitKey, Matrix]]:
        yield FitKey(panel.hashtag, 0), panel.tally(contexts[panel.hashtag], coefficients[panel.hashtag]["who"])

    forecasts = {}
    for (tag, _), (users, odds) in panels.aggregate(tally, operator.add).items():
        returners, newcomers = expected(now[tag][1], coefficients[tag])
        returners = np.minimum(returners, users.sum(0) * (1 - 0.5 / (1 + np.count_nonzero(contexts[tag].posters))))
        scores = np.log(np.divide(odds, users, out=np.ones_like(odds), where=users > 0))
        shape = _shape(examples[tag], pooled, pooled_shape, _SHAPE_SPREAD * _OWN_SPREAD)
        shift = intercepts(scores, users, returners)
        forecasts[tag] = HazardForecast(contexts[tag], coefficients[tag], shift, returners, newcomers, shape)
    return {tag: forecasts[tag] for tag in hashtags}
