"""Measure the paper's hit@N: rank the user's most used test hashtag among 1,000 negatives sampled from the core."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from spark_hashtags.common.sparse import DIGITS, batches_by_cost
from spark_hashtags.recommend.accuracy import GroundTruth, ground_truth
from spark_hashtags.recommend.models.base import Model, Scorer
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tuning import Choices

SAMPLED_NEGATIVES = 1_000
_DENSE_CELLS = 2_000_000


class HitTest(NamedTuple):
    """A scope, a test window, and the hashtags that may be targets."""

    scope: str
    start: datetime  # of the test window
    targets: np.ndarray  # for each hashtag of the core, whether it may be the target


class TargetRanks(NamedTuple):
    """The rank of each evaluated user's target among its sampled negatives. Shape (users,)."""

    keys: np.ndarray
    above: np.ndarray  # negatives with a higher score
    tied: np.ndarray  # and with the same score
    negatives: np.ndarray

    def hits(self, n: int) -> np.ndarray:
        """Return the probability that each target is in the first n, with ties broken at random."""
        return ((n - self.above) / (self.tied + 1)).clip(0, 1)


def draw_target_and_negatives(
    test_uses: np.ndarray, targets: np.ndarray, excluded: np.ndarray, seed: Sequence[int]
) -> tuple[int, np.ndarray] | None:
    """Draw one user's target and negatives, or None without a target.

    They depend on user and seed alone, so all models meet the same. The arrays have shape (core hashtags,).
    """
    wanted, generator = test_uses * targets, np.random.default_rng(seed)
    if not wanted.any():
        return None
    others = np.flatnonzero((test_uses == 0) & ~excluded)
    return generator.choice(np.flatnonzero(wanted == wanted.max())), generator.choice(
        others, min(SAMPLED_NEGATIVES, len(others)), replace=False
    )


def block_target_ranks(
    scorer: Scorer, choices: Choices, tests: Sequence[HitTest], truth: Sequence[GroundTruth], seed: int
) -> list[TargetRanks]:
    """Rank the targets of one block's served core users, in each test."""
    users, core = scorer.users, len(tests[0].targets)
    found: list[list[tuple[int, ...]]] = [[] for _ in tests]
    evaluated = users.served[users.in_core[users.served]]
    for rows in (
        evaluated[span] for span in batches_by_cost(np.full(len(evaluated), users.uses.shape[1]), _DENSE_CELLS)
    ):
        known, scores = scorer.knows[rows], {}
        for scope in {test.scope for test in tests}:
            scores[scope] = np.full((len(rows), core), -np.inf)
            if known.any():
                scores[scope][known] = scorer.score(rows[known], choices[scope].variant).dense()[:, :core].round(DIGITS)
        used = users.uses[rows][:, :core].toarray() > 0
        for test, window, ranks in zip(tests, truth, found, strict=True):
            test_uses, excluded = window.uses[rows][:, :core].toarray(), used & (test.scope == "new")
            for row, key in enumerate(users.keys[rows].tolist()):
                if drawn := draw_target_and_negatives(test_uses[row], test.targets, excluded[row], (seed, key % 2**64)):
                    own, negatives = (scores[test.scope][row, items] for items in drawn)
                    ranks.append((key, np.sum(negatives > own), np.sum(negatives == own), len(negatives)))
    return [TargetRanks(*np.array(ranks, np.int64).reshape(-1, len(TargetRanks._fields)).T) for ranks in found]


def target_ranks(snapshot: Snapshot, model: Model, choices: Choices, tests: Sequence[HitTest]) -> list[TargetRanks]:
    """Fit a model, and rank the targets of all blocks in each test."""
    windows, seed = [ground_truth(snapshot, test.start) for test in tests], snapshot.settings.seed

    def of_block(scorer: Scorer, *by_scope: dict[str, GroundTruth]) -> list[TargetRanks]:
        truth = [window[test.scope] for window, test in zip(by_scope, tests, strict=True)]
        return block_target_ranks(scorer, choices, tests, truth, seed)

    scorers = model.scorers(snapshot, [choice.variant for choice in choices.values()])
    by_trial = zip(*scorers.map(of_block, *windows).collect(), strict=True)
    return [TargetRanks._make(map(np.concatenate, zip(*parts, strict=True))) for parts in by_trial]
