"""Train the ranker on earlier times of one snapshot, and build each block's state for scoring."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_hashtags.common.weeks import DAY
from spark_hashtags.recommend.ranker import blocks, stored
from spark_hashtags.recommend.ranker.context import WORD_DAYS, FeatureContext, HashtagMetadata
from spark_hashtags.recommend.ranker.features import FeatureBuilder
from spark_hashtags.recommend.ranker.history import History
from spark_hashtags.recommend.ranker.keywords import spelt_keywords
from spark_hashtags.recommend.ranker.learning import Examples, TrainedRanker, examples, family, learn
from spark_hashtags.recommend.ranker.plan import OLDEST_DAY, WINDOW_DAYS, TrainingPlan
from spark_hashtags.recommend.ranker.popularity import PopularityCounts, count_popularity, popularity_features
from spark_hashtags.recommend.ranker.serving import RankerState
from spark_hashtags.recommend.ranker.stored import StoredRanker
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.runtime.blocks import Blocks, distribute, replicate
from spark_hashtags.runtime.pool import python_parallelism

Families = tuple[str, ...] | None  # None is all of them


class RankerTraining:
    """Trains and caches a snapshot's rankers. With a `given` model it only prepares the present features."""

    def __init__(self, snapshot: Snapshot, given: StoredRanker | None = None) -> None:
        self.snapshot, self.trained_until = snapshot, given.as_of if given else snapshot.as_of
        self._models: dict[Families, TrainedRanker | None] = {None: given.model} if given else {}
        self._dimensions = snapshot.settings.ranker_dimensions
        if given:
            self.plan = TrainingPlan(given.model.window_days, (), 1, given.model.negative_share)
            self._dimensions = any(family(name) == "dimensions" for name in given.model.features)
        else:
            self.plan = _plan(snapshot)

    @classmethod
    def of(cls, snapshot: Snapshot, given: StoredRanker | None = None) -> "RankerTraining":
        return snapshot.cached("ranker", lambda: cls(snapshot, given))

    def model(self, families: Families = None) -> TrainedRanker | None:
        """Return the model for these families, trained on first use, or None if there is too little data."""
        if families not in self._models:
            found = self._examples if self.plan.days_before_cutoff else None
            self._say("learning", 4)
            self._models[families] = learn(found, self.plan, self.snapshot.settings.seed, families) if found else None
            if families is None:
                stored.keep(self.snapshot, self._models[None])
        learned = self._models[families]
        if not learned:
            self.snapshot.note("untrained_ranker")
        elif learned.window_days < WINDOW_DAYS:
            self.snapshot.note("short_window", days=learned.window_days, usual=WINDOW_DAYS)
        return learned

    def _say(self, work: str, part: int) -> None:
        self.snapshot.sources.progress(f"ranker: {work} (part {part} of 5)")

    @cached_property
    def _users(self) -> "_Histories":
        self._say("reading each user's posts and words", 1)
        snapshot, earliest = self.snapshot, max(self.plan.days_before_cutoff, default=0)
        records = blocks.records(snapshot, earliest + WORD_DAYS, dimensions=self._dimensions)
        # The reference users of the examples are chosen before the first label window, and so not by any label.
        (present, earlier), sample = blocks.group_histories(snapshot, records, (0, earliest), self.plan.user_share)
        return _Histories(blocks.histories(snapshot, records).checkpoint(release=True), present, earlier, sample)

    @cached_property
    def _statistics(self) -> "_HashtagStatistics":
        snapshot, days_before_cutoff = self.snapshot, (0, *self.plan.days_before_cutoff)
        metadata, histories = blocks.hashtag_metadata(snapshot, dimensions=self._dimensions), self._users.everyone
        words = metadata.words
        self._say("counting how popular each hashtag was", 2)
        counts = histories.map(lambda history: count_popularity(history, days_before_cutoff, words)).reduce(
            PopularityCounts.plus
        )
        return _HashtagStatistics(round(snapshot.as_of.timestamp() / DAY), days_before_cutoff, counts, metadata)

    @cached_property
    def _examples(self) -> Examples | None:
        spark, plan, seed = self.snapshot.spark, self.plan, self.snapshot.settings.seed
        times = np.array_split(plan.days_before_cutoff, min(len(plan.days_before_cutoff), python_parallelism(spark)))

        def at(days: np.ndarray, inputs: tuple[_HashtagStatistics, History, History]) -> list[Examples]:
            statistics, reference, users = inputs
            builders = (FeatureBuilder(users, statistics.context(reference, days_back)) for days_back in days.tolist())
            return [part for builder in builders for part in examples(builder, plan, seed)]

        statistics, reference, users = self._statistics, self._users.earlier_reference, self._users.sample
        found = distribute(spark, times).map(at, replicate(spark, (statistics, reference, users), len(times)))
        self._say(f"making examples at {len(plan.days_before_cutoff)} earlier times", 3)
        parts = list(chain.from_iterable(found.stream()))
        return Examples.joined(parts) if parts else None

    @cached_property
    def context(self) -> FeatureContext:
        return self._statistics.context(self._users.reference, 0)

    @cached_property
    def _keywords(self) -> pa.Array:
        return spelt_keywords(self.snapshot, self.context.keywords)

    def states(self, families: Sequence[Families], named: Sequence[int] = ()) -> Blocks[RankerState] | None:
        """Return each block's state, with a model for each choice of families, or None if there is no model."""
        models = {chosen: learned for chosen in dict.fromkeys(families) if (learned := self.model(chosen))}
        if not models:
            return None
        common = self.snapshot.in_every_block((self.context, models, np.array(named, int), self._keywords))
        return self._users.everyone.map(lambda history, rest: RankerState(history, *rest), common)


class _Histories(NamedTuple):
    everyone: Blocks[History]
    reference: History  # the users among whom neighbours are sought at the cutoff
    earlier_reference: History  # those for the examples
    sample: History  # the users who give examples


class _HashtagStatistics(NamedTuple):
    """What is known of each hashtag at every time. Its size does not grow with the users."""

    cutoff_day: int
    days_before_cutoff: tuple[int, ...]
    counts: PopularityCounts
    metadata: HashtagMetadata

    def context(self, reference: History, days_back: int) -> FeatureContext:
        counts = self.counts.counts[self.days_before_cutoff.index(days_back)]
        popularity = popularity_features(counts, self.counts.daily, days_back, self.cutoff_day)
        return FeatureContext(reference, popularity, self.metadata, days_back)


def _plan(snapshot: Snapshot) -> TrainingPlan:
    by_age = snapshot.total(
        lambda users: np.bincount(users.ages.clip(max=OLDEST_DAY).astype(int), minlength=OLDEST_DAY + 1)
    )
    return TrainingPlan.of(by_age, int(snapshot.total(lambda users: users.has_history.sum())))
