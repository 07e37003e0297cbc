"""A built-in rule for the mean and three quantiles, and trees that correct each for the archive.

A rule is a sum of counts with positive coefficients. So it follows a burst's last hour, and holds at any scale.
"""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_hashtags.common.forest import Forest, grow_trees
from spark_hashtags.data.coverage import DAY, HOUR, Coverage, Gap, second_of
from spark_hashtags.data.window import Segment, Window, hashed
from spark_hashtags.forecast.reach.examples import Examples, Grid, draw_examples
from spark_hashtags.forecast.reach.features import COLUMN, SMOOTHING, describe

MEAN = "posters"
QUANTILES = {"low": 0.1, "median_posters": 0.5, "high": 0.9}
TERMS = ("level", "users_1h", "users_4h", "users_12h", "arrivals_15m", "median_day", "steady", "usual")
Rule = Mapping[str, Sequence[float]]  # for each estimate: an intercept, and a coefficient for each of TERMS
_LONG_PERIOD = 3 * DAY
_SHORT_HORIZON_POWER = 0.8  # distinct users grow more slowly than the time in which they are counted
# An episode is a hashtag in a period in which it had three users. Examples of one episode are nearly the same.
_FEWEST_EPISODES, _ENOUGH_EPISODES = 200, 1_500
_NEARLY, _FEW_PERIODS = 0.7, 4
_TREES = {"learning_rate": 0.1, "num_leaves": 15, "min_data_in_leaf": 50, "feature_fraction": 0.5}
_ROUNDS = {MEAN: 60, "median_posters": 70, "low": 25, "high": 20}
_FINER = {"median_posters": {"num_leaves": 31, "min_data_in_leaf": 30}}


class ReachEstimates(NamedTuple):
    """Distinct posters over the horizon: their mean, and quantiles. Each has shape (hashtags,)."""

    posters: np.ndarray
    low: np.ndarray
    median_posters: np.ndarray
    high: np.ndarray


@cache
def _built_in_rules() -> dict[str, Rule]:
    return tomllib.loads((files(__package__) / "rules.toml").read_text())


@lru_cache(maxsize=8)
def _forest(trees: str) -> Forest:
    return Forest(trees)


def rule_terms(features: np.ndarray) -> np.ndarray:
    """A constant, and the counts that TERMS are the logs of. Shape (origins, 1 + TERMS)."""
    logs = features[:, [COLUMN[name] for name in TERMS]].astype(float)
    logs[:, 1:] += logs[:, :1]
    counts = np.maximum(np.exp(logs) - SMOOTHING, 0)
    # What was usual says little of a hashtag that has fallen silent.
    return np.column_stack([np.ones(len(features)), np.minimum(counts, 3 * (counts[:, :1] + 1))])


def _last_hour(features: np.ndarray) -> np.ndarray:
    return features[:, COLUMN["level"]].astype(float) + features[:, COLUMN["users_1h"]]


@dataclass(frozen=True)
class ReachModel:
    """Plain data. With its defaults it is the built-in rule for the next 24 hours."""

    horizon: int = DAY  # seconds
    trees: dict[str, str] = field(default_factory=dict)  # by estimate, in LightGBM's text format
    evidence: float = 0.0  # the weight of the trees, which grows from 0 to 1 with the archive
    peaks: list[float] = field(default_factory=list)  # each period's most users in an hour, as sorted logs

    @property
    def period(self) -> int:
        return max(self.horizon, DAY)

    def by_rule(self, name: str, features: np.ndarray) -> np.ndarray:
        """The log of the mean, or of a quantile plus SMOOTHING."""
        rule = _built_in_rules()["days" if self.period >= _LONG_PERIOD else "hours"][name]
        count = (rule_terms(features) * rule).sum(axis=1) * (self.horizon / self.period) ** _SHORT_HORIZON_POWER
        return np.log(count if name == MEAN else count + SMOOTHING)

    def estimate(self, features: np.ndarray) -> ReachEstimates:
        logs = {name: self.by_rule(name, features) for name in ReachEstimates._fields}
        # Trees know little of bursts that few periods have matched, and nothing of larger ones.
        matched = len(self.peaks) - np.searchsorted(self.peaks, _last_hour(features) + np.log(_NEARLY))
        trust = self.evidence * matched / (matched + _FEW_PERIODS)
        for name, trees in self.trees.items() if len(features) else ():
            logs[name] += trust * _forest(trees).scores(list(np.ascontiguousarray(features.T)))
        low, median, high = (np.round(np.maximum(np.exp(logs[name]) - SMOOTHING, 0)) for name in QUANTILES)
        # Counts are skewed to the right, but a mean far above the interval is the rule taking a few posts for a burst.
        mean = np.maximum(np.minimum(np.exp(logs[MEAN]), high + 1), 0.9 * median)
        return ReachEstimates(mean, np.minimum(low, median), median, np.maximum(high, median))

    def predict(self, window: Window, coverage: Coverage, hashtags: Sequence[str], as_of: datetime) -> pa.Table:
        """Return hashtag, posters, low, median_posters and high, from a window on this model's clock."""
        if coverage.period != self.period:
            raise ValueError("A horizon of over a day needs a window whose coverage has that period.")
        origins = np.full(len(hashtags), second_of(as_of))
        found = self.estimate(describe(window, coverage, hashed(hashtags), origins).features)
        return pa.table({"hashtag": pa.array(hashtags, pa.string()), **found._asdict()})


def learn(examples: Examples, horizon: int) -> ReachModel:
    """Boost from the rule. Each origin counts alike, so the loss is that of posters, whatever the hashtag's size."""
    model = ReachModel(horizon)
    busy = examples.users >= 3
    episodes = len(np.unique(examples.tag[busy] + examples.origin[busy] // model.period))
    if episodes <= _FEWEST_EPISODES:
        return model
    features, posters = examples.features, examples.posters
    weight = examples.draws / (examples.users + 1)  # undoes the sampling in proportion to users
    weight = weight / np.mean(weight * (examples.users + 1))
    poisson = _TREES | {"objective": "poisson", "poisson_max_delta_step": 0.3, "lambda_l2": 20}
    trees = {MEAN: grow_trees(features, posters, _ROUNDS[MEAN], poisson, model.by_rule(MEAN, features), weight)}
    for name, share in QUANTILES.items():
        # Quantiles commute with the logarithm. An error there is an error in posters times their expected number.
        start = model.by_rule(name, features)
        size = weight * np.exp(model.by_rule(MEAN, features))
        pinball = _TREES | {"objective": "quantile", "alpha": share, "learning_rate": 0.15} | _FINER.get(name, {})
        trees[name] = grow_trees(features, np.log(posters + SMOOTHING), _ROUNDS[name], pinball, start, size)
    evidence = np.log(episodes / _FEWEST_EPISODES) / np.log(_ENOUGH_EPISODES / _FEWEST_EPISODES)
    peaks = np.maximum.reduceat(_last_hour(features), np.unique(examples.origin // model.period, return_index=True)[1])
    return ReachModel(horizon, trees, min(1.0, round(float(evidence), 4)), np.sort(peaks).round(3).tolist())


def fit_reach(
    uses: pa.Table, as_of: datetime, horizon: int = DAY, bin_seconds: int = HOUR, gaps: Iterable[Gap] = ()
) -> ReachModel:
    """Fit in this process, to rows of (hashtag, user_id, second). Those from `as_of` on are ignored."""
    grid = Grid(second_of(as_of), bin_seconds, horizon)
    return learn(local_examples(uses, grid, gaps), horizon)


def local_examples(uses: pa.Table, grid: Grid, gaps: Iterable[Gap] = ()) -> Examples:
    return Examples.joined([draw_examples(*indexed(uses, grid, gaps), grid)])


def indexed(uses: pa.Table, grid: Grid, gaps: Iterable[Gap] = ()) -> tuple[Segment, Coverage]:
    """The uses before the grid's end, and their coverage."""
    coverage = Coverage(period=grid.period).with_gaps(gaps)
    seconds = uses["second"].to_numpy()
    is_kept = (seconds < grid.until) & ~coverage.in_gap(seconds)
    uses = uses.select(["hashtag", "user_id", "second"]).filter(is_kept)
    posts = uses.group_by(["user_id", "second"], use_threads=False).aggregate([])
    coverage = coverage.with_posts(posts["second"].to_numpy())
    return Window().add(uses, coverage.clock(seconds[is_kept])), coverage
