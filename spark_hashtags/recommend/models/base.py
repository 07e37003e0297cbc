"""What every recommender offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pyspark import RDD

from spark_hashtags.recommend.scores import Scores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users

Variant = dict[str, Any]  # a value for each tuned setting


class Scorer(NamedTuple):
    """A fitted model, as one block of users holds it."""

    users: Users
    knows: np.ndarray  # the users whom it can score; the others get the fallback
    score: Callable[[np.ndarray, Variant], Scores]  # for some of those rows


class Model(ABC):
    name: str
    needs_core: ClassVar[bool] = True
    neighbours: tuple[str, str] | None = None  # the side and space that it searches, if it stores its neighbours
    patterns: str | None = None  # the side, user or hashtag, whose patterns it needs
    uses_mtlt: ClassVar[bool] = False

    def variants(self, settings: ModelSettings) -> list[Variant]:
        """What tuning chooses among. The first is used where there is no earlier window to tune on."""
        return [{}]

    @abstractmethod
    def fit(self, past: Snapshot, variants: Sequence[Variant]) -> RDD[Scorer]:
        """A scorer for each of the snapshot's blocks, able to score those variants.

        Scorers hold closures, so the RDD can be mapped but not cached, zipped or shuffled.
        """


def grid(**choices: Sequence[object]) -> list[Variant]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
