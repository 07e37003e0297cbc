"""What recommenders learn from at any cutoff: a Dataset, and the core and the dimensions that follow from it."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from pyspark.sql import DataFrame

from spark_hashtags.data import stage as core_stage
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.graph import graph_at
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.data.tables import CORE
from spark_hashtags.dimensions import stage as dimensions_stage
from spark_hashtags.dimensions.lexicon import Lexicons
from spark_hashtags.dimensions.library import parts_of, profiles_of
from spark_hashtags.dimensions.panel import WeeklyPanel
from spark_hashtags.dimensions.profiles import hashtag_panel
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.dimensions.tables import HASHTAG_PATTERNS, HASHTAG_WEEKS, USER_PATTERNS, USER_WEEKS
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

T = TypeVar("T")


class Sources:
    """Each part is made when a model first asks for it. In a job, an earlier stage's current results are used."""

    def __init__(self, data: Dataset, options: Options, *, weeks: int | None = None) -> None:
        """`weeks` overrides the length of the core and of the patterns, and then nothing stored is used."""
        self.data, self._options, self._uses_stored = data, options, weeks is None
        self._core = options[CoreSettings].model_copy(update={"weeks": weeks} if weeks else {})
        self._profiled_weeks = weeks or options[DimensionSettings].weeks
        self.posts, self.weeks, self.k = data.read(POSTS), self._core.weeks, self._core.k
        self._made: dict[tuple[object, datetime], Any] = {}

    def over_weeks(self, weeks: int) -> "Sources":
        return type(self)(self.data, self._options, weeks=weeks)

    def progress(self, text: str) -> None:
        self.data.console.detail(text)

    def core(self, cutoff: datetime) -> DataFrame:
        return self._table(core_stage.STAGE, CORE, cutoff, lambda data: core_stage.core_of(data, self._core))

    def graph(self, cutoff: datetime) -> DataFrame:
        return graph_at(self.posts, self.data.read(FOLLOWS), self.data.read(USERS), self.data.before(cutoff).census())

    @cached_property
    def listed_edges(self) -> int:
        """In the follow list. The other edges are about as many as the uses of hashtags."""
        return self.data.read(FOLLOWS).count()

    def user_weeks(self, cutoff: datetime) -> DataFrame:
        return self._profile(USER_WEEKS, cutoff, lambda data: self._users(data).weeks(USER_WEEKS))

    def hashtag_weeks(self, cutoff: datetime) -> DataFrame:
        return self._profile(HASHTAG_WEEKS, cutoff, lambda data: self._hashtags(data).weeks(HASHTAG_WEEKS))

    def user_patterns(self, cutoff: datetime) -> DataFrame:
        return self._profile(USER_PATTERNS, cutoff, lambda data: checkpoint(self._users(data).patterns()))

    def hashtag_patterns(self, cutoff: datetime) -> DataFrame:
        return self._profile(HASHTAG_PATTERNS, cutoff, lambda data: checkpoint(self._hashtags(data).patterns()))

    @cached_property
    def _lexicons(self) -> Lexicons:
        return dimensions_stage.lexicons_of(self._options)

    def _users(self, data: Dataset) -> WeeklyPanel:
        return self._once("users", data.as_of, lambda: profiles_of(data, self._profiled_weeks, self._lexicons).users)

    def _hashtags(self, data: Dataset) -> WeeklyPanel:
        """Without the users' graph, which is most of the work."""

        def make() -> WeeklyPanel:
            return hashtag_panel(parts_of(data, self._lexicons).hashtags, data.census().calendar(self._profiled_weeks))

        return self._once("hashtags", data.as_of, make)

    def _profile(self, table: Table, cutoff: datetime, compute: Callable[[Dataset], DataFrame]) -> DataFrame:
        return self._table(dimensions_stage.STAGE, table, cutoff, compute)

    def _table(
        self, stage: Stage, table: Table, cutoff: datetime, compute: Callable[[Dataset], DataFrame]
    ) -> DataFrame:
        def make() -> DataFrame:
            data = self.data.before(cutoff)
            stored = data.stored(stage, table) if self._uses_stored else None
            return compute(data) if stored is None else stored

        return self._once(table, cutoff, make)

    def _once(self, name: object, cutoff: datetime, make: Callable[[], T]) -> T:
        if (name, cutoff) not in self._made:
            self._made[name, cutoff] = make()
        return self._made[name, cutoff]
