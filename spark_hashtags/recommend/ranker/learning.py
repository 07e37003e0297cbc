"""Make training examples, train the LightGBM model, and predict with it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from spark_hashtags.common.forest import Forest
from spark_hashtags.recommend.ranker.features import FeatureBuilder
from spark_hashtags.recommend.ranker.history import Span
from spark_hashtags.recommend.ranker.plan import TrainingPlan

MIN_EXAMPLES_A_CLASS = 50  # positives, and negatives
_EXAMPLES_FOR_THREADS = 100_000  # with fewer, threads mostly wait for each other; the trees are the same
_ROUNDS = 450
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.045,
    "num_leaves": 47,
    "feature_fraction": 0.3,
    "lambda_l2": 20,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class Examples(NamedTuple):
    """Candidates with their features and labels."""

    names: list[str]
    features: np.ndarray  # examples x names
    posted: np.ndarray  # the label: whether the user went on to post the hashtag

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(
            parts[0].names,
            np.vstack([part.features for part in parts]),
            np.concatenate([part.posted for part in parts]),
        )


def examples(builder: FeatureBuilder, plan: TrainingPlan, seed: int) -> list[Examples]:
    """Keep every candidate that was posted in the following window, and a random share of the others."""
    uses, days_back = builder.history.uses, builder.context.days_back
    later, generator = (
        np.append(uses.count(Span(days_back - plan.window, days_back)) > 0, False),
        np.random.default_rng([seed, days_back]),
    )
    parts = []
    for chunk in builder.chunks(np.flatnonzero(builder.knows)):
        found = chunk.candidates()
        posted = later[uses.pair_index(chunk.rows[found.row], found.item)]
        kept = posted | (generator.random(len(posted)) < plan.negative_share)
        columns = chunk.features(found.where(kept))
        parts.append(Examples(list(columns), np.column_stack(list(columns.values())), posted[kept]))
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


def family(feature: str) -> str:
    return feature.partition("/")[0]


def learn(
    found: Examples, plan: TrainingPlan, seed: int, families: Collection[str] | None = None
) -> TrainedRanker | None:
    """Train on the features of these families, or of all. Return None if there are too few examples."""
    import lightgbm  # slow to load, and only the ranker needs it

    positives = int(found.posted.sum())
    if min(positives, len(found.posted) - positives) < MIN_EXAMPLES_A_CLASS:
        return None
    columns = [k for k, name in enumerate(found.names) if families is None or family(name) in families]
    names = [found.names[k] for k in columns]
    parameters = _PARAMETERS | {"seed": seed % 2**31, "min_data_in_leaf": int(np.clip(positives // 100, 20, 200))}
    if len(found.posted) < _EXAMPLES_FOR_THREADS:
        parameters["num_threads"] = 1
    rounds = int(np.clip(2 * positives**0.5, 50, _ROUNDS))
    booster = lightgbm.train(parameters, lightgbm.Dataset(found.features[:, columns], found.posted), rounds)
    gains = booster.feature_importance("gain")
    importance = dict(zip(names, (gains / max(gains.sum(), 1e-300)).tolist(), strict=True))
    sizes = len(plan.days_before_cutoff), len(found.posted), positives
    return TrainedRanker(booster.model_to_string(), names, plan.window, plan.negative_share, *sizes, importance)


class Predictor:
    """Scores feature columns with a trained ranker, and attributes the scores to groups of features."""

    def __init__(self, learned: TrainedRanker, group_of: Callable[[str], int], groups: int) -> None:
        import lightgbm

        trees = lightgbm.Booster(model_str=learned.trees).dump_model()["tree_info"]
        self.learned, self._forest = learned, Forest(trees, [group_of(name) for name in learned.features], groups)

    def probabilities(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Predict each row's probability, corrected for the sampling of negatives. Shape (rows,)."""
        odds = self._forest.scores([columns[name] for name in self.learned.features])
        return expit(odds + np.log(self.learned.negative_share))

    def contributions(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Return each group's contribution to the log odds. Shape (rows, groups)."""
        return self._forest.contributions([columns[name] for name in self.learned.features])
