"""Train the ranker on earlier times of one snapshot, and put it to work in each block."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from spark_hashtags.recommend.ranker import blocks
from spark_hashtags.recommend.ranker.context import WORD_DAYS, Catalogue, Context
from spark_hashtags.recommend.ranker.crowd import Tally, crowd_features, tally
from spark_hashtags.recommend.ranker.features import View
from spark_hashtags.recommend.ranker.history import History
from spark_hashtags.recommend.ranker.learning import Examples, Learned, examples, learn
from spark_hashtags.recommend.ranker.plan import OLDEST_DAY, WINDOW_DAYS, Plan
from spark_hashtags.recommend.ranker.serving import RankerState
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.runtime.blocks import Blocks, distribute, replicate
from spark_hashtags.runtime.engines import parallelism

Families = tuple[str, ...] | None  # None is all of them


class Training:
    """With a `stored` model nothing is learned, and only the present is prepared."""

    def __init__(self, past: Snapshot, stored: Learned | None = None) -> None:
        self.past = past
        self._models: dict[Families, Learned | None] = {None: stored} if stored else {}
        self.plan = Plan(stored.window_days, (), 1, stored.negative_share) if stored else _plan(past)

    @classmethod
    def of(cls, past: Snapshot, stored: Learned | None = None) -> "Training":
        return past.cached("ranker", lambda: cls(past, stored))

    def model(self, families: Families = None) -> Learned | None:
        if families not in self._models:
            found = self._examples if self.plan.days_before_cutoff else None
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
    def _records(self) -> Blocks[blocks.Records]:
        return blocks.records(self.past, max(self.plan.days_before_cutoff, default=0) + WORD_DAYS)

    @cached_property
    def _histories(self) -> Blocks[History]:
        return blocks.histories(self.past, self._records).checkpoint()

    @cached_property
    def _material(self) -> "_Material":
        past, days_before_cutoff = self.past, (0, *self.plan.days_before_cutoff)
        catalogue = blocks.catalogue(past)
        words = catalogue.words
        counts = self._histories.map(lambda history: tally(history, days_before_cutoff, words)).reduce(Tally.plus)
        return _Material(
            days_before_cutoff,
            counts,
            catalogue,
            *blocks.panel_and_training_users(past, self._records, self.plan.user_share),
        )

    @cached_property
    def _examples(self) -> Examples | None:
        spark, plan, seed = self.past.spark, self.plan, self.past.settings.seed
        times = np.array_split(plan.days_before_cutoff, min(len(plan.days_before_cutoff), 4 * parallelism(spark)))

        def at(days_before_cutoff: np.ndarray, material: _Material) -> list[Examples]:
            views = (View(material.training_users, material.context(back)) for back in days_before_cutoff.tolist())
            return [part for view in views for part in examples(view, plan, seed)]

        found = distribute(spark, times).map(at, replicate(spark, self._material, len(times)))
        parts = list(chain.from_iterable(found.stream()))
        return Examples.joined(parts) if parts else None

    @cached_property
    def context(self) -> Context:
        return self._material.context(0)

    def states(self, families: Sequence[Families], named: Sequence[int] = ()) -> Blocks[RankerState] | None:
        """Each block's state, with a model for each choice of families. None if there is no model."""
        models = {chosen: learned for chosen in dict.fromkeys(families) if (learned := self.model(chosen))}
        if not models:
            return None
        common = self.past.in_every_block((self.context, models, np.array(named, int)))
        return self._histories.map(lambda history, rest: RankerState(history, *rest), common)


class _Material(NamedTuple):
    """What the examples of every earlier time are made from. Its size does not grow with the users."""

    days_before_cutoff: tuple[int, ...]
    counts: Tally
    catalogue: Catalogue
    panel: History
    training_users: History

    def context(self, back: int) -> Context:
        crowd = crowd_features(self.counts.counts[self.days_before_cutoff.index(back)], self.counts.daily, back)
        return Context(self.panel, crowd, self.catalogue, back)


def _plan(past: Snapshot) -> Plan:
    by_age = past.total(
        lambda users: np.bincount(users.ages.clip(max=OLDEST_DAY).astype(int), minlength=OLDEST_DAY + 1)
    )
    return Plan.of(by_age, int(past.total(lambda users: users.has_history.sum())))
