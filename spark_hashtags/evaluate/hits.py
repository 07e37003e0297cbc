"""The paper's hit@N: the user's most used test hashtag, ranked among 1,000 random others of the core."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from spark_hashtags.recommend.accuracy import Truth, truths
from spark_hashtags.recommend.models.base import Model, Scorer
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.sparse import DIGITS, spans
from spark_hashtags.recommend.tuning import Choices

RIVALS = 1_000
_DENSE_CELLS = 2_000_000


class Trial(NamedTuple):
    scope: str
    start: datetime  # of the test window
    targets: np.ndarray  # for each hashtag of the core, whether it may be the one sought


class Places(NamedTuple):
    """Of each judged user's sought hashtag."""

    keys: np.ndarray
    above: np.ndarray  # rivals with a higher score
    level: np.ndarray  # and with the same score
    rivals: np.ndarray

    def hits(self, n: int) -> np.ndarray:
        """The chance of being in the first n, with ties broken at random."""
        return ((n - self.above) / (self.level + 1)).clip(0, 1)


def contest(
    test_uses: np.ndarray, targets: np.ndarray, barred: np.ndarray, seed: Sequence[int]
) -> tuple[int, np.ndarray] | None:
    """One user's sought hashtag and its rivals. They depend on user and seed alone, so all models meet the same."""
    wanted, generator = test_uses * targets, np.random.default_rng(seed)
    if not wanted.any():
        return None
    others = np.flatnonzero((test_uses == 0) & ~barred)
    return generator.choice(np.flatnonzero(wanted == wanted.max())), generator.choice(
        others, min(RIVALS, len(others)), replace=False
    )


def block_places(
    scorer: Scorer, choices: Choices, trials: Sequence[Trial], truth: Sequence[Truth], seed: int
) -> list[Places]:
    users, core = scorer.users, len(trials[0].targets)
    found: list[list[tuple[int, ...]]] = [[] for _ in trials]
    judged = users.served[users.in_core[users.served]]
    for rows in (judged[span] for span in spans(np.full(len(judged), users.uses.shape[1]), _DENSE_CELLS)):
        known, scores = scorer.knows[rows], {}
        for scope in {trial.scope for trial in trials}:
            scores[scope] = np.full((len(rows), core), -np.inf)
            if known.any():
                scores[scope][known] = scorer.score(rows[known], choices[scope].variant).dense()[:, :core].round(DIGITS)
        used = users.uses[rows][:, :core].toarray() > 0
        for trial, window, places in zip(trials, truth, found, strict=True):
            test_uses, barred = window.uses[rows][:, :core].toarray(), used & (trial.scope == "new")
            for row, key in enumerate(users.keys[rows].tolist()):
                if drawn := contest(test_uses[row], trial.targets, barred[row], (seed, key % 2**64)):
                    own, rivals = (scores[trial.scope][row, tags] for tags in drawn)
                    places.append((key, np.sum(rivals > own), np.sum(rivals == own), len(rivals)))
    return [Places(*np.array(places, np.int64).reshape(-1, len(Places._fields)).T) for places in found]


def places(past: Snapshot, model: Model, choices: Choices, trials: Sequence[Trial]) -> list[Places]:
    windows, seed = [truths(past, trial.start) for trial in trials], past.settings.seed

    def of_block(scorer: Scorer, *by_scope: dict[str, Truth]) -> list[Places]:
        truth = [window[trial.scope] for window, trial in zip(by_scope, trials, strict=True)]
        return block_places(scorer, choices, trials, truth, seed)

    scorers = model.scorers(past, [choice.variant for choice in choices.values()])
    by_trial = zip(*scorers.map(of_block, *windows).collect(), strict=True)
    return [Places._make(map(np.concatenate, zip(*parts, strict=True))) for parts in by_trial]
