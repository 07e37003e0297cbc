"""Make training examples, learn from them, and predict.

The log odds are those of small networks, blended with EASE and calibrated (`stacking`), and then corrected by a few
small trees. Both steps are fitted to the log odds that the networks gave at times that they had not learned from.
An archive of about a year has last year's season but no time to learn it from, so a fixed prior stands in for that.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import orjson
from scipy.special import expit

from spark_hashtags.common.forest import Forest, grow_trees
from spark_hashtags.recommend.ranker.features import FeatureBuilder
from spark_hashtags.recommend.ranker.history import Span
from spark_hashtags.recommend.ranker.network import Network
from spark_hashtags.recommend.ranker.plan import TrainingPlan
from spark_hashtags.recommend.ranker.stacking import Stack, Term, fit_stack, folds

MIN_EXAMPLES_A_CLASS = 50  # positives, and negatives
_KNOWN_SHARE = 1 / 3  # of the times
_IMPORTANCE_SAMPLE = 10_000
_ROUNDS, _WINDOWS_FOR_TREES = 20, 6  # each label window beyond those, not counting overlap, earns two rounds
_LAST_YEAR = "season/share_year_1"
_RETURNING = 0.3  # a hashtag's share of the users in the coming weeks, over that in the same weeks of last year
_TREES = {"learning_rate": 0.05, "num_leaves": 8, "feature_fraction": 0.3, "lambda_l2": 20, "min_data_in_leaf": 500}


class Examples(NamedTuple):
    """Candidates with their features and labels."""

    names: list[str]
    features: np.ndarray  # names x examples
    posted: np.ndarray  # the label: whether the user went on to post the hashtag
    days_back: np.ndarray  # the time of each
    user_posted: np.ndarray  # how many different hashtags its user went on to post

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        names, *columns = zip(*parts, strict=True)
        return cls(names[0], *map(np.hstack, columns))


def examples(builder: FeatureBuilder, plan: TrainingPlan, seed: int) -> list[Examples]:
    """Keep every candidate that was posted in the following window, and a random share of the others."""
    uses, days_back = builder.history.uses, builder.context.days_back
    later = uses.count(Span(days_back - plan.window, days_back)) > 0
    user_posted, later = uses.by_user(later), np.append(later, False)
    generator = np.random.default_rng([seed, days_back])
    parts = []
    for chunk in builder.chunks(np.flatnonzero(builder.knows)):
        found = chunk.candidates()
        posted = later[uses.pair_index(chunk.rows[found.row], found.item)]
        kept = posted | (generator.random(len(posted)) < plan.negative_share)
        columns = chunk.features(found.where(kept))
        labels = posted[kept], np.full(kept.sum(), days_back), user_posted[chunk.rows[found.row[kept]]]
        parts.append(Examples(list(columns), np.stack(list(columns.values())), *labels))
    return parts


@dataclass(frozen=True)
class TrainedRanker:
    """A trained model, as a row of the table `ranker_models`."""

    trees: str
    features: list[str]
    window_days: int
    negative_share: float
    cutoffs: int
    examples: int
    positives: int
    importance: dict[str, float]
    network: str


def family(feature: str) -> str:
    return feature.partition("/")[0]


def learn(
    found: Examples, plan: TrainingPlan, seed: int, families: Collection[str] | None = None
) -> TrainedRanker | None:
    """Train on the features of these families, or of all. Return None if there are too few examples."""
    positives = int(found.posted.sum())
    if min(positives, len(found.posted) - positives) < MIN_EXAMPLES_A_CLASS:
        return None
    times = _times_varied(found)
    # A feature must be known in several folds. Last year's season, in an archive of 15 months, is known in only one:
    # the network that holds that out has never seen it, so the trees would learn its effect a second time.
    is_known = times > _KNOWN_SHARE * times.max()
    is_wanted = np.array([families is None or family(name) in families for name in found.names])
    chosen = np.flatnonzero(is_known & is_wanted)
    names, features, labels = [found.names[k] for k in chosen], found.features[chosen], found.posted.astype(np.float32)
    network, held_out = Network.cross_fitted(features, labels, folds(found.days_back, plan.window), seed)
    rows = np.flatnonzero(np.isfinite(held_out))
    unseen = features[:, rows] if len(rows) < len(labels) else features
    columns = dict(zip(names, unseen, strict=True))
    stack = fit_stack(held_out[rows], columns, labels[rows], found.user_posted[rows])
    windows = 1 + np.ptp(found.days_back) / plan.window
    rounds = int(np.clip(2 * (windows - _WINDOWS_FOR_TREES), 1, _ROUNDS))
    start = stack.log_odds(held_out[rows], columns)
    trees = grow_trees(unseen.T, labels[rows], rounds, _TREES | {"seed": seed % 2**31}, start)
    lacks_seasons = _LAST_YEAR not in names and (families is None or family(_LAST_YEAR) in families)
    document = {
        "features": list(range(len(names))),
        "layers": network.as_document(),
        "line": [stack.intercept, stack.slope],
        "terms": [list(term) for term in stack.terms],
        "returning": _RETURNING if lacks_seasons else 0,
    }
    sizes = len(plan.days_before_cutoff), len(labels), positives
    learned = TrainedRanker(trees, names, plan.window, plan.negative_share, *sizes, {}, orjson.dumps(document).decode())
    sample = dict(zip(names, features[:, :: max(1, len(labels) // _IMPORTANCE_SAMPLE)], strict=True))
    effects = np.abs(Predictor(learned, [*names, _LAST_YEAR].index, len(names) + 1).contributions(sample)).mean(0)[:-1]
    importance = dict(zip(names, (effects / max(effects.sum(), 1e-300)).round(5).tolist(), strict=True))
    return replace(learned, importance=importance)


def _times_varied(found: Examples) -> np.ndarray:
    """Count the times within which each feature varies. Shape (features,)."""
    starts = np.flatnonzero(np.diff(found.days_back, prepend=-1))  # a time's examples are together
    least, most = (extreme.reduceat(found.features, starts, axis=1) for extreme in (np.fmin, np.fmax))
    return (least < most).sum(1)


class Predictor:
    """Scores feature columns with a trained ranker, and attributes the scores to groups of features."""

    def __init__(self, learned: TrainedRanker, group_of: Callable[[str], int], groups: int) -> None:
        group = [group_of(name) for name in learned.features]
        self.learned, self._forest = learned, Forest(learned.trees, group, groups)
        document = orjson.loads(learned.network)
        self._network = Network.from_document(document["layers"])
        intercept, slope = document["line"]
        self._stack = Stack(intercept, slope, [Term(*term) for term in document.get("terms", ())])
        self._term_groups = [group_of(term.feature) for term in self._stack.terms]
        self._returning = document.get("returning", 0)
        self._season_group = group_of(_LAST_YEAR) if self._returning else 0
        self._inputs = [learned.features[k] for k in document["features"]]
        self._groups = np.arange(groups)[:, None] == [group[k] for k in document["features"]]

    def probabilities(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Predict each row's probability. Shape (rows,)."""
        odds = self._learned_log_odds(columns)
        rows, prior = self._seasonal_prior(columns)
        odds[rows] += np.log1p(prior * np.exp(-odds[rows]))
        return expit(odds)

    def _learned_log_odds(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """They are corrected for the sampling of negatives."""
        features = [columns[name] for name in self.learned.features]
        odds = self._stack.log_odds(self._network.log_odds([columns[name] for name in self._inputs]), columns)
        return odds + self._forest.scores(features) + np.log(self.learned.negative_share)

    def _seasonal_prior(self, columns: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that have a prior, and its odds, which are added to the learned ones.

        It is for active users, and names without a year.
        """
        if not self._returning or _LAST_YEAR not in columns:
            return np.zeros(0, int), np.zeros(0)
        activity = -np.expm1(-columns["recency/user_hashtags_112d"] / 10)
        # A hashtag that was used all year round, or for months, has no season.
        seasonal_share = np.nan_to_num(columns[_LAST_YEAR] * columns["season/part_of_year"])
        prior = self._returning * seasonal_share * activity * (1 - columns["season/names_a_year"])
        return np.flatnonzero(prior), prior[prior != 0]

    def contributions(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Return each group's contribution to the log odds. Shape (rows, groups)."""
        found = self._forest.contributions([columns[name] for name in self.learned.features])
        found += self._stack.slope * self._network.contributions([columns[name] for name in self._inputs], self._groups)
        for term, group in zip(self._stack.terms, self._term_groups, strict=True):
            found[:, group] += term.log_odds(columns)
        rows, prior = self._seasonal_prior(columns)
        if len(rows):
            odds = self._learned_log_odds({name: values[rows] for name, values in columns.items()})
            found[rows, self._season_group] += np.log1p(prior * np.exp(-odds))
        return found
