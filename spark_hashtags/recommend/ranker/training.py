"""Train the ranker on earlier times of one snapshot, and put it to work in each block."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pyspark import RDD, Broadcast

from spark_hashtags.recommend.ranker import blocks
from spark_hashtags.recommend.ranker.context import WORD_DAYS, Context
from spark_hashtags.recommend.ranker.crowd import Tally, crowd_features, tally
from spark_hashtags.recommend.ranker.features import View
from spark_hashtags.recommend.ranker.history import History
from spark_hashtags.recommend.ranker.learning import Examples, Learned, examples, learn
from spark_hashtags.recommend.ranker.plan import OLDEST_DAY, WINDOW_DAYS, Plan
from spark_hashtags.recommend.ranker.serving import BlockRanker
from spark_hashtags.recommend.snapshot import Snapshot

Families = tuple[str, ...] | None  # None is all of them


class Training:
    """With a `stored` model nothing is learned, and only the present is prepared."""

    def __init__(self, past: Snapshot, stored: Learned | None = None) -> None:
        self.past = past
        self._models: dict[Families, Learned | None] = {None: stored} if stored else {}
        self.plan = Plan(stored.window_days, (), 1, stored.negative_share) if stored else _plan(past)

    @classmethod
    def of(cls, past: Snapshot, stored: Learned | None = None) -> "Training":
        return past.shared("ranker", lambda: cls(past, stored))

    def model(self, families: Families = None) -> Learned | None:
        if families not in self._models:
            found = self._examples if self.plan.backs else None
            self._models[families] = learn(found, self.plan, self.past.settings.seed, families) if found else None
        learned = self._models[families]
        if not learned:
            self.past.note(
                "the archive is too short or too small to train the ranker, so its lists are the fallback's."
            )
        elif learned.window_days < WINDOW_DAYS:
            self.past.note(
                f"the archive is short, so the ranker's chances are for {learned.window_days} days, not {WINDOW_DAYS}."
            )
        return learned

    @cached_property
    def _records(self) -> RDD[blocks.Records]:
        return blocks.records(self.past, max(self.plan.backs, default=0) + WORD_DAYS)

    @cached_property
    def _histories(self) -> RDD[History]:
        return self.past.keep(blocks.histories(self.past, self._records))

    @cached_property
    def _shared(self) -> Broadcast[Any]:
        past, backs = self.past, (0, *self.plan.backs)
        catalogue = blocks.catalogue(past)
        words = catalogue.words
        counted = self._histories.map(lambda history: tally(history, backs, words))
        crowd = counted.treeReduce(Tally.plus, depth=1 + (past.blocks > 8))
        return past.broadcast(
            (backs, crowd, catalogue, *blocks.panel_and_pupils(past, self._records, self.plan.user_share))
        )

    @cached_property
    def _examples(self) -> Examples | None:
        shared, plan, seed, context = self._shared, self.plan, self.past.settings.seed, self.past.spark.sparkContext
        times = context.parallelize(plan.backs, min(len(plan.backs), 4 * context.defaultParallelism))
        parts = self.past.keep(
            times.flatMap(lambda back: examples(View(shared.value[-1], _context(shared, back)), plan, seed))
        )
        # One partition at a time, so that a small driver's JVM never holds them all.
        return Examples.joined(list(parts.toLocalIterator())) if parts.count() else None

    @cached_property
    def context(self) -> Context:
        return _context(self._shared, 0)

    def rankers(self, families: Sequence[Families], named: Sequence[int] = ()) -> RDD[BlockRanker] | None:
        """None if there is no model."""
        models = {chosen: learned for chosen in dict.fromkeys(families) if (learned := self.model(chosen))}
        if not models:
            return None
        shared, tags = self.past.broadcast((self.context, models)), np.array(named, int)
        both = self.past.users.zip(self._histories)
        return both.map(lambda block: BlockRanker(block[0], View(block[1], shared.value[0]), shared.value[1], tags))


def _plan(past: Snapshot) -> Plan:
    by_age = past.total(
        lambda users: np.bincount(users.ages.clip(max=OLDEST_DAY).astype(int), minlength=OLDEST_DAY + 1)
    )
    return Plan.of(by_age, int(past.total(lambda users: users.has_history.sum())))


def _context(shared: Broadcast[Any], back: int) -> Context:
    backs, crowd, catalogue, panel, _ = shared.value
    return Context(panel, crowd_features(crowd.counts[backs.index(back)], crowd.daily, back), catalogue, back)
