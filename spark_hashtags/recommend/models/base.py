"""The interface of every recommender. docs/architecture.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import product
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from pyspark.sql import DataFrame

from spark_hashtags.recommend.scores import Scores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.warehouse.schema import Table

State = TypeVar("State")
Variant = dict[str, Any]  # a value for each tuned setting


class Scorer(NamedTuple):
    """A fitted model applied to one block of users. It lives inside one task."""

    users: Users
    knows: np.ndarray  # shape (users,): True for those whom it can score; the others get the fallback
    score: Callable[[np.ndarray, Variant], Scores]  # for some of those rows


class Request(NamedTuple):
    """The options of `recommend` that a model may need."""

    n: int  # the length of each list
    audience: tuple[str, ...] = ()  # hashtags, as typed, that must get an audience
    refit: bool | None = None  # True to train, False to use a stored model, and None to train if that is stale
    ranker: Any = None  # a `TrainedRanker` to score with


class Model(ABC, Generic[State]):
    """A model needs a name, `fit` and `score`. The rest has defaults."""

    name: str
    needs_core: ClassVar[bool] = True
    needs_spark: ClassVar[bool] = False  # True if only classic Spark can fit it
    patterns: str | None = None  # the side, user or hashtag, whose patterns it needs
    tables: tuple[Table, ...] = ()  # those that `extra_rows` fills

    @abstractmethod
    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[State]:
        """Return, for each of the snapshot's blocks, all that `score` needs for those variants, as plain data."""

    @abstractmethod
    def score(self, users: Users, state: State) -> Scorer:
        """Apply the state to one block of users. This is a pure function, and runs on an executor."""

    def needs_dimensions(self, settings: ModelSettings) -> bool:
        return self.patterns is not None

    def variants(self, settings: ModelSettings) -> list[Variant]:
        """List the hyperparameters that tuning chooses among. The first is used if there is nothing to tune on."""
        return [{}]

    def prepare(self, snapshot: Snapshot, request: Request) -> None:
        """Check the request before any model is tuned, so that one that cannot be met is refused early."""

    def trained_until(self, snapshot: Snapshot) -> datetime:
        """The cutoff up to which it learned, which is earlier than the snapshot's if a stored model is used."""
        return snapshot.as_of

    def extra_rows(self, snapshot: Snapshot, request: Request) -> dict[Table, DataFrame]:
        """Return this cutoff's rows of the model's `tables`.

        A model that makes its lists in the same pass returns them too, as the rows of `recommendations`.
        """
        return {}

    def scorers(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[Scorer]:
        """Fit the model, and apply it to each block."""
        return snapshot.users.map(self.score, self.fit(snapshot, variants))


def grid(**choices: Sequence[object]) -> list[Variant]:
    """List every combination of the choices."""
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
