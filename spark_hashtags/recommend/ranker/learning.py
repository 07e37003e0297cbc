"""Make training examples, learn from them, and predict.

The log odds are those of small networks, blended with EASE and calibrated (`stacking`), and then corrected by a few
small trees. Both steps are fitted to the log odds that the networks gave at times that they had not learned from.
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
_FEWEST_TIMES = 3
_IMPORTANCE_SAMPLE = 10_000
_ROUNDS, _MORE_ROUNDS = 20, 60
_MORE_ROOM = {"learning_rate": 0.15, "min_data_in_leaf": 50}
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
    chosen = [k for k, name in enumerate(found.names) if times[k] and (families is None or family(name) in families)]
    names, features, labels = [found.names[k] for k in chosen], found.features[chosen], found.posted.astype(np.float32)
    # In an archive of just over a year, few times know the seasons. A network would extrapolate wildly from those, so
    # they are left to the trees, which then need more room.
    usual = np.flatnonzero(times[chosen] >= min(_FEWEST_TIMES, (times.max() + 1) // 2))
    network, held_out = Network.cross_fitted(features[usual], labels, folds(found.days_back, plan.window), seed)
    rows = np.flatnonzero(np.isfinite(held_out))
    unseen = features[:, rows] if len(rows) < len(labels) else features
    columns = dict(zip(names, unseen, strict=True))
    stack = fit_stack(held_out[rows], columns, labels[rows], found.user_posted[rows])
    rounds, room = (_ROUNDS, {}) if len(usual) == len(chosen) else (_MORE_ROUNDS, _MORE_ROOM)
    start = stack.log_odds(held_out[rows], columns)
    trees = grow_trees(unseen.T, labels[rows], rounds, _TREES | room | {"seed": seed % 2**31}, start)
    parts = {"features": usual.tolist(), "layers": network.as_document(), "line": [stack.intercept, stack.slope]}
    document = orjson.dumps(parts | {"terms": [list(term) for term in stack.terms]}).decode()
    sizes = len(plan.days_before_cutoff), len(labels), positives
    learned = TrainedRanker(trees, names, plan.window, plan.negative_share, *sizes, {}, document)
    sample = dict(zip(names, features[:, :: max(1, len(labels) // _IMPORTANCE_SAMPLE)], strict=True))
    effects = np.abs(Predictor(learned, names.index, len(names)).contributions(sample)).mean(0)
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
        self._stack = Stack(*document["line"], terms=[Term(*term) for term in document.get("terms", ())])
        self._term_groups = [group_of(term.feature) for term in self._stack.terms]
        self._inputs = [learned.features[k] for k in document["features"]]
        self._groups = np.arange(groups)[:, None] == [group[k] for k in document["features"]]

    def probabilities(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Predict each row's probability, corrected for the sampling of negatives. Shape (rows,)."""
        features = [columns[name] for name in self.learned.features]
        odds = self._stack.log_odds(self._network.log_odds([columns[name] for name in self._inputs]), columns)
        return expit(odds + self._forest.scores(features) + np.log(self.learned.negative_share))

    def contributions(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Return each group's contribution to the log odds. Shape (rows, groups)."""
        found = self._forest.contributions([columns[name] for name in self.learned.features])
        found += self._stack.slope * self._network.contributions([columns[name] for name in self._inputs], self._groups)
        for term, group in zip(self._stack.terms, self._term_groups, strict=True):
            found[:, group] += term.log_odds(columns)
        return found
