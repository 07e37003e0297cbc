"""Learn from earlier origins, first over all hashtags and then for each, and forecast from the cutoff."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logit, softmax

from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.weeks import DAY
from spark_hashtags.forecast.hazard import negative_binomial
from spark_hashtags.forecast.hazard.logistic import (
    RegressionData,
    expected_successes,
    intercepts,
    regress,
    score_histogram,
)
from spark_hashtags.forecast.hazard.panel import HazardPanel, OriginContext, Sample
from spark_hashtags.forecast.hazard.priors import SHAPE, Priors, built_in_priors
from spark_hashtags.forecast.hazard.reach import Reach, Target, bins_a_newcomer, chance_at_all, reconcile
from spark_hashtags.forecast.hazard.seasons import Seasonality
from spark_hashtags.forecast.hazard.volume import ArchiveSeasonality, PosterCounts, VolumeFeatures, volume_features
from spark_hashtags.forecast.hcwmf.settings import Matrix
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.shard import FitKey
from spark_hashtags.forecast.training import Habit, T, total

POSTER_GROUPS = ("returners", "newcomers")
TRAINING_HASHTAGS = 100  # the most active hashtags give examples; the others get the pooled fit
_SAMPLE_CELLS, _TRAINING_BINS = 200_000, 48
_MOST_POSTS_AN_ORIGIN = 100
_SHOCK_RATIO = 2
# The fit discounts shocks, in which anyone may post at any hour, so it sets users and hours too far apart.
_SHOCK_SHRINKAGE, _SHOCK_SHRINKAGE_HOURLY, _FLATTER_HOURS = 0.15, 0.3, 0.2
_OWN_SPREAD = 0.5  # of a hashtag about its archive, as a share of the archive's about the prior
_SHAPE_STEPS, _SHAPE_SPREAD = np.linspace(-4, 5, 181), 0.6  # in logs
_BINS_AN_ORIGIN = 4  # errors of one origin go together, so its bins are worth about this many separate ones


class Panels(Protocol):
    """A set of panels, in memory or on the executors."""

    def aggregate(
        self, statistic: Callable[[HazardPanel], Iterable[tuple[FitKey, T]]], add: Callable[[T, T], T]
    ) -> dict[FitKey, T]:
        """Sum a statistic over all panels, by hashtag and origin."""


class LocalPanels(NamedTuple):
    """Panels in this process's memory."""

    panels: Sequence[HazardPanel]

    def aggregate(
        self, statistic: Callable[[HazardPanel], Iterable[tuple[FitKey, T]]], add: Callable[[T, T], T]
    ) -> dict[FitKey, T]:
        return total((answer for panel in self.panels for answer in statistic(panel)), add)


class TrainingExample(NamedTuple):
    """The features at an earlier origin, and the outcomes that followed."""

    volume: VolumeFeatures
    followed: Matrix  # POSTER_GROUPS x bins
    distinct: Matrix  # POSTER_GROUPS: the distinct users among those
    who: RegressionData

    def weight(self, shock_ratio: float = _SHOCK_RATIO) -> float:
        """Down-weight a day with far more posters than usual.

        No history foretells such a shock, and it would drown all the other examples. It is also why the hashtag was
        chosen, so a run's own examples hold more shocks than will follow.
        """
        ordinary = self.volume.usual[: self.followed.shape[1]].sum() + 2
        return min(1.0, shock_ratio * ordinary / max(1, self.followed.sum())) ** 2

    def cases(self, regression: str, coefficients: Mapping[str, Matrix]) -> RegressionData:
        """Return this example's data for one of the regressions, given those fitted before it."""
        if regression == "who":
            return self.who
        group, part = regression.split("_")
        seen = self.followed[POSTER_GROUPS.index(group)]
        if part == "timing":
            return self.volume.timing_cases(seen)
        return self.volume.size_cases(seen, coefficients[f"{group}_timing"])


@dataclass(frozen=True)
class HazardForecast:
    """The hazard model's forecast of one hashtag, without its users' scores. Arrays have shape (horizon,)."""

    context: OriginContext
    coefficients: Mapping[str, Matrix]  # by regression
    intercepts: Matrix  # bins ahead: added to a user's score, it gives the log odds
    returners: Matrix
    newcomers: Matrix
    shape: float  # of the negative binomial around each bin's posters
    reach: Reach

    @property
    def posters(self) -> Matrix:
        return self.returners + self.newcomers

    def quantile(self, share: float) -> Matrix:
        """Return a quantile of the negative binomial number of posters in each bin. Shape (horizon,)."""
        return negative_binomial.quantile(share, self.posters, self.shape)


def collect_examples(
    panels: Panels, hashtags: Sequence[str], archive: Matrix, settings: ForecastSettings, seed: int
) -> tuple[dict[str, tuple[PosterCounts, VolumeFeatures]], dict[str, list[TrainingExample]]]:
    """Return each hashtag's counts and features at the cutoff, and its training examples.

    `archive` counts the uses of all hashtags in each bin, and has shape (span,).
    """
    seasonality, history, horizon = Seasonality(settings.bin_seconds), settings.history, settings.horizon
    training_hashtags = set(hashtags[:TRAINING_HASHTAGS])

    def count(panel: HazardPanel) -> Iterable[tuple[FitKey, PosterCounts]]:
        for origin in panel.factors if panel.hashtag in training_hashtags else (0,):
            yield FitKey(panel.hashtag, origin), panel.poster_counts(origin, history, horizon, seasonality.period)

    poster_counts = panels.aggregate(count, PosterCounts.plus)
    seasonalities = {
        o: ArchiveSeasonality.of(archive[: len(archive) - o][-history:], seasonality, horizon) for o in settings.origins
    }
    volumes = {
        key: volume_features(counts, seasonalities[key.origin], seasonality, horizon)
        for key, counts in poster_counts.items()
    }
    contexts = {
        key: OriginContext(key.origin, counts.posters, min(key.origin, horizon, _TRAINING_BINS), seasonality)
        for key, counts in poster_counts.items()
        if key.origin
    }
    users = _SAMPLE_CELLS / max(1, sum(context.horizon for context in contexts.values()))

    def draw(panel: HazardPanel) -> Iterable[tuple[FitKey, list[Sample]]]:
        keys = (FitKey(panel.hashtag, origin) for origin in panel.factors)
        return ((key, [panel.sample(contexts[key], users, seed)]) for key in keys if key in contexts)

    examples: dict[str, list[TrainingExample]] = {tag: [] for tag in hashtags}
    for key, samples in sorted(panels.aggregate(draw, list.__add__).items()):
        counts = poster_counts[key]
        examples[key.hashtag].append(
            TrainingExample(volumes[key], counts.followed, counts.distinct, _who_cases(samples))
        )
    return {tag: (poster_counts[FitKey(tag, 0)], volumes[FitKey(tag, 0)]) for tag in hashtags}, examples


def _who_cases(samples: Sequence[Sample]) -> RegressionData:
    """Turn the sampled users into the data of the `who` regression, with a free intercept for each bin."""
    features, posted, weight = map(np.concatenate, zip(*samples, strict=True))
    informative = np.flatnonzero(posted.any(0) & ~posted.all(0))  # a bin in which all or none posted ranks nobody
    features, posted = features[:, informative], posted[:, informative]
    # Weights restore the population's make-up; they must not pass for more posts than the sample holds.
    scale = min(_MOST_POSTS_AN_ORIGIN, posted.sum()) / max(1, (weight @ posted).sum())
    trials, group = np.repeat(scale * weight, len(informative)), np.tile(np.arange(len(informative)), len(weight))
    return RegressionData(features.reshape(-1, features.shape[2]), 0 * trials, trials * posted.ravel(), trials, group)


def learn(
    examples: Sequence[TrainingExample],
    priors: Priors,
    pooled: Mapping[str, Matrix] | None = None,
    without: Collection[str] = (),
) -> dict[str, Matrix]:
    """Fit every regression: for the whole archive, around the priors, or for one hashtag, around `pooled`."""
    found: dict[str, Matrix] = {}
    for name, prior in priors.items():
        mean, scale = (pooled[name], _OWN_SPREAD) if pooled else (prior.mean, 1)
        found[name] = regress(
            [example.cases(name, found).times(example.weight()) for example in examples],
            mean,
            scale * prior.spreads(without),
        )
    return found


def expected(volume: VolumeFeatures, coefficients: Mapping[str, Matrix]) -> Matrix:
    """Return the expected posters of each group. Shape (POSTER_GROUPS, horizon)."""
    return np.array([volume.expected(coefficients[f"{c}_size"], coefficients[f"{c}_timing"]) for c in POSTER_GROUPS])


def _flattened(posters: Matrix, amount: float) -> Matrix:
    """Spread each row's total more evenly over the bins. An `amount` of 1 spreads it equally."""
    weights = posters ** (1 - amount)
    return weights * ratio(posters.sum(1), weights.sum(1), 0)[:, None]


def _shape(
    examples: Sequence[TrainingExample], coefficients: Mapping[str, Matrix], usual: float, spread: float
) -> float:
    """Estimate the negative binomial's shape around the forecasts, as the posterior mean of its logarithm."""
    shapes, log_posterior = usual * np.exp(_SHAPE_STEPS)[:, None], -0.5 * (_SHAPE_STEPS / spread) ** 2
    for example in examples:
        seen = example.followed.sum(0)
        mean = expected(example.volume, coefficients).sum(0)[: len(seen)]
        weight = example.weight() * min(1, _BINS_AN_ORIGIN / len(seen))
        log_posterior += weight * negative_binomial.log_probability(seen, mean, shapes).sum(1)
    return float(usual * np.exp(softmax(log_posterior) @ _SHAPE_STEPS))


def forecast_hazard(
    panels: Panels,
    hashtags: Sequence[str],
    archive: Matrix,
    settings: ForecastSettings,
    seed: int = 0,
    without: Collection[str] = (),
    priors: Priors | None = None,
    targets: Mapping[str, Target] | None = None,
) -> dict[str, HazardForecast]:
    """Train the model, and forecast each of `hashtags`, which come most active first.

    The features in `without` keep their prior weight, which may be none. Each hashtag's level is set so that its
    distinct posters are those of its target.
    """
    now, examples = collect_examples(panels, hashtags, archive, settings, seed)
    every = [example for own in examples.values() for example in own]
    priors = priors or built_in_priors(settings.bin_seconds)
    pooled = learn(every, priors, without=without)
    pooled_shape = _shape(every, pooled, SHAPE, _SHAPE_SPREAD)
    coefficients = {tag: learn(examples[tag], priors, pooled, without) for tag in hashtags}
    is_hourly = settings.bin_seconds < DAY
    shrinkage = _SHOCK_SHRINKAGE_HOURLY if is_hourly else _SHOCK_SHRINKAGE
    for tag, own in coefficients.items():
        own["who"] = own["who"] * (1 - shrinkage * (1 - now[tag][1].live))
    seasonality = Seasonality(settings.bin_seconds)
    contexts = {
        tag: OriginContext(0, counts.posters, settings.horizon, seasonality) for tag, (counts, _) in now.items()
    }

    def histogram(panel: HazardPanel) -> Iterable[tuple[FitKey, Matrix]]:
        yield (
            FitKey(panel.hashtag, 0),
            panel.score_histogram(contexts[panel.hashtag], coefficients[panel.hashtag]["who"]),
        )

    scores = {key.hashtag: found for key, found in panels.aggregate(histogram, operator.add).items()}
    unscaled = {tag: expected(now[tag][1], coefficients[tag]) for tag in hashtags}
    if is_hourly:
        unscaled = {tag: _flattened(unscaled[tag], _FLATTER_HOURS * (1 - now[tag][1].live)) for tag in hashtags}
    offsets = {}
    for tag in hashtags:
        most = scores[tag][0].sum(0) * (1 - 0.5 / (1 + np.count_nonzero(contexts[tag].posters)))
        offsets[tag] = intercepts(scores[tag], np.minimum(unscaled[tag][0], most))

    def odds_at_all(panel: HazardPanel) -> Iterable[tuple[FitKey, Matrix]]:
        for _, logits in panel.scores(contexts[panel.hashtag], coefficients[panel.hashtag]["who"]):
            chances = chance_at_all(expit(logits + offsets[panel.hashtag])).clip(1e-15, 1 - 1e-9)
            yield FitKey(panel.hashtag, 0), score_histogram(logit(chances)[:, None])

    forecasts = {}
    for (tag, _), odds in panels.aggregate(odds_at_all, operator.add).items():
        shape = _shape(examples[tag], pooled, pooled_shape, _SHAPE_SPREAD * _OWN_SPREAD)
        repeats = bins_a_newcomer(
            [one.followed[1].sum() for one in examples[tag]],
            [one.distinct[1] for one in examples[tag]],
            settings.horizon,
        )
        newcomers = unscaled[tag][1]
        target = targets[tag] if targets else None
        shift, reach = reconcile(odds, newcomers.sum() / repeats, shape, now[tag][1].live, target)
        offset = offsets[tag] + shift
        by_bin = expected_successes(scores[tag], offset), newcomers * np.exp(shift)
        forecasts[tag] = HazardForecast(contexts[tag], coefficients[tag], offset, *by_bin, shape, reach)
    return {tag: forecasts[tag] for tag in hashtags}


def habit_intercepts(
    panels: Panels, habits: Mapping[str, Habit], forecasts: Mapping[str, HazardForecast]
) -> dict[str, Matrix]:
    """Return what to add to hCWMF's logits in each bin, so that its users add up to the expected returners."""

    def histogram(panel: HazardPanel) -> Iterable[tuple[FitKey, Matrix]]:
        U, row_of, _ = panel.factors[0]
        yield FitKey(panel.hashtag, 0), score_histogram(habits[panel.hashtag].logit(U)[row_of[row_of >= 0], None])

    found = panels.aggregate(histogram, operator.add)
    return {tag: intercepts(scores, forecasts[tag].returners) for (tag, _), scores in found.items()}
