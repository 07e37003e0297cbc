"""The learned ranker as a model. Its parts are in the package `recommend.ranker`."""

from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar

import numpy as np
from pyspark.sql import DataFrame

from spark_hashtags.recommend.models.base import Model, Request, Scorer, Variant
from spark_hashtags.recommend.models.popularity import Popularity, fit_popularity
from spark_hashtags.recommend.models.recency import bll_scorer
from spark_hashtags.recommend.ranker import stored
from spark_hashtags.recommend.ranker.results import item_indices, lists_and_audiences
from spark_hashtags.recommend.ranker.serving import BlockRanker, RankerState
from spark_hashtags.recommend.ranker.training import RankerTraining
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import AUDIENCES, RECOMMENDATIONS
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.warehouse.schema import Table


class Ranker(Model[RankerState | Popularity]):
    """Ranks candidates by small neural networks, calibrated by gradient-boosted trees.

    A variant may name the `families` of features to learn from. Untrained, its state is the fallback's.
    """

    name = "ranker"
    needs_core: ClassVar[bool] = False
    tables = (AUDIENCES,)

    def needs_dimensions(self, settings: ModelSettings) -> bool:
        return settings.ranker_dimensions

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[RankerState | Popularity]:
        families = [variant.get("families") for variant in variants]
        # One stored at this very cutoff is what training would give.
        training = RankerTraining.of(snapshot, None if any(families) else stored.fresh(snapshot, same_cutoff=True))
        return training.states(families) or fit_popularity(snapshot)

    def score(self, users: Users, state: RankerState | Popularity) -> Scorer:
        if isinstance(state, Popularity):
            return bll_scorer(users, state)._replace(knows=np.zeros(len(users.keys), bool))
        return BlockRanker(users, state).scorer()

    def prepare(self, snapshot: Snapshot, request: Request) -> None:
        given = request.ranker
        if not given and not request.refit:
            given = stored.latest(snapshot) if request.refit is False else stored.fresh(snapshot)
        RankerTraining.of(snapshot, given)

    def trained_until(self, snapshot: Snapshot) -> datetime:
        return RankerTraining.of(snapshot).trained_until

    def extra_rows(self, snapshot: Snapshot, request: Request) -> dict[Table, DataFrame]:
        """Without a model there are no audiences, and the lists are left to the fallback."""
        rows = {AUDIENCES: AUDIENCES.rows(snapshot.spark, [])}
        RankerTraining.of(snapshot).model()
        snapshot.sources.progress("ranker: scoring every user (part 5 of 5)")
        if scored := lists_and_audiences(snapshot, request.n, item_indices(snapshot, request.audience)):
            rows[RECOMMENDATIONS], rows[AUDIENCES] = scored
        return rows
